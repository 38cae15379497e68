"""Dames endgames, answered from tablebases."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from ludotheque.games.checkerboard import SQUARES
from ludotheque.games.dames.notation import PIECES, SIDES
from ludotheque.games.dames.tablebase import (
    ENTRIES,
    MOST_PIECES,
    STEPS,
    Material,
    indices_of,
    materials,
    pieces_at,
    probe,
)
from ludotheque.jit.bits import count_bits
from ludotheque.jit.compiler import Bytes, Ints, States
from ludotheque.solving.answers import UNMEASURED, WON
from ludotheque.solving.retrograde import Retrograde
from ludotheque.solving.solver import Oracle
from ludotheque.solving.table_files import Census, Codes, Survey, check_room, take_census
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number

USUAL_PIECES = 4  # built on first use
_FEWEST_PIECES = 3  # that get a file of their own


def _count_pieces(states: States, counts: Ints) -> None:
    for row in range(len(states)):
        counts[row] = count_bits(states[row].mine | states[row].theirs)


def _probe_each(states: States, table: Bytes, codes: Ints) -> None:
    for row in range(len(states)):
        codes[row] = probe(states[row], table)


def _lay_out(states: States, index: int) -> None:
    states[0].mine, states[0].theirs, states[0].kings = pieces_at(index)


def _slices(pieces: int) -> list[range]:
    """The slices with exactly so many pieces. Quiet moves stay within a slice."""
    exact = (material for material in materials(pieces) if sum(material) == pieces)
    stages = [list(same) for _, same in groupby(exact, lambda material: material.stage)]
    return [range(indices_of(same[0]).start, indices_of(same[-1]).stop) for same in stages]


def _farthest(codes: Codes, part: range) -> int:
    sizes = np.abs(codes[part.start : part.stop])
    return WON - int(sizes.min(initial=WON, where=sizes > UNMEASURED))


class EndgameSolver(Oracle):
    """It knows up to four pieces, and more where their table has been built."""

    is_whole = is_small = False
    clocks = ("draw_after",)

    @cached_property
    def _tables(self) -> Retrograde:
        return Retrograde(self.game, STEPS, ignored=(*self.clocks, "allow_resign", "random_first"))

    def path(self, pieces: int) -> Path:
        """The file of the table for up to so many `pieces`, whether or not it exists."""
        return self._tables.path(self._name(max(pieces, _FEWEST_PIECES)))

    def _name(self, pieces: int) -> str:
        huffing = "-huffing" if self.game.view(self.game.template).huffing else ""
        return f"{self.game.name}-{self.game.options['rules']}{huffing}-{pieces}"

    def table(self, pieces: int, threads: int | None = None) -> Codes:
        """Load or build a tablebase. If `threads` is given, a failure to store it is an error."""
        pieces = max(pieces, _FEWEST_PIECES)

        def fill(codes: Codes) -> None:
            first = 1 if pieces == _FEWEST_PIECES else pieces
            if first > 1:
                codes[: ENTRIES[pieces - 1]] = self.table(pieces - 1, threads)
            slices = [part for count in range(first, pieces + 1) for part in _slices(count)]
            self._tables.solve(f"solving {self._name(pieces)}", codes, slices, threads)

        return self._tables.open(
            self._name(pieces), int(ENTRIES[pieces]), fill, threads is not None
        )

    def _larger_tables(self) -> list[int]:
        larger = range(USUAL_PIECES + 1, MOST_PIECES + 1)
        return [pieces for pieces in larger if self.path(pieces).exists()]

    def _piece_counts(self, states: States) -> Ints:
        counts = np.empty(len(states), np.int64)
        self.game.kernels[_count_pieces](states, counts)
        return counts

    def look_up(self, states: States) -> Ints:
        """The code of each of `states`, from the smallest table that holds what can be known."""
        counts, codes = self._piece_counts(states), np.zeros(len(states), np.int64)
        sizes = [_FEWEST_PIECES, USUAL_PIECES]
        if ((counts > USUAL_PIECES) & (counts <= MOST_PIECES)).any():
            sizes += self._larger_tables()
        if most := counts.max(initial=0, where=counts <= sizes[-1]):
            table = self.table(min(pieces for pieces in sizes if pieces >= most))
            self.game.kernels[_probe_each](states, table.view(np.int8), codes)
        return codes

    def search_table(self) -> Bytes:
        """The table of four pieces, so that a search plays the same whatever else is built."""
        return self.table(USUAL_PIECES).view(np.int8)

    def search_table_of(self, pieces: int) -> Bytes:
        """The table for up to so many `pieces`. One beyond four must have been built already."""
        whole_number("pieces", pieces, _FEWEST_PIECES, MOST_PIECES)
        if pieces > USUAL_PIECES and not self.path(pieces).exists():
            raise InputError(self.limits())
        return self.table(pieces).view(np.int8)

    def limits(self) -> str:
        """Say how many pieces the tablebases cover, and how to build larger ones."""
        known = max([USUAL_PIECES, *self._larger_tables()])
        rules = "".join(
            f" --option {name}={value}"
            for name, value in self.game.changed_options().items()
            if name in ("rules", "huffing")
        )
        return (
            f"{self.game.name} is not solved beyond {known} pieces; `ludotheque solve "
            f"{self.game.name} --pieces {known + 1}{rules}` builds the next table"
        )

    def is_examined(self, states: States) -> NDArray[np.bool_]:
        """Which of `states` have at most four pieces."""
        return self._piece_counts(states) <= USUAL_PIECES

    def random_position(self, rng: Random) -> str:
        """Draw four pieces. If a man lands on its crowning row, `Game.parse` refuses the text."""
        lists: dict[str, list[str]] = {side: [] for side in SIDES}
        for square in rng.sample(range(1, SQUARES + 1), USUAL_PIECES):
            lists[rng.choice(SIDES)].append(f"{rng.choice(('', 'K'))}{square}")
        return ":".join([rng.choice(SIDES), *(side + ",".join(lists[side]) for side in SIDES)])

    def position_at(self, index: int) -> str:
        """The position at this `index` of a table, with B to move."""
        states = self.game.allocate(1)
        self.game.kernels[_lay_out](states, index)
        return self.game.write_position(self.game.view(states))

    def census(self, name: str, counted: Iterable[Material]) -> Census:
        """The results of the `counted` materials together, under a `name`."""
        kinds = list(counted)
        parts = [(indices_of(material), 1) for material in kinds]
        return take_census(name, self.table(max(map(sum, kinds))), parts, self.position_at)

    def quiet_moves_needed(self, pieces: int, limit: int, threads: int) -> int | None:
        """The longest run of quiet moves that a win with up to so many `pieces` cannot avoid.

        It is None if below `limit`. The slices with longer wins than that are solved again, on so
        many `threads`, for the distance to the next move that is not quiet.
        """
        results = self.table(pieces)
        slices = [part for count in range(2, pieces + 1) for part in _slices(count)]
        long = [part for part in slices if _farthest(results, part) > limit]

        def fill(answer: Codes) -> None:
            codes = np.zeros(len(results), np.int16)
            title = f"counting quiet moves in {self._name(pieces)}"
            self._tables.solve(title, codes, long, threads, results)
            answer[0] = max(_farthest(codes, part) for part in long) - 1

        name = f"{self._name(pieces)}-quiet-{limit}"
        needed = int(self._tables.open(name, 1, fill)[0]) if long else 0
        return needed if needed >= limit else None

    def _note_on_draws(self, pieces: int, threads: int) -> str:
        limit = self.game.options["draw_after"]
        if limit is None:
            return "Tables ignore draw_after."
        needed = self.quiet_moves_needed(pieces, limit, threads)
        if needed is None:
            return f"Tables ignore draw_after. No win here needs {limit} quiet moves in a row."
        return (
            f"Tables ignore draw_after. Wins here need up to {needed} quiet moves in a row, "
            f"so draw_after={limit} makes some of them draws."
        )

    def build_table(self, pieces: int | None, threads: int) -> Survey:
        """Store the table for up to so many `pieces`, by default four, using so many `threads`."""
        pieces = whole_number("pieces", USUAL_PIECES if pieces is None else pieces, 2, 2 * PIECES)
        name, kinds = self._name(max(pieces, _FEWEST_PIECES)), materials(pieces)
        if pieces > MOST_PIECES:
            check_room(name, sum(material.entries for material in kinds))
            raise InputError(f"a table has at most {MOST_PIECES} pieces")
        self.table(pieces, threads)
        counts = [
            self.census(f"{count} pieces", (each for each in kinds if sum(each) == count))
            for count in range(2, pieces + 1)
        ]
        return Survey(self.path(pieces), counts, [self._note_on_draws(pieces, threads)])
