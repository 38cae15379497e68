"""One game in progress."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ludotheque.core import flow, rules
from ludotheque.core.chance import dice_for
from ludotheque.core.rules import hash_record
from ludotheque.jit.compiler import Bytes, Observation, States, holds_gil, rule
from ludotheque.jit.fields import FORFEITED, NOBODY, PLAYING, TRUNCATED, Fields
from ludotheque.jit.memory import PythonList, append
from ludotheque.render.notebook import state_svg
from ludotheque.render.svg import Svg
from ludotheque.support.errors import IllegalActionError, InputError, shorten
from ludotheque.support.options import as_integer, whole_number

Paint = Callable[[str, int], str]  # colours a text as a player's
Weights = ArrayLike | Mapping[str, float]  # for each action of the space, or for whole moves

# Kernels report the status and the player in one small integer, which Python need not allocate.
_PLAYER_BITS = 3
_PLAYER_MASK = (1 << _PLAYER_BITS) - 1
_REFUSED = -1
_MOST_LISTED = 40  # of the legal choices, in an error
# Each of these spares a look-up that is a tenth of a method's time.
_BYTE, _empty = np.dtype(np.int8), np.empty


@rule
def _summary(state: Fields) -> int:
    return state.status << _PLAYER_BITS | state.player


def _start(states: States, template: States, dice: int) -> int:
    states[0].dice = dice
    flow.start(states[0], template[0])
    return _summary(states[0])


@holds_gil
def _play(states: States, action: int, forfeit_if_illegal: bool) -> int:
    if not (forfeit_if_illegal or flow.is_legal(states[0], action)):
        return _REFUSED
    flow.play(states[0], action)
    return _summary(states[0])


@holds_gil
def write_observation(states: States, player: int, out: Observation) -> None:
    rules.observe(states[0], player, out)


@holds_gil
def _mask(states: States, player: int, out: Bytes) -> None:
    flow.write_mask(states[0], player, out)


@holds_gil
def _list_legal(states: States, out: PythonList) -> None:
    action = flow.next_legal(states[0], flow.NO_ACTION)
    while action != flow.NO_ACTION:
        append(out, action)
        action = flow.next_legal(states[0], action)


@holds_gil
def _hash(states: States) -> int:
    return rules.position_hash(states[0])


def _resample(states: States, player: int, dice: int) -> None:
    states[0].dice = dice
    rules.resample(states[0], player)


KERNELS = (_start, _play, write_observation, _mask, _list_legal, _hash, _resample)


def _listed(choices: Sequence[Any], describe: Callable[[Any], str]) -> str:
    shown, left = choices[:_MOST_LISTED], len(choices) - _MOST_LISTED
    return ", ".join(map(describe, shown)) + (f" and {left:,} more" if left > 0 else "")


def outside_space(game: Any, action: object) -> InputError:
    """The error for an `action` that is not one of the game's."""
    return InputError(
        f"action {shorten(action)} is outside the space of {game.name}, "
        f"whose actions are the integers 0 to {game.num_actions - 1}"
    )


def checked_action(game: Any, action: object) -> int:
    """An `action` as an int, if it lies in the game's action space."""
    number = as_integer(action)
    if number is None or not 0 <= number < game.num_actions:
        raise outside_space(game, action)
    return number


