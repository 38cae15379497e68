"""The small star for two players, solved whole.

A position is the ranks of two sets of three holes, in the view of the side to move. So one entry
serves both colours, and a position shares it with its mirror image.
"""

from functools import cached_property
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np

from ludotheque.core import rules
from ludotheque.core.state import State
from ludotheque.games.chinese_checkers.rules import (
    EMPTY,
    MOST_PEGS,
    SIZE_FOR_PEGS,
    Star,
    allow_places,
    pegs_of,
    places,
    view_of,
)
from ludotheque.jit.bits import lowest_bit, without_lowest
from ludotheque.jit.compiler import Ints, States, rule
from ludotheque.jit.fields import PLAYING
from ludotheque.solving.answers import UNKNOWN, WON, for_opponent, one_move_earlier
from ludotheque.solving.retrograde import BINOMIALS, Retrograde, Scratch, compile_steps, rank_of
from ludotheque.solving.solver import Oracle
from ludotheque.solving.table_files import Codes, Survey, take_census
from ludotheque.support.errors import InputError

PLAYERS, PEGS = 2, 3
_PLACES = places(SIZE_FOR_PEGS[PEGS])
_HOLES = len(_PLACES)


def _ranks(triples: Ints) -> Ints:
    ranks: Ints = BINOMIALS[np.arange(1, PEGS + 1), np.sort(triples)].sum(axis=1)
    return ranks


_TRIPLES = np.array(list(combinations(range(_HOLES), PEGS)))
_TRIPLES = _TRIPLES[_ranks(_TRIPLES).argsort()]
_SETS = len(_TRIPLES)
# By rank: the set's bits, and the ranks of its mirror image and of itself in the other's view.
_BITS = (1 << _TRIPLES).sum(axis=1)
_MIRROR = np.array([_PLACES.index(place[::-1]) for place in _PLACES])
_MIRRORED = _ranks(_MIRROR[_TRIPLES]).astype(np.int16)
_TURNED = _ranks(_HOLES - 1 - _TRIPLES).astype(np.int16)
# The table has a row for each of the mover's sets that does not rank above its mirror image.
_ROW_SETS = np.flatnonzero(np.arange(_SETS) <= _MIRRORED).astype(np.int16)
_ROWS = np.searchsorted(_ROW_SETS, np.arange(_SETS)).astype(np.int16)
ENTRIES = len(_ROW_SETS) * _SETS


@rule
def _index_of(mine: int, theirs: int) -> int:
    mirrored = int(_MIRRORED[mine]) * _SETS + int(_MIRRORED[theirs])
    if mirrored < mine * _SETS + theirs:
        return int(_ROWS[_MIRRORED[mine]]) * _SETS + int(_MIRRORED[theirs])
    return int(_ROWS[mine]) * _SETS + theirs


