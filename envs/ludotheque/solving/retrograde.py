"""Retrograde analysis, for any game of two players whose positions can be numbered.

A table is solved a slice at a time; a move stays in its slice or leads to an earlier one. Every
position starts as a draw and is valued once from its successors. Then, for each distance in turn,
the positions at that distance wake their predecessors, which are valued again.

Only valuing plays moves, and it does so by the game's rules. Every code written is a proof of a
result within that distance, and later ones only tighten it. So threads may race, a list of
predecessors may hold too many, and the finished table is always the same.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from math import comb
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ludotheque.core.game import Game
from ludotheque.jit.bits import lowest_bit, without_lowest
from ludotheque.jit.compiler import Bytes, Ints, States, rule
from ludotheque.jit.snapshot import take_snapshots
from ludotheque.solving.answers import DRAW, UNMEASURED, WON
from ludotheque.solving.table_files import Codes, open_table, table_in_memory, table_path
from ludotheque.support.errors import InputError
from ludotheque.support.threads import Threads, check_interrupt

MOST_CHOSEN = 8
BINOMIALS = np.array([[comb(n, k) for n in range(64)] for k in range(MOST_CHOSEN + 1)])  # [k, n]
NO_RESULTS: Codes = np.zeros(0, np.int16)
FIRST_LOOK = WON + 1  # no code is enough, when a position is valued for the first time
_CHUNK = 1 << 15  # positions for one call: some tens of milliseconds
_SCRATCH_STATES, _SCRATCH_NUMBERS = 16, 256
_MOST_THREADS = 16  # unless more are asked for
_KEY_LENGTH = 16  # hexadecimal digits

_untraced_rules: dict[int, object] = {}  # kept alive, so that no other rules get the same id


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


class Scratch(NamedTuple):
    """One thread's own memory. The states begin as the game's start, with its options."""

    states: States
    numbers: Ints


class Steps(NamedTuple):
    """One game's two kernels, from `compile_steps`."""

    revalue: Callable[..., int]
    wake: Callable[..., None]


def compile_steps(
    value: Callable[[Scratch, int, Codes, Codes, int], int],
    predecessors: Callable[[Scratch, int], int],
) -> Steps:
    """Join two rules of a game to the loops that call them.

    `value(scratch, index, codes, results, enough)` gives a position's code from the `codes` of its
    successors, or UNKNOWN if the index is no position. It may stop at the first move whose code is
    `enough`. If that is FIRST_LOOK, it may instead skip the moves within the slice, once it has
    found a move that does not lose. `results` is passed on from `Retrograde.solve`.

    `predecessors(scratch, index)` lists, in `scratch.numbers`, every position of the same slice
    that has a move to this one, and returns their count.
    """

    def revalue(
        scratch: Scratch, indices: Ints, codes: Codes, results: Codes, losses_only: bool, done: int
    ) -> int:
        farthest = 0
        enough = DRAW if losses_only else WON - done if done else FIRST_LOOK
        for index in indices:
            is_settled = abs(codes[index]) >= WON - done or (losses_only and codes[index] > DRAW)
            if not is_settled:
                code = value(scratch, index, codes, results, enough)
                codes[index] = code
                if abs(code) > UNMEASURED:
                    farthest = max(farthest, WON - abs(code))
        return farthest

    def wake(scratch: Scratch, indices: Ints, woken: Bytes, first: int) -> None:
        for index in indices:
            for listed in range(predecessors(scratch, index)):
                woken[scratch.numbers[listed] - first] = 1

    return Steps(revalue, wake)


def usual_threads() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS where that asks for fewer."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, _MOST_THREADS, int(asked) if asked.isdecimal() else cores))


@cache
def _steps_digest(steps: Steps) -> bytes | None:
    snapshots = take_snapshots(*steps)
    is_traced = all(each.is_traced for each in snapshots)
    return b"".join(each.digest for each in snapshots) if is_traced else None


