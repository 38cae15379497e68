"""Numbering the sets of squares of one size, as tablebases do to index their positions."""

from math import comb

import numpy as np

from ludotheque.jit.bits import lowest_bit, without_lowest
from ludotheque.jit.compiler import rule

MOST_CHOSEN = 8
BINOMIALS = np.array([[comb(n, k) for n in range(64)] for k in range(MOST_CHOSEN + 1)])  # [k, n]


@rule
def rank_of(bits: int) -> int:
    """The place of a set among those of its size, in ascending order of their `bits`."""
    rank = chosen = 0
    while bits:
        chosen += 1
        rank += BINOMIALS[chosen, lowest_bit(bits)]
        bits = without_lowest(bits)
    return rank


@rule
def set_of(rank: int, size: int) -> int:
    """The set of this `size` that `rank_of` gives this `rank`."""
    bits = 0
    for chosen in range(size, 1, -1):
        highest = chosen - 1
        while BINOMIALS[chosen, highest + 1] <= rank:
            highest += 1
        rank -= BINOMIALS[chosen, highest]
        bits |= 1 << highest
    return bits | (size > 0) << rank