class State:
    """One game in progress: its position, its move counters and its coming dice.

    Get one from `Game.initial_state` or `Game.parse`. `apply` and `play` change it in place.
    """

    __slots__ = ("_summary", "data", "game")

    def __init__(self, game: Any, data: States, summary: int | None = None) -> None:
        """Wrap `data`, an array of one state of `game`, with the `summary` from a kernel."""
        self.game = game  # a `Game`, which makes states and so cannot be imported here
        self.data = data
        self._summary: int = _summary(game.view(data)) if summary is None else summary

    @classmethod
    def started(cls, game: Any, template: States, dice: int) -> State:
        """A new episode of `game` from a `template`, with the generator `dice`."""
        data = template.copy()
        return cls(game, data, game.kernels[_start](data, template, dice))

    @property
    def fields(self) -> Any:
        """The raw fields, hidden ones included. They are no public interface."""
        return self.game.view(self.data)

    @property
    def current_player(self) -> int:
        """The player to act. In a finished game, it is the one who would have acted next."""
        return self._summary & _PLAYER_MASK

    @property
    def is_over(self) -> bool:
        """Whether the game has ended, in any way."""
        return self._summary >> _PLAYER_BITS != PLAYING

    @property
    def mid_move(self) -> bool:
        """Whether the last action began a move that the same player has still to finish."""
        return bool(self.fields.mid_move)

    @property
    def is_truncated(self) -> bool:
        """Whether a length cap, rather than a rule, ended the game."""
        return self._summary >> _PLAYER_BITS == TRUNCATED

    @property
    def is_forfeited(self) -> bool:
        """Whether an illegal action of `current_player` ended the game, in an environment."""
        return self._summary >> _PLAYER_BITS == FORFEITED

    @property
    def winner(self) -> int | None:
        """The player who won, or None if nobody has won."""
        winner: int = self.fields.winner
        return None if winner == NOBODY else winner

    def returns(self) -> list[float]:
        """Return the sum of each player's rewards so far, including any shaping."""
        return list(self.fields.returns[: self.game.players])

    def rewards(self) -> list[float]:
        """Return each player's reward for the last action."""
        return list(self.fields.rewards[: self.game.players])

    def legal_actions(self) -> list[int]:
        """Return the legal actions in rising order. A finished game has none."""
        legal: list[int] = []
        self.game.kernels[_list_legal](self.data, legal)
        return legal

    def action_mask(self, player: int | None = None) -> NDArray[np.int8]:
        """Return an array with a 1 for each legal action. It is all zeros for a waiting player."""
        game = self.game
        mask = _empty(game.num_actions, _BYTE)
        seat = self._summary & _PLAYER_MASK if player is None else self._seat(player)
        game.kernels[_mask](self.data, seat, mask)
        return mask

    def observe(self, player: int | None = None) -> NDArray[Any]:
        """Return a player's observation, by default that of the player to act."""
        game = self.game
        observation = _empty(game.observation_size, game.observation_dtype)
        seat = self._summary & _PLAYER_MASK if player is None else self._seat(player)
        game.kernels[write_observation](self.data, seat, observation)
        return observation

    def apply(self, action: int) -> None:
        """Play one action. An illegal one raises IllegalActionError and changes nothing."""
        self.step(action, False)

    def step(self, action: Any, forfeit_if_illegal: bool) -> None:
        """`apply`, except that an illegal `action` can end the game: `forfeit_if_illegal`."""
        game = self.game
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = checked_action(self.game, action)
        summary = game.kernels[_play](self.data, action, forfeit_if_illegal)
        if summary == _REFUSED:
            raise self.refusal(action)
        self._summary = summary

    def refusal(self, action: int) -> IllegalActionError:
        """The error for an illegal `action`, which lists the legal ones."""
        if self.is_over:
            return IllegalActionError(f"action {action} is illegal: the game is over")
        legal = _listed(self.legal_actions(), lambda each: f"{each} ({self.action_text(each)})")
        return IllegalActionError(f"action {action} is illegal here; the legal ones are {legal}")

    def action_text(self, action: int) -> str:
        """Return what an action means in this position, in words."""
        action = checked_action(self.game, action)
        if not self.action_mask()[action]:
            return f"action {action} (illegal here)"
        return str(self.game.action_text(self.fields, action))

    def move_actions(self) -> dict[str, list[int]]:
        """Return each legal whole move, with the actions that make it."""
        fields = self.fields
        return {self.game.move_text(fields, actions): actions for actions in self.action_paths()}

    def action_paths(self) -> list[list[int]]:
        """Return only the actions of each legal whole move, which is faster than `move_actions`."""
        if self.game.is_hosted:  # each move is one action, and trying it out may not be allowed
            return [[action] for action in self.legal_actions()]
        paths = []
        for action in self.legal_actions():
            after = self.clone()
            after.apply(action)
            endings = after.action_paths() if after.mid_move else [[]]
            paths += [[action, *ending] for ending in endings]
        return paths

    def legal_moves(self) -> list[str]:
        """Return the legal whole moves as text. During a move, return the ways to finish it."""
        return list(self.move_actions())

    def find_move(self, move: str) -> tuple[str, list[int]]:
        """Return the standard text and the actions of the legal move that a typed text means."""
        if not isinstance(move, str):
            raise InputError(f"a move is text, not {shorten(move)}; use apply() for an action")
        if self.is_over:
            raise IllegalActionError(f"move {shorten(move)} is illegal: the game is over")
        moves = self.move_actions()
        matches = self.game.matching_moves(move, list(moves))
        if len(matches) > 1:
            raise IllegalActionError(f"move {shorten(move)} could be {' or '.join(matches)}")
        if not matches:
            raise IllegalActionError(
                f"move {shorten(move)} is illegal here; "
                f"the legal moves are {_listed([*moves], str)}"
            )
        return matches[0], moves[matches[0]]

    def play(self, move: str) -> None:
        """Play a whole move that is given as text. An illegal one raises and changes nothing."""
        for action in self.find_move(move)[1]:
            self.apply(action)

    def text(self) -> str:
        """Return the position as the text that `Game.parse` reads. It includes what is hidden."""
        return str(self.game.write_position(self.fields))

    def narrate(self) -> str:
        """Describe what the last action caused besides the move itself. This is often empty."""
        return str(self.game.narrate(self.fields))

    def render(self, player: int | None = None, paint: Paint = lambda text, owner: text) -> str:
        """Return the board as text, as one player sees it, or by default as an onlooker does.

        Pass a function `paint(text, player)` to colour what belongs to each player.
        """
        viewer = None if player is None else self._seat(player)
        return f"{self.game.board_text(self.fields, viewer, paint)}\n{self.status_text()}"

    def svg(self, player: int | None = None, weights: Weights | None = None) -> Svg:
        """Return the board as SVG text, as one player sees it, or by default as an onlooker does.

        `weights` are drawn on it as arrows or shading. Give a number for each action, or a mapping
        from whole moves to numbers.
        """
        return state_svg(self, None if player is None else self._seat(player), weights)

    def _repr_svg_(self) -> str:
        return str(self.svg())

    def status_text(self) -> str:
        """Say whose move it is, or how the game ended."""
        if not self.is_over:
            return f"player_{self.current_player} to move"
        if self.is_forfeited:
            return f"player_{self.current_player} forfeits"
        if self.winner is not None:
            return f"player_{self.winner} wins"
        if self.is_truncated:
            return "stopped at the length cap"
        return "no move is left" if self.game.solo else "draw"

    def key(self) -> int | str:
        """Return a dictionary key that identifies the position, hidden information included.

        It ignores the dice and the move counters. It is the rules' 64-bit `position_hash`, or
        failing that `text()`.
        """
        if self.game.rules.position_hash is hash_record:
            return self.text()
        key: int = self.game.kernels[_hash](self.data)
        return key

    def knowledge_key(self, player: int | None = None) -> bytes:
        """Return a dictionary key for what a player knows, by default the player to act.

        It is equal for states that the player cannot tell apart, and ignores the move counters.
        """
        observation = self.observe(player)
        observation[list(self.game.clock_entries)] = 0
        if self.game.rules.real_observations:
            return bytes((observation + 0.0).data)  # the sum turns -0.0 into 0.0
        return np.packbits(observation).tobytes()

    def clone(self) -> State:
        """Return an exact copy, **with all hidden information and the coming dice**.

        A search on clones therefore cheats in a game with chance. Use `resample_hidden`.
        """
        return State(self.game, self.data.copy(), self._summary)

    def resample_hidden(self, player: int, seed: int | None = None) -> State:
        """Return a copy in which the coming dice and all that a player cannot see are drawn again.

        That player cannot tell the copy from this state. If `game.type.can_search` is false, the
        copy holds only what that player sees, and cannot be played on.
        """
        other = self.clone()
        self.game.kernels[_resample](
            other.data, self._seat(player), dice_for(self.game.kernels, seed)
        )
        return other

    def native(self) -> Any:
        """Return a copy of the OpenSpiel state or the environment behind a hosted game.

        What the player to act cannot see is drawn again. Where that is not possible, it raises
        InputError.
        """
        return self.game._native(self)

    def _seat(self, player: int) -> int:
        if type(player) is int and 0 <= player < self.game.players:
            return player
        return whole_number("player", player, 0, self.game.players - 1)

    def __copy__(self) -> State:
        return self.clone()

    def __getstate__(self) -> tuple[Any, ...]:
        return self.game, self.data, self._summary, self.game._beyond_bytes(self.fields)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.game, data, self._summary, _ = state
        self.data = data.copy()  # what pickle lends may be read-only, or shared

    def __repr__(self) -> str:
        return f"<{self.game.name} state {self.text()}>"
