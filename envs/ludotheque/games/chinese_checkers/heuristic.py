"""Common sense at Chinese Checkers: make the move that gains most, and leave no peg behind."""

import math

import numpy as np

from ludotheque.core.flow import NO_ACTION, next_legal
from ludotheque.games.chinese_checkers.geometry import DISTANCE, SIZE_FOR_PEGS, places
from ludotheque.games.chinese_checkers.rules import Star, allow_places, from_view, pegs_of, view_of
from ludotheque.jit.compiler import rule

# What it costs to have a peg on each hole of the view. Far pegs and those at the sides cost more.
_COST = DISTANCE + 0.03 * DISTANCE.astype(np.float64) ** 2
for _size in SIZE_FOR_PEGS.values():
    for _hole, (_right, _, _left) in enumerate(places(_size)):
        _COST[_size, _hole] += 0.03 * abs(_right - _left)


@rule
def _gain(star: Star, origin: int, landing: int) -> float:
    return float(_COST[star.star_size, origin] - _COST[star.star_size, landing])


def prefer(star: Star, action: int) -> float:
    if action == star.holes:
        return 0.0
    if star.mid_move:
        return _gain(star, view_of(star, star.player)[star.picked], action)
    picks = star.legal[0], star.legal[1]
    allow_places(star, from_view(star, star.player, action))
    best = -math.inf
    landing = next_legal(star, NO_ACTION)
    while landing != NO_ACTION:
        best = max(best, _gain(star, action, landing))
        landing = next_legal(star, landing)
    star.legal[0], star.legal[1] = picks
    return best


@rule
def _cost(star: Star, player: int) -> float:
    total = 0.0
    costs, view = _COST[star.star_size], view_of(star, player)
    for hole in pegs_of(star, player):
        total += costs[view[hole]]
    return total


def evaluate(star: Star, player: int) -> float:
    """The lead over the average of the others. It never flattens out, so a leader still hurries."""
    others = 0.0
    for other in range(star.players):
        others += _cost(star, other) if other != player else 0.0
    lead = others / (star.players - 1) - _cost(star, player)
    return 0.9 * math.tanh(lead / (4.0 * star.peg_count * star.star_size))