class Retrograde:
    """Builds and opens the tables of `game`, with its `steps`.

    A table is named after all that it is made from: the compiled rules, the steps, and the options
    as the record holds them. The fields that are `ignored` are zeroed, so that games which differ
    only in those can share their tables.
    """

    def __init__(self, game: Game[Any], steps: Steps, ignored: Iterable[str] = ()) -> None:
        self._game, self._steps = game, steps
        self._start = game.allocate(1)
        fields = game.view(self._start)
        fields.players = game.players
        game.write_options(fields)
        game.set_up(fields)
        for field in ignored:
            setattr(fields, field, 0)
        rules, own = game.kernels.digest, _steps_digest(steps)
        self._can_store = bool(rules and own)
        code = rules + own if rules and own else str(id(game.kernels)).encode()
        if not self._can_store:
            _untraced_rules[id(game.kernels)] = game.kernels
        self._key = hashlib.sha256(code + self._start.tobytes()).hexdigest()[:_KEY_LENGTH]

    def path(self, title: str) -> Path:
        """The file of the table with this `title`, whether or not it exists."""
        return table_path(f"{title}-{self._key}")

    def open(
        self, title: str, entries: int, fill: Callable[[Codes], None], must_keep: bool = False
    ) -> Codes:
        """The table with this `title` for these rules. The rest is as for `open_table`."""
        name = f"{title}-{self._key}"
        if self._can_store:
            return open_table(name, entries, fill, must_keep)
        if must_keep:
            raise InputError(
                f"the rules of {self._game.name} read something that cannot be traced, so a "
                "stored table could not be told from that of other rules"
            )
        return table_in_memory(name, entries, fill)

    def scratch(self) -> Scratch:
        """New memory for the game's two rules."""
        return Scratch(self._start.repeat(_SCRATCH_STATES), np.zeros(_SCRATCH_NUMBERS, np.int64))

    def solve(
        self,
        title: str,
        codes: Codes,
        slices: Sequence[range],
        threads: int | None = None,
        results: Codes = NO_RESULTS,
    ) -> None:
        """Fill these `slices` of `codes` in order, under a progress bar with this `title`."""
        from ludotheque.support.progress import progress_bar  # every game would wait for tqdm

        shape = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
        bar = progress_bar(desc=title, total=2 * sum(map(len, slices)), bar_format=shape)
        with bar, Threads(threads or usual_threads()) as pool:
            for part in slices:
                before = bar.n
                self._solve_slice(codes, part, results, pool, bar.update)
                bar.update(before + 2 * len(part) - bar.n)  # draws are never counted as done

    def _solve_slice(
        self,
        codes: Codes,
        part: range,
        results: Codes,
        pool: Threads,
        advance: Callable[[int], object],
    ) -> None:
        revalue, wake = (self._game.kernels[step] for step in self._steps)

        def run(kernel: Callable[..., Any], indices: Ints | range, *more: Any) -> Iterable[Any]:
            def run_chunk(at: int) -> Any:
                chunk = indices[at : at + _CHUNK]
                listed = np.arange(chunk.start, chunk.stop) if isinstance(chunk, range) else chunk
                return kernel(self.scratch(), listed, *more)

            starts = range(0, len(indices), _CHUNK)
            is_shared = pool.count > 1 and len(starts) > 1
            for answer in (pool.map if is_shared else map)(run_chunk, starts):
                check_interrupt()
                yield answer

        def where(flags: Any) -> Ints:
            indices = np.flatnonzero(flags)
            indices += part.start
            return indices

        own, woken = codes[part.start : part.stop], np.zeros(len(part), np.bool_)
        own[:] = DRAW
        distance = farthest = 0
        for chunk, reached in enumerate(run(revalue, part, codes, results, False, 0)):
            farthest = max(farthest, reached)
            advance(min(_CHUNK, len(part) - chunk * _CHUNK))
        while distance <= farthest:
            # A move to a lost position wins. A move to a won one can only complete a loss.
            for code, losses_only in ((distance - WON, False), (WON - distance, True)):
                frontier = where(own == code)
                if len(frontier):
                    list(run(wake, frontier, woken, part.start))
                    settings = codes, results, losses_only, distance + 1
                    farthest = max([farthest, *run(revalue, where(woken), *settings)])
                    woken[:] = False
                    advance(len(frontier))
            distance += 1
