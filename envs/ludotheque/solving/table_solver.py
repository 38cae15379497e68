"""What the solvers that keep tables share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import comb
from pathlib import Path

import numpy as np

from ludotheque.jit.bits import lowest_bit, without_lowest
from ludotheque.jit.compiler import rule
from ludotheque.solving.answers import DRAW, UNKNOWN, WON
from ludotheque.solving.solver import Oracle
from ludotheque.solving.table_files import Codes

MOST_CHOSEN = 8
BINOMIALS = np.array([[comb(n, k) for n in range(64)] for k in range(MOST_CHOSEN + 1)])  # [k, n]
_COUNTED_AT_ONCE = 1 << 22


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


@dataclass(frozen=True)
class Census:
    """Some positions, counted by their result for the side to move, finished ones included."""

    name: str
    positions: int
    wins: int
    draws: int
    losses: int
    longest_win: int | None
    longest_win_from: str | None


def take_census(
    name: str, codes: Codes, parts: Iterable[tuple[range, int]], text_at: Callable[[int], str]
) -> Census:
    """Count `parts` of `codes`: ranges of indices, each with how many times it counts.

    `text_at` gives the position at an index, and `name` is the census's own.
    """
    wins = draws = losses = 0
    slowest, example = WON + 1, None
    for part, weight in parts:
        for first in part[::_COUNTED_AT_ONCE]:
            chunk = codes[first : min(first + _COUNTED_AT_ONCE, part.stop)]
            wins += weight * int(np.count_nonzero(chunk > DRAW))
            draws += weight * int(np.count_nonzero(chunk == DRAW))
            losses += weight * int(np.count_nonzero(chunk < UNKNOWN))
            at = int(np.where(chunk > DRAW, chunk, WON + 1).argmin())
            if DRAW < chunk[at] < slowest:
                slowest, example = int(chunk[at]), first + at
    longest = (None, None) if example is None else (WON - slowest, text_at(example))
    return Census(name, wins + draws + losses, wins, draws, losses, *longest)


@dataclass(frozen=True)
class Survey:
    """A stored table: its file, its contents, and what a reader should know of them."""

    path: Path
    counts: list[Census]
    notes: list[str]


class TableSolver(Oracle):
    """A solver that builds a table by retrograde analysis, when a question first needs it."""

    is_small = False

    @abstractmethod
    def build(self, pieces: int | None, threads: int) -> Survey:
        """Store the table for up to so many `pieces`, or the usual one, using so many `threads`."""
