"""Which openings are level.

The judges are `alphabeta:D` and `mcts:N`, whose play never changes, so a seed keeps its openings.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents import make_agent
from ludotheque.agents.base import Agent
from ludotheque.arena.table import Table
from ludotheque.core import arrays, flow, rules
from ludotheque.core.game import Game
from ludotheque.jit.compiler import FloatTable, Ints, States
from ludotheque.jit.fields import PLAYING
from ludotheque.search.worth import worth

MARGIN = 0.05  # of an evaluation from -1 to 1; a man at Dames is worth 0.13
_NARROW = 10  # games that start with at most so many moves are searched deeper
_DEEP, _SHALLOW = 6, 3
_SETTLING_MOVES = 8
_SIMULATIONS = 100


def _assess(states: States, values: FloatTable, urgent: Ints) -> None:
    for row in range(len(states)):
        state = states[row]
        for player in range(state.players):
            values[row, player] = worth(state, player)
        urgent[row] = 0
        action = flow.next_legal(state, flow.NO_ACTION)
        while action != flow.NO_ACTION:
            urgent[row] |= rules.urgency(state, action) > 0
            action = flow.next_legal(state, action)


def _values(game: Game[Any], states: States) -> tuple[FloatTable, NDArray[np.bool_]]:
    """Each player's evaluation, and whether a capture or the like is pending."""
    values, urgent = np.empty((len(states), game.players)), np.empty(len(states), np.int64)
    game.kernels[_assess](states, values, urgent)
    return values, urgent > 0


def _judges(game: Game[Any]) -> list[Agent]:
    """One for each move of the line. Searches of falling depth play the principal variation."""
    if game.players != 2 or game.has_dice:
        return [make_agent(f"mcts:{_SIMULATIONS}", game)] * game.players
    depth = _DEEP if len(game.initial_state(0).legal_moves()) <= _NARROW else _SHALLOW
    return [make_agent(f"alphabeta:{left}", game) for left in range(depth, 0, -1)]


def _play_move(table: Table, judge: Agent, rows: Ints) -> None:
    actions = np.zeros_like(table.rows)
    rows = rows[arrays.progress(table.game, table.states)[0][rows] == PLAYING]
    while len(rows):
        table.ask(judge, rows, actions)
        table.play(rows, actions)
        rows = rows[[bool(table.game.view(table.states[row:]).mid_move) for row in rows]]


def are_level(game: Game[Any], starts: States, states: States) -> NDArray[np.bool_]:
    """Whether each of `states` is quiet, and worth what its own of `starts` was.

    That must hold as it stands, and again at the end of the line that a search expects.
    """
    # Equal games are judged once, and by the position alone: the judges' lots start from zero.
    states = states.copy()
    if not game.has_dice:
        arrays.seed_dice(states, np.zeros(len(states), np.int64))
    _, first, copies = np.unique(states, return_index=True, return_inverse=True)
    table, judges = Table(game, len(first), []), _judges(game)
    table.states[:] = states[first]
    par = _values(game, starts)[0]

    now, is_urgent = _values(game, states)
    level: NDArray[np.bool_] = (abs(now - par) <= MARGIN).all(axis=1) & ~is_urgent
    rows = np.unique(copies[level])
    for judge in judges:
        _play_move(table, judge, rows)
    for _ in range(_SETTLING_MOVES):
        rows = rows[_values(game, table.states)[1][rows]]
        _play_move(table, judges[-min(len(judges), 2)], rows)
    level &= (abs(_values(game, table.states)[0][copies] - par) <= MARGIN).all(axis=1)
    return level