@rule
def _ranks_at(index: int) -> tuple[int, int]:
    return int(_ROW_SETS[index // _SETS]), index % _SETS


@rule
def _lay_out(star: Star, mine: int, theirs: int) -> None:
    """Lay the pegs out with player 0 to move, whose view is the board's own."""
    for hole in range(_HOLES):
        star.owner[hole] = EMPTY
    for player in range(PLAYERS):
        holes = _BITS[theirs if player else mine]
        for peg in range(PEGS):
            star.owner[lowest_bit(holes)] = player
            star.pegs[player * MOST_PEGS + peg] = lowest_bit(holes)
            holes = without_lowest(holes)


@rule
def _list_moves(star: Star, mine: int, ranks: Ints) -> int:
    """Write the rank of the mover's set after each move, and count them."""
    count = 0
    for peg in range(PEGS):
        hole = int(star.pegs[peg])
        allow_places(star, hole)
        landings, others = star.legal[0], _BITS[mine] ^ 1 << hole
        while landings:
            ranks[count] = rank_of(others | landings & -landings)
            landings = without_lowest(landings)
            count += 1
    ranks[count] = mine  # a pass
    return count


@rule
def _value(scratch: Scratch, index: int, codes: Codes, results: Codes, enough: int) -> int:
    star, (mine, theirs) = scratch.states[0], _ranks_at(index)
    if _BITS[mine] & _BITS[theirs] or _index_of(mine, theirs) != index:
        return UNKNOWN
    _lay_out(star, mine, theirs)
    star.status = PLAYING
    rules.begin(star)
    if star.status != PLAYING:
        return WON if star.winner == star.player else -WON
    best = -WON
    for move in range(max(_list_moves(star, mine, scratch.numbers), 1)):
        after = codes[_index_of(int(_TURNED[theirs]), int(_TURNED[scratch.numbers[move]]))]
        best = max(best, one_move_earlier(for_opponent(after)))
    return best


@rule
def _predecessors(scratch: Scratch, index: int) -> int:
    """List the positions before this one. Moves are reversible, so the last mover moves again."""
    mine, theirs = _ranks_at(index)
    moved, waiting = int(_TURNED[theirs]), int(_TURNED[mine])
    _lay_out(scratch.states[0], moved, waiting)
    count = max(_list_moves(scratch.states[0], moved, scratch.numbers), 1)
    for move in range(count):
        scratch.numbers[move] = _index_of(scratch.numbers[move], waiting)
    return count


STEPS = compile_steps(_value, _predecessors)


@rule
def _rank_in_view(star: Star, player: int) -> int:
    holes, view = 0, view_of(star, star.player)
    for hole in pegs_of(star, player):
        holes |= 1 << int(view[hole])
    return rank_of(holes)


def _find_each(states: States, indices: Ints) -> None:
    for row in range(len(states)):
        star = states[row]
        mine, theirs = _rank_in_view(star, star.player), _rank_in_view(star, 1 - star.player)
        indices[row] = _index_of(mine, theirs)


def position_at(index: int) -> str:
    """The position at this `index` of the table, with player 0 to move."""
    marks = np.full(_HOLES, ".")
    for player, rank in enumerate(_ranks_at(index)):
        marks[_TRIPLES[rank]] = str(player)
    return "0:" + "".join(marks)


class StarSolver(Oracle):
    """It knows the game for two players with three pegs each, under either win rule."""

    is_small = False
    clocks = ("turn_limit",)

    @cached_property
    def _tables(self) -> Retrograde:
        ignored = (*self.clocks, "random_first", "shaping_weight", "shaping_discount")
        return Retrograde(self.game, STEPS, ignored)

    def path(self) -> Path:
        """The file of the table, whether or not it exists."""
        return self._tables.path(self._name)

    @property
    def _name(self) -> str:
        return f"{self.game.name}-{PEGS}-{self.game.options['win_rule']}"

    def table(self, threads: int | None = None) -> Codes:
        """Load or build the tablebase. If `threads` is given, a failure to store it is an error."""

        def fill(codes: Codes) -> None:
            self._tables.solve(f"solving {self._name}", codes, [range(ENTRIES)], threads)

        return self._tables.open(self._name, ENTRIES, fill, threads is not None)

    def indices(self, states: States) -> Ints:
        """The entry of each of `states`."""
        indices = np.empty(len(states), np.int64)
        self.game.kernels[_find_each](states, indices)
        return indices

    def look_up(self, states: States) -> Ints:
        """The code of each of `states`."""
        return self.table()[self.indices(states)].astype(np.int64)

    def is_quick(self, state: State) -> bool:
        """Whether the table has been built, whatever the `state`."""
        return self.path().exists()

    def random_position(self, rng: Random) -> str:
        """Six holes and a side to move, drawn with `rng`."""
        marks = rng.sample(("01" * PEGS).ljust(_HOLES, "."), _HOLES)
        return f"{rng.choice('01')}:{''.join(marks)}"

    def build_table(self, pieces: int | None, threads: int) -> Survey:
        """Store the table, using so many `threads`. There is only one, so `pieces` must be None."""
        if pieces is not None:
            raise InputError(f"{self.game.name} is solved whole, so it takes no number of pieces")
        # An entry counts twice, unless its position is its own mirror image.
        symmetric = np.flatnonzero(np.arange(_SETS) == _MIRRORED)
        alone = (_ROWS[symmetric, None].astype(np.int64) * _SETS + symmetric).ravel().tolist()
        parts = [(range(ENTRIES), 2), *((range(index, index + 1), -1) for index in alone)]
        census = take_census(f"{PEGS} pegs each", self.table(threads), parts, position_at)
        return Survey(self.path(), [census], ["The table ignores max_turns."])
