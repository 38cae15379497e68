"""Alpha-beta search to a fixed number of whole moves, for two players without dice."""

import math
from typing import Any

import numpy as np

from ludotheque.agents.base import Agent
from ludotheque.core import flow, rules
from ludotheque.core.chance import draw_from
from ludotheque.core.game import Game
from ludotheque.jit.compiler import FloatTable, Ints, IntTable, States, rule
from ludotheque.jit.fields import NOBODY, PLAYING
from ludotheque.search.worth import worth
from ludotheque.support.errors import InputError

MAX_DEPTH = 30
_ACTIONS_IN_A_MOVE = 16  # a longer one is evaluated where the stack ends
_ALPHA, _BETA = 0, 1
_ACTION, _MOVES_LEFT = 0, 1


@rule
def _value(line: States, bounds: FloatTable, steps: IntTable, me: int) -> float:
    """My value of `line[0]`, clamped to `bounds[0]`. The stack is explicit: no rule recurses."""
    level = 0
    steps[0, _ACTION] = flow.NO_ACTION
    while True:
        state, moves_left = line[level], steps[level, _MOVES_LEFT]
        if state.status != PLAYING or moves_left == 0 or level + 1 == len(line):
            # A sooner win, and a later loss, is better.
            value = worth(state, me) * (2 + moves_left if state.winner != NOBODY else 1)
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
    streams: Ints,
    depth: int,
    line: States,
    bounds: FloatTable,
    steps: IntTable,
    order: Ints,
) -> int:
    root = states[row]
    count = flow.count_legal(root)
    # The first best action of a shuffled list is a fair draw among the best.
    for rank in range(count):
        other = draw_from(streams, row, rank + 1)
        order[rank] = order[other]
        order[other] = flow.nth_legal(root, rank)
    best, choice = -math.inf, int(order[0])
    for rank in range(count if count > 1 else 0):
        flow.copy_state(line[0], root)
        rules.apply(line[0], order[rank])
        steps[0, _MOVES_LEFT] = depth - 1 + line[0].mid_move
        bounds[0, _ALPHA], bounds[0, _BETA] = best, math.inf
        value = _value(line, bounds, steps, root.player)
        if value > best:
            best, choice = value, order[rank]
    return choice


class AlphaBetaAgent(Agent):
    concurrency = "rows"

    def __init__(self, game: Game[Any], name: str, depth: int) -> None:
        if game.players != 2 or game.has_dice:
            raise InputError(f"{name} needs two players and no dice, unlike {game!r}; use mcts:N")
        super().__init__(game, name)
        self._depth = depth

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        levels = self._depth * _ACTIONS_IN_A_MOVE
        scratch = (
            self.game.allocate(levels),
            np.zeros((levels, 2)),
            np.zeros((levels, 2), np.int64),
            np.zeros(self.game.num_actions, np.int64),
        )
        for row in rows:  # one call for each game, so that Ctrl-C gets through
            actions[row] = self.game.kernels[_search](states, row, streams, self._depth, *scratch)
