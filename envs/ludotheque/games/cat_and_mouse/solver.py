"""Cat and Mouse solved whole, with distances.

A cat's move always raises the rank of the cats' set of squares. So one pass from the highest rank
down meets every position after all those that it leads to.
"""

from functools import cache
from itertools import combinations
from math import comb
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.chance import draw_from
from ludotheque.core.flow import NO_ACTION, copy_state, next_legal
from ludotheque.core.game import Game
from ludotheque.games.cat_and_mouse.rules import (
    CAT_COUNT,
    CATS,
    MOUSE,
    Chase,
    apply,
    begin,
    mouse_and_cats,
)
from ludotheque.games.checkerboard import SQUARES, turned
from ludotheque.jit.bits import bits_of, lowest_bit, without_lowest
from ludotheque.jit.compiler import Bytes, Ints, States, rule
from ludotheque.jit.fields import PLAYING
from ludotheque.solving import answers
from ludotheque.solving.solver import Oracle

# A value is for the side to move: WON less the moves to the end for a win, the opposite for a loss.
WON = 100
_CHOOSE = np.array(
    [[comb(square, cat + 1) for square in range(SQUARES)] for cat in range(CAT_COUNT)]
)


@rule
def _index(chase: Chase) -> int:
    mouse, cats = mouse_and_cats(chase)
    rank = 0
    for cat in range(CAT_COUNT):
        rank += _CHOOSE[cat, lowest_bit(cats)]
        cats = without_lowest(cats)
    return (rank * SQUARES + lowest_bit(mouse)) * 2 + chase.player


@rule
def _action_value(chase: Chase, action: int, after: Chase, values: Bytes) -> int:
    copy_state(after, chase)
    apply(after, action)
    theirs = int(values[_index(after)])
    return -theirs + (1 if theirs > 0 else -1)


@rule
def _value(chase: Chase, after: Chase, values: Bytes) -> int:
    if chase.status != PLAYING:
        return WON if chase.winner == chase.player else -WON
    best = -WON
    action = next_legal(chase, NO_ACTION)
    while action != NO_ACTION:
        best = max(best, _action_value(chase, action, after, values))
        action = next_legal(chase, action)
    return best


def _solve(scratch: States, cat_sets: Ints, values: Bytes) -> None:
    chase = scratch[0]
    chase.players = 2
    for cats in cat_sets:
        for player in (CATS, MOUSE):
            for square in range(SQUARES):
                mouse = 1 << square
                if mouse & cats:
                    continue
                chase.status, chase.player = PLAYING, player
                chase.mine = cats if player == CATS else turned(mouse)
                chase.theirs = mouse if player == CATS else turned(cats)
                begin(chase)
                values[_index(chase)] = _value(chase, scratch[1], values)


def _look_up(states: States, rows: Ints, players: Ints, values: Bytes, out: Ints) -> None:
    for index in range(len(rows)):
        chase = states[rows[index]]
        out[index] = values[_index(chase)] * (1 if players[index] == chase.player else -1)


def _choose(
    states: States, rows: Ints, rngs: Ints, actions: Ints, scratch: States, values: Bytes
) -> None:
    for row in rows:
        chase = states[row]
        ties = 0
        action = next_legal(chase, NO_ACTION)
        while action != NO_ACTION:
            if _action_value(chase, action, scratch[0], values) == values[_index(chase)]:
                ties += 1
                if draw_from(rngs, row, ties) == 0:
                    actions[row] = action
            action = next_legal(chase, action)


@cache
def _solution(kind: type[Game[Any]]) -> NDArray[np.int8]:
    game = kind()
    cat_sets = sorted(map(bits_of, combinations(range(SQUARES), CAT_COUNT)), reverse=True)
    values = np.zeros(len(cat_sets) * SQUARES * 2, np.int8)
    game.kernels[_solve](game.allocate(2), np.array(cat_sets), values)
    return values


class ChaseSolver(Oracle):
    """Knows each position's result, and its length if the winner hurries and the loser delays."""

    def values(self, states: States, rows: Ints, players: Ints) -> Ints:
        """The value of game `rows[k]` for `players[k]`: WON less the distance, or its opposite."""
        out = np.empty(len(rows), np.int64)
        self.game.kernels[_look_up](states, rows, players, _solution(type(self.game)), out)
        return out

    def look_up(self, states: States) -> Ints:
        """The code for the player to act in each of `states`."""
        values = self.values(states, np.arange(len(states)), self.fields(states)["player"].copy())
        codes: Ints = values + np.sign(values) * (answers.WON - WON)
        return codes

    def random_position(self, rng: Random) -> str:
        """Draw five squares and a side to move."""
        mouse, *cats = rng.sample(range(1, SQUARES + 1), 1 + CAT_COUNT)
        return f"{rng.choice('MC')}:M{mouse}:C{','.join(map(str, cats))}"

    def is_won(self, states: States, rows: Ints, players: Ints) -> NDArray[np.bool_]:
        """Whether `players[k]` wins game `rows[k]`."""
        return self.values(states, rows, players) > 0

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """Write the fastest win or the slowest loss into `actions[row]`."""
        game = self.game
        game.kernels[_choose](
            states, rows, streams, actions, game.allocate(1), _solution(type(game))
        )
