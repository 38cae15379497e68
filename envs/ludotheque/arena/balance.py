"""Which openings are level.

The judges are `alphabeta:D` and `mcts:N`, whose play never changes, so a seed keeps its openings.
"""

from functools import lru_cache, partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents import make_agent
from ludotheque.agents.asking import ask
from ludotheque.agents.base import Agent
from ludotheque.agents.live_games import LiveGames, only_row
from ludotheque.core import arrays, flow, rules
from ludotheque.core.game import Game
from ludotheque.core.record import finish_move
from ludotheque.core.state import State
from ludotheque.jit.compiler import Floats, FloatTable, Ints, States
from ludotheque.search.leaves import leaf_value

MARGIN = 0.05  # of an evaluation from -1 to 1; a man at Dames is worth 0.13
_NARROW = 10  # games that start with at most so many moves are searched deeper
_DEEP, _SHALLOW = 6, 3
_SETTLING_MOVES = 8
_SIMULATIONS = 100
_CACHED = 16_384  # positions, which the blocks and pairings of a match meet again and again


def _assess(states: States, has_payoffs: bool, values: FloatTable, urgent: Ints) -> None:
    for row in range(len(states)):
        state = states[row]
        for player in range(state.players):
            values[row, player] = leaf_value(state, player, has_payoffs)
        urgent[row] = 0
        action = flow.next_legal(state, flow.NO_ACTION)
        while action != flow.NO_ACTION:
            urgent[row] |= rules.urgency(state, action) > 0
            action = flow.next_legal(state, action)


def _values(game: Game[Any], states: States) -> tuple[FloatTable, NDArray[np.bool_]]:
    """Each player's evaluation, and whether a capture or the like is pending."""
    values, urgent = np.empty((len(states), game.players)), np.empty(len(states), np.int64)
    game.kernels[_assess](states, game.type.has_payoffs, values, urgent)
    return values / game.type.return_scale, urgent > 0


def _judges(game: Game[Any]) -> list[Agent]:
    """An agent for each move of the line. Searches of falling depth play the best line."""
    if not game.type.is_duel:
        return [make_agent(f"mcts:{_SIMULATIONS}", game)] * game.players
    depth = _DEEP if len(game.initial_state(0).legal_moves()) <= _NARROW else _SHALLOW
    return [make_agent(f"alphabeta:{left}", game) for left in range(depth, 0, -1)]


@lru_cache(maxsize=_CACHED)
def _expected_values(kind: type, game: Game[Any], position: bytes) -> Floats:
    """Each player's evaluation at the end of the line that the judges play from `position`.

    Their random numbers start from zero, so the answer depends on the position alone.
    """
    state, judges, rngs = State(game, game.allocate(1)), _judges(game), np.zeros(1, np.int64)
    state.data[0] = position

    def choose(judge: Agent, now: State) -> int:
        action = only_row()
        ask(judge, LiveGames.of(now, rngs), only_row(), action)
        return int(action[0])

    def after_move(judge: Agent, now: State) -> State:
        return now if now.is_over else finish_move(now, partial(choose, judge))[1]

    for judge in judges:
        state = after_move(judge, state)
    for _ in range(_SETTLING_MOVES):
        if _values(game, state.data)[1][0]:
            state = after_move(judges[-min(len(judges), 2)], state)
    values: Floats = _values(game, state.data)[0][0]
    return values


def are_level(game: Game[Any], starts: States, states: States) -> NDArray[np.bool_]:
    """Whether each of `states` of a `game` is quiet, and has the value that its start had.

    That must hold as it stands, and again at the end of the line that a search expects. `starts`
    has a row for each of `states`.
    """
    states = states.copy()
    if not game.type.has_chance_or_secrets:
        arrays.seed_dice(states, np.zeros(len(states), np.int64))
    par, (now, is_urgent) = _values(game, starts)[0], _values(game, states)
    level: NDArray[np.bool_] = (abs(now - par) <= MARGIN).all(axis=1) & ~is_urgent
    for row in np.flatnonzero(level):
        # The class is in the key, since games of two classes can be equal.
        expected = _expected_values(cast(Any, type(game)), game, states[row].tobytes())
        level[row] = (abs(expected - par[row]) <= MARGIN).all()
    return level
