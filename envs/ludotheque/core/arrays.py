"""Many games in one array: the checks and kernels that every batched interface shares."""

from typing import Any

import numpy as np

from ludotheque.core import flow, rules
from ludotheque.core.flow import utility
from ludotheque.core.game import Game
from ludotheque.core.state import State, outside_space
from ludotheque.jit.compiler import ByteTable, FloatTable, Ints, IntTable, Observations, States
from ludotheque.jit.fields import NOBODY, PLAYING
from ludotheque.support.errors import InputError
from ludotheque.support.options import one_of, whole_number

MAX_GAMES = 1_048_576


class OwnsArrays:
    """For a class whose arrays go to kernels, which write without asking whether they may.

    Pickle's protocol 5 lends buffers that can be read-only, or shared with another copy.
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _owned(value) for name, value in state.items()})


def _owned(value: Any) -> Any:
    if isinstance(value, tuple) and any(isinstance(each, np.ndarray) for each in value):
        return getattr(value, "_make", tuple)(map(_owned, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def check_num_envs(num_envs: object) -> int:
    """`num_envs` as an integer, if an array can hold that many games."""
    return whole_number("num_envs", num_envs, 1, MAX_GAMES)


def forfeits(illegal_action: object) -> bool:
    """Whether the `illegal_action` setting asks for a forfeit rather than an error."""
    return one_of("illegal_action", illegal_action, ("forfeit", "raise")) == "forfeit"


def state_at(game: Game[Any], states: States, index: object) -> State:
    """A copy of one game of an array."""
    row = whole_number("index", index, 0, len(states) - 1)
    return State(game, states[row : row + 1].copy())


def words(states: States) -> IntTable:
    """The same memory as a row of integers for each game. The first is the dice."""
    return states.view(np.int64).reshape(len(states), states.itemsize // 8)


def seed_dice(states: States, dice: Ints, rows: Ints | slice = slice(None)) -> None:
    """Give these `rows` of `states` the generators in `dice`."""
    words(states)[rows, 0] = dice


def start_rows(states: States, rows: Ints, template: States) -> None:
    """A kernel: begin new games from the `template` in these `rows`."""
    for row in rows:
        flow.start(states[row], template[0])


def observe_rows(
    states: States, rows: Ints, players: Ints, observations: Observations, masks: ByteTable
) -> None:
    """Output `k` is game `rows[k]` as `players[k]` sees it; NOBODY means the player to act."""
    for index in range(len(rows)):
        state = states[rows[index]]
        player = state.player if players[index] == NOBODY else players[index]
        rules.observe(state, player, observations[index])
        flow.write_mask(state, player, masks[index])


def observe(
    game: Game[Any], states: States, rows: Ints, players: Ints | None = None
) -> tuple[Observations, ByteTable]:
    """New arrays of observations and boolean masks."""
    observations = np.empty((len(rows), game.observation_size), game.observation_dtype)
    masks = np.empty((len(rows), game.num_actions), np.bool_)
    seats = np.full(len(rows), NOBODY) if players is None else players
    game.kernels[observe_rows](states, rows, seats, observations, masks)
    return observations, masks


def legal_pairs(masks: Any) -> tuple[Ints, Ints]:
    """The row and the action of each one in the masks."""
    flags = np.asarray(masks, np.bool_)
    rows, actions = np.divmod(np.flatnonzero(flags), flags.shape[-1])
    return rows, actions


def _read_progress(states: States, progress: IntTable) -> None:
    for row in range(len(states)):
        progress[0, row] = states[row].status
        progress[1, row] = states[row].player
        progress[2, row] = states[row].winner


def progress(game: Game[Any], states: States) -> tuple[Ints, Ints, Ints]:
    """Each game's status, player to act and winner."""
    table = np.empty((3, len(states)), np.int64)
    game.kernels[_read_progress](states, table)
    return table[0], table[1], table[2]


def _read_utilities(states: States, has_payoffs: bool, out: FloatTable) -> None:
    for row in range(len(states)):
        for seat in range(out.shape[1]):
            out[row, seat] = utility(states[row], seat, has_payoffs)


def utilities(game: Game[Any], states: States) -> FloatTable:
    """What each of `states` has paid each seat, shaping aside, as [game, seat]."""
    table = np.empty((len(states), game.players))
    game.kernels[_read_utilities](states, game.type.has_payoffs, table)
    return table


def _first_refused(states: States, actions: Ints, num_actions: int, must_be_legal: bool) -> int:
    outside = False
    for row in range(len(actions)):
        outside |= (actions[row] < 0) | (actions[row] >= num_actions)
    if outside or must_be_legal:
        for row in range(len(actions)):
            if not 0 <= actions[row] < num_actions:
                return row
            waiting = states[row].status == PLAYING
            if must_be_legal and waiting and not flow.is_legal(states[row], actions[row]):
                return row
    return -1


def checked_actions(game: Game[Any], states: States, given: Any, must_be_legal: bool) -> Ints:
    """One action for each game, safe for a kernel.

    It raises before any game has changed. If one game is at fault, the error's `row` is its index.
    """
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(f"actions must be a flat list of {len(states)} integers") from error
    if array.shape != states.shape:
        raise InputError(f"expected actions of shape {states.shape}, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise InputError(
            f"actions must be integers from 0 to {game.num_actions - 1}, not {array.dtype}"
        )
    actions = np.ascontiguousarray(array, np.int64)
    row = game.kernels[_first_refused](states, actions, game.num_actions, must_be_legal)
    if row < 0:
        return actions
    action = int(array[row])
    is_in_space = 0 <= action < game.num_actions
    cause = (
        state_at(game, states, row).refusal(action) if is_in_space else outside_space(game, action)
    )
    refusal = type(cause)(f"game {row}: {cause}")
    vars(refusal)["row"] = row
    raise refusal
