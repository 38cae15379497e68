"""Alpha-beta search to a fixed number of whole moves, for two players without dice."""

import math
from functools import partial
from typing import Any

import numpy as np

from ludotheque.agents.base import BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.core import flow, rules
from ludotheque.core.chance import draw_from
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Floats, FloatTable, Ints, IntTable, States, rule
from ludotheque.jit.fields import NOBODY, PLAYING
from ludotheque.searches.base import in_slices, leaf_value
from ludotheque.support.errors import InputError

MAX_DEPTH = 30
_ACTIONS_IN_A_MOVE = 16  # a longer one is evaluated where the stack ends
_ALPHA, _BETA = 0, 1
_ACTION, _MOVES_LEFT = 0, 1
_RANK, _LEVEL, _CHOICE, _WORK = range(4)  # where an unfinished search stands
_STEPS_IN_A_NODE = 64  # of a slice of work


@rule
def _value(
    line: States, bounds: FloatTable, steps: IntTable, me: int, has_payoffs: bool, cursor: Ints
) -> float:
    """My value of `line[0]`, clamped to `bounds[0]`; meaningless if the work runs out first."""
    level = cursor[_LEVEL]
    while True:
        cursor[_WORK] -= 1
        if cursor[_WORK] < 0:
            cursor[_LEVEL] = level
            return 0.0
        state, moves_left = line[level], steps[level, _MOVES_LEFT]
        if state.status != PLAYING or moves_left == 0 or level + 1 == len(line):
            value = leaf_value(state, me, has_payoffs)
            if state.winner != NOBODY and not has_payoffs:
                value *= 2 + moves_left  # a sooner win, and a later loss, is better
        else:
            action = steps[level, _ACTION] = flow.next_legal(state, steps[level, _ACTION])
            if action != flow.NO_ACTION and bounds[level, _ALPHA] < bounds[level, _BETA]:
                level += 1
                flow.copy_state(line[level], state)
                rules.apply(line[level], action)
                steps[level, _ACTION] = flow.NO_ACTION
                steps[level, _MOVES_LEFT] = moves_left - 1 + line[level].mid_move
                bounds[level, _ALPHA] = bounds[level - 1, _ALPHA]
                bounds[level, _BETA] = bounds[level - 1, _BETA]
                continue
            value = bounds[level, _ALPHA if state.player == me else _BETA]
        if level == 0:
            return value
        level -= 1
        if line[level].player == me:
            bounds[level, _ALPHA] = max(bounds[level, _ALPHA], value)
        else:
            bounds[level, _BETA] = min(bounds[level, _BETA], value)


def _search(
    states: States,
    row: int,
    rngs: Ints,
    depth: int,
    has_payoffs: bool,
    line: States,
    bounds: FloatTable,
    steps: IntTable,
    order: Ints,
    best: Floats,
    cursor: Ints,
    work: int,
) -> bool:
    """True once `cursor` holds the choice."""
    root = states[row]
    count = flow.count_legal(root)
    if cursor[_RANK] < 0:
        # The first best action of a shuffled list is a fair draw among the best.
        for rank in range(count):
            other = draw_from(rngs, row, rank + 1)
            order[rank] = order[other]
            order[other] = flow.nth_legal(root, rank)
        best[0], cursor[_CHOICE], cursor[_RANK], cursor[_LEVEL] = -math.inf, order[0], 0, -1
    cursor[_WORK] = work * _STEPS_IN_A_NODE
    while count > 1 and cursor[_RANK] < count:
        action = order[cursor[_RANK]]
        if cursor[_LEVEL] < 0:
            flow.copy_state(line[0], root)
            rules.apply(line[0], action)
            steps[0, _MOVES_LEFT], steps[0, _ACTION] = depth - 1 + line[0].mid_move, flow.NO_ACTION
            bounds[0, _ALPHA], bounds[0, _BETA], cursor[_LEVEL] = best[0], math.inf, 0
        value = _value(line, bounds, steps, root.player, has_payoffs, cursor)
        if cursor[_WORK] < 0:
            return False
        if value > best[0]:
            best[0], cursor[_CHOICE] = value, action
        cursor[_RANK], cursor[_LEVEL] = cursor[_RANK] + 1, -1
    return True


class AlphaBetaAgent(BuiltInAgent):
    concurrency = "rows"

    def __init__(self, game: Game[Any], name: str, depth: int) -> None:
        game.require_copies(name)
        if not game.type.is_duel:
            raise InputError(
                f"{name} needs two players and no dice or hidden information, unlike {game!r}; "
                "use mcts:N"
            )
        super().__init__(game, name)
        self._depth, self.search_text = depth, f"alphabeta:{depth}"

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        levels = self._depth * _ACTIONS_IN_A_MOVE
        scratch = (
            self.game.allocate(levels),
            np.zeros((levels, 2)),
            np.zeros((levels, 2), np.int64),
            np.zeros(self.game.num_actions, np.int64),
            np.zeros(1),
            cursor := np.zeros(_WORK + 1, np.int64),
        )
        search, settings = self.game.kernels[_search], (self._depth, self.game.type.has_payoffs)
        for row in rows:
            cursor[_RANK] = -1
            in_slices(partial(search, games.states, row, games.rngs, *settings, *scratch))
            actions[row] = cursor[_CHOICE]
