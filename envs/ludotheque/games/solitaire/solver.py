"""Solitaire solved from any position, by depth-first search with a transposition table.

Two classical arguments cut the search short. Jumps keep a position's *class*, which leaves a few
holes for the last peg. And no jump raises the sum of a *pagoda function*, so a position that is
below a last hole's value can never end there.
"""

from functools import cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.chance import scramble
from ludotheque.core.flow import NO_ACTION, copy_state, next_legal, preferred_action
from ludotheque.core.state import State
from ludotheque.games.solitaire.rules import (
    CENTRE,
    FULL,
    HOLES,
    JUMPS,
    PLACES,
    SYMMETRIES,
    Cross,
    is_goal,
    jump,
    pegs_after,
    scatter,
)
from ludotheque.jit.bits import bits_of, count_bits, lowest_bit, without_lowest
from ludotheque.jit.compiler import Ints, IntTable, States, large_rule, rule
from ludotheque.solving import answers
from ludotheque.solving.solver import Oracle
from ludotheque.support.errors import GaveUpError

MAX_POSITIONS = 300_000_000  # searched for one question, before giving up
_QUICK_POSITIONS = 1_000_000
_TABLE_SIZE = 1 << 26  # 512 MB of address space; a new answer may overwrite an old one
_NEAR_END, _NEAR_END_SLOTS = 18, 1 << 21  # small positions keep to a part that the caches can hold
_EXAM_PEGS = range(4, 17)  # with more, proving that a jump loses can take seconds
UNKNOWN, LOST, WON = -1, 0, 1
_CHUNK_BITS, _CHUNKS = 11, 3
_CHUNK_MASK = (1 << _CHUNK_BITS) - 1


def _summed_by_chunks(weights: NDArray[np.int64]) -> NDArray[np.int64]:
    """Tabulate the sum of `weights[k]` over a chunk's pegs, indexed by [chunk, pegs, k]."""
    pegs = np.arange(1 << _CHUNK_BITS)[:, None] >> np.arange(_CHUNK_BITS) & 1
    return np.array([pegs @ part.T for part in np.split(weights, _CHUNKS, axis=1)])


_IMAGES = _summed_by_chunks(1 << SYMMETRIES)
_DIAGONALS = np.array(
    [
        [
            bits_of(
                hole for hole, (row, column) in enumerate(PLACES) if (row + way * column) % 3 == k
            )
            for k in range(3)
        ]
        for way in (1, -1)
    ]
)


def _pagodas() -> NDArray[np.int64]:
    """Weights with origin + over >= target for every jump, in every orientation; a is -1."""
    drawings = (
        "..a0a.. ..111.. a10101a 0112110 a10101a ..111.. ..a0a..",
        "..a0a.. ..121.. 0000000 0112110 0000000 ..121.. ..a0a..",
        "..000.. ..010.. a10101a 0000000 a10101a ..010.. ..000..",
        "..a0a.. ..111.. a10101a 1011101 a10101a ..111.. ..a0a..",
        "..000.. ..010.. 0000000 0101010 0000000 ..010.. ..000..",
    )
    found = set()
    for drawing in drawings:
        marks = drawing.replace(".", "").replace(" ", "")
        weights = np.array([-1 if mark == "a" else int(mark) for mark in marks])
        found |= {tuple(weights[symmetry]) for symmetry in SYMMETRIES}
    return np.array(sorted(found))


PAGODAS = _pagodas()
_PAGODA_SUMS = _summed_by_chunks(PAGODAS).astype(np.int8)


@rule
def _total(table: NDArray[np.integer], pegs: int, column: int) -> int:
    total = 0
    for chunk in range(_CHUNKS):
        total += table[chunk, pegs >> (chunk * _CHUNK_BITS) & _CHUNK_MASK, column]
    return total


@rule
def canonical(pegs: int) -> int:
    """The same number for all eight images of a position."""
    least = pegs
    for symmetry in range(len(SYMMETRIES)):
        least = min(least, _total(_IMAGES, pegs, symmetry))
    return least


@rule
def _position_class(pegs: int) -> int:
    parities = 0
    for way in range(2):
        for pair in range(2):
            both = _DIAGONALS[way, pair] | _DIAGONALS[way, pair + 1]
            parities = parities * 2 + (count_bits(pegs & both) & 1)
    return parities


@rule
def _last_holes(cross: Cross) -> int:
    holes = 0
    for hole in range(HOLES):
        holes |= (_position_class(1 << hole) == _position_class(cross.pegs)) << hole
    return holes & (1 << CENTRE if cross.must_end_on_centre else FULL)


@rule
def _may_reach(pegs: int, last_holes: int) -> bool:
    while last_holes:
        enough = True
        for pagoda in range(len(PAGODAS)):
            enough &= _total(_PAGODA_SUMS, pegs, pagoda) >= PAGODAS[pagoda, lowest_bit(last_holes)]
        if enough:
            return True
        last_holes = without_lowest(last_holes)
    return False


@rule
def _slot(key: int) -> int:
    slots = _NEAR_END_SLOTS if count_bits(key) < _NEAR_END else _TABLE_SIZE
    return scramble(key) & (slots - 1)


@rule
def _probe(table: Ints, pegs: int) -> int:
    key = canonical(pegs)
    entry: int = table[_slot(key)]
    return entry & 1 if entry >> 1 == key else UNKNOWN


