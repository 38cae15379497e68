"""Counting the results in a tablebase, for `ludotheque solve`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from ludotheque.solving.answers import DRAW, UNKNOWN, WON
from ludotheque.solving.table_files import Codes

_COUNTED_AT_ONCE = 1 << 22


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


@runtime_checkable
class BuildsTables(Protocol):
    """A solver that keeps a tablebase has this method, which `ludotheque solve` calls."""

    def build_table(self, pieces: int | None, threads: int) -> Survey:
        """Store the table for up to so many `pieces`, or the usual one, using so many `threads`."""