@rule
def _store(table: Ints, pegs: int, answer: int) -> None:
    key = canonical(pegs)
    table[_slot(key)] = key << 1 | answer


@rule
def _list_jumps(cross: Cross, last_holes: int, table: Ints, jumps: Ints) -> int:
    """Fill `jumps[1:]` with those that may win, the most promising last, and count them."""
    count = 0
    action = next_legal(cross, NO_ACTION)
    while action != NO_ACTION:
        pegs = pegs_after(cross.pegs, action)
        known = _probe(table, pegs) if _may_reach(pegs, last_holes) else LOST
        if known != LOST:
            entry = (0 if known == WON else 1 + int(16 * scatter(pegs))) << 8 | action
            count += 1
            at = count
            while at > 1 and jumps[at - 1] < entry:
                jumps[at] = jumps[at - 1]
                at -= 1
            jumps[at] = entry
        action = next_legal(cross, action)
    return count


@large_rule
def _search(cross: Cross, table: Ints, stack: IntTable, budget: int) -> int:
    """Return WON, LOST or UNKNOWN. This moves the pegs, and leaves a win in `stack[0]`."""
    if is_goal(cross):
        return WON
    last_holes = _last_holes(cross)
    level = 0
    stack[0, 0] = _list_jumps(cross, last_holes, table, stack[0])
    while budget:
        if stack[level, 0]:
            budget -= 1
            jump(cross, stack[level, stack[level, 0]] & 0xFF)
            known = WON if is_goal(cross) else _probe(table, cross.pegs)
            if known == WON:
                for passed in range(level, -1, -1):
                    _store(table, cross.pegs, WON)
                    jump(cross, stack[passed, stack[passed, 0]] & 0xFF)
                return WON
            level += 1
            stack[level, 0] = (
                0 if known == LOST else _list_jumps(cross, last_holes, table, stack[level])
            )
        else:
            _store(table, cross.pegs, LOST)
            if level == 0:
                return LOST
            level -= 1
            jump(cross, stack[level, stack[level, 0]] & 0xFF)
            stack[level, 0] -= 1
    return UNKNOWN


def _solve_row(
    states: States, row: int, scratch: States, table: Ints, stack: IntTable, budget: int
) -> int:
    copy_state(scratch[0], states[row])
    return _search(scratch[0], table, stack, budget)


def _fall_back(states: States, row: int, rngs: Ints) -> int:
    return preferred_action(states[row], rngs, row)


@cache
def _table(rules: bytes | None, must_end_on_centre: int) -> Ints:
    """The transposition table of the `rules` with this digest, for one goal."""
    return np.zeros(_TABLE_SIZE, np.int64)


class SolitaireSolver(Oracle):
    """It searches from each position. Once the goal is out of reach, the heuristic plays."""

    def _winning_jump(self, states: States, row: int, limit: int | None = None) -> int | None:
        """A jump that wins, or None if none does. A game that is already won gives any number."""
        game, budget = self.game, limit or MAX_POSITIONS
        stack = np.zeros((HOLES + 1, len(JUMPS) + 1), np.int64)
        table = _table(game.kernels.digest, int(self.fields(states)["must_end_on_centre"][row]))
        answer = game.kernels[_solve_row](states, row, game.allocate(1), table, stack, budget)
        if answer == UNKNOWN:
            position = game.write_position(game.view(states[row : row + 1]))
            raise GaveUpError(f"gave up on {position} after {budget:,} positions")
        return int(stack[0, stack[0, 0]] & 0xFF) if answer == WON else None

    def _peg_counts(self, states: States) -> Ints:
        return np.array([pegs.bit_count() for pegs in self.fields(states)["pegs"].tolist()], int)

    def look_up(self, states: States) -> Ints:
        """The code of each of `states`. A win takes a jump for each peg but the last."""
        rows = np.arange(len(states))
        wins = answers.WON - (self._peg_counts(states) - 1)
        return np.where(self.is_won(states, rows, np.zeros_like(rows)), wins, -answers.UNMEASURED)

    def is_quick(self, state: State) -> bool:
        """Whether a short search settles `state`. The table keeps what it finds."""
        try:
            self._winning_jump(state.data, 0, _QUICK_POSITIONS)
        except GaveUpError:
            return False
        return True

    def is_examined(self, states: States) -> NDArray[np.bool_]:
        """Which of `states` have few enough pegs."""
        return np.isin(self._peg_counts(states), _EXAM_PEGS)

    def random_position(self, rng: Random) -> str:
        """A number of pegs, and then their holes, drawn with `rng`."""
        pegs = rng.sample(range(HOLES), rng.choice(_EXAM_PEGS))
        return "".join(".o"[hole in pegs] for hole in range(HOLES))

    def is_won(self, states: States, rows: Ints, players: Ints) -> NDArray[np.bool_]:
        """Whether the goal can be reached in each of `rows`."""
        return np.array([self._winning_jump(states, row) is not None for row in rows], np.bool_)

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """Write a winning jump, if there is one, into `actions[row]`."""
        for row in rows:
            action = self._winning_jump(states, row)
            if action is None:
                action = self.game.kernels[_fall_back](states, row, streams)
            actions[row] = action
