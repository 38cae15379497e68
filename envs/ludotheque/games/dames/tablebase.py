"""Dames' endgame tablebases: how positions are numbered, probed and solved.

A position is seen from the side to move, so one entry serves both colours. Entries are grouped by
material, in an order in which captures and crownings lead backwards; so a table begins with all the
smaller ones. Within a material, each kind of piece is ranked alone, which is quick, and leaves
unused the entries where two pieces share a square.

The right to huff is not stored. It is one more choice, which leads to a smaller stored position.
"""

from itertools import accumulate, product
from math import comb
from typing import NamedTuple

import numpy as np

from ludotheque.core import rules
from ludotheque.core.flow import NO_ACTION, copy_state, next_legal
from ludotheque.games.checkerboard import (
    DIRECTIONS,
    FAR_ROW,
    FORWARD_DIRECTIONS,
    SQUARES,
    free_line_from,
    step,
    turned,
)
from ludotheque.games.dames.rules import Board, trace
from ludotheque.jit.bits import count_bits, without_lowest
from ludotheque.jit.compiler import Bytes, large_rule, rule
from ludotheque.jit.fields import PLAYING
from ludotheque.jit.memory import as_int16s
from ludotheque.solving.answers import DRAW, ILLEGAL, UNKNOWN, WON, for_opponent, one_move_earlier
from ludotheque.solving.retrograde import (
    BINOMIALS,
    FIRST_LOOK,
    MOST_CHOSEN,
    Scratch,
    compile_steps,
    rank_of,
    set_of,
)
from ludotheque.solving.table_files import Codes

MOST_PIECES = MOST_CHOSEN  # that can be numbered; their table would take over a terabyte
_ROW = 4
_MEN_SQUARES = SQUARES - _ROW  # a man is never on its crowning row
_SIDE = 12


class Material(NamedTuple):
    """How many pieces of each kind there are; "my" is the side to move's."""

    my_men: int
    my_kings: int
    their_men: int
    their_kings: int

    @property
    def entries(self) -> int:
        """How many entries this material takes in a tablebase."""
        men = comb(_MEN_SQUARES, self.my_men) * comb(_MEN_SQUARES, self.their_men)
        return men * comb(SQUARES, self.my_kings) * comb(SQUARES, self.their_kings)

    @property
    def stage(self) -> tuple[object, ...]:
        """Its place in the order of solving, which stays the same if the sides are swapped."""
        return sum(self), self.my_men + self.their_men, sorted([self[:2], self[2:]])


def materials(pieces: int) -> list[Material]:
    """The materials with one to so many `pieces`, in the table's order."""
    sides = [
        side for side in product(range(pieces + 1), repeat=2) if sum(side) <= min(pieces, _SIDE)
    ]
    found = [Material(*mine, *theirs) for mine in sides for theirs in sides]
    return sorted((each for each in found if 0 < sum(each) <= pieces), key=lambda each: each.stage)


_IN_ORDER = materials(MOST_PIECES)
_MATERIALS = np.array(_IN_ORDER)
_BOUNDS = np.array([0, *accumulate(material.entries for material in _IN_ORDER)])
_FIRST = np.zeros([MOST_PIECES + 1] * 4, np.int64)
_FIRST[tuple(_MATERIALS.T)] = _BOUNDS[:-1]
# The entries of the table for each number of pieces.
ENTRIES = _BOUNDS[np.searchsorted(_MATERIALS.sum(axis=1), range(MOST_PIECES + 1), "right")]


def indices_of(material: Material) -> range:
    """The entries of a `material`."""
    return range(_FIRST[material], _FIRST[material] + material.entries)


@rule
def index_of(mine: int, theirs: int, kings: int) -> int:
    """The entry of the position with these sets of squares."""
    my_men, their_men = mine & ~kings, (theirs & ~kings) >> _ROW
    my_kings, their_kings = mine & kings, theirs & kings
    counts = (
        count_bits(my_men),
        count_bits(my_kings),
        count_bits(their_men),
        count_bits(their_kings),
    )
    index = rank_of(my_men) * BINOMIALS[counts[2], _MEN_SQUARES] + rank_of(their_men)
    index = index * BINOMIALS[counts[1], SQUARES] + rank_of(my_kings)
    index = index * BINOMIALS[counts[3], SQUARES] + rank_of(their_kings)
    return int(_FIRST[counts] + index)


@large_rule
def pieces_at(index: int) -> tuple[int, int, int]:
    """The sets that `index_of` takes, from its `index`; all empty for an unused entry."""
    low, high = 0, len(_MATERIALS)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if _BOUNDS[middle] <= index else (low, middle)
    counts, rest = _MATERIALS[low], index - _BOUNDS[low]
    rest, their_kings = divmod(rest, BINOMIALS[counts[3], SQUARES])
    rest, my_kings = divmod(rest, BINOMIALS[counts[1], SQUARES])
    my_men, their_men = divmod(rest, BINOMIALS[counts[2], _MEN_SQUARES])
    my_kings, their_kings = set_of(my_kings, counts[1]), set_of(their_kings, counts[3])
    mine = set_of(my_men, counts[0]) | my_kings
    theirs = set_of(their_men, counts[2]) << _ROW | their_kings
    if count_bits(mine | theirs) < counts[0] + counts[1] + counts[2] + counts[3]:
        return 0, 0, 0
    return mine, theirs, my_kings | their_kings


@large_rule
def best_huff(board: Board, codes: Codes) -> int:
    """The code that the best huff on `board` gets, by `codes`; ILLEGAL if there is none."""
    best, left = ILLEGAL, board.huffable
    while left:
        kept = ~(left & -left)
        after = codes[index_of(board.mine, board.theirs & kept, board.kings & kept)]
        best = max(best, one_move_earlier(after))
        left = without_lowest(left)
    return best


@large_rule
def _look_up(board: Board, table: Bytes) -> int:
    codes = as_int16s(table)
    code = int(codes[index_of(board.mine, board.theirs, board.kings)])
    return max(code, best_huff(board, codes)) if board.huffable else code


@rule
def probe(board: Board, table: Bytes) -> int:
    """The code of `board` in a `table` of any size, read as bytes.

    It is UNKNOWN with too many pieces, in the middle of a capture, and once the game is over.
    """
    pieces = count_bits(board.mine | board.theirs)
    if pieces > MOST_PIECES or 2 * ENTRIES[pieces] > len(table):
        return UNKNOWN
    return _look_up(board, table) if board.status == PLAYING and not board.mid_move else UNKNOWN


@rule
def _without_distance(code: int) -> int:
    return DRAW if code == DRAW else WON if code > 0 else -WON


@rule
def _code_of(board: Board, codes: Codes, results: Codes) -> int:
    """Given the finished `results`, distances run only to the next move that is not quiet."""
    index = index_of(board.mine, board.theirs, board.kings)
    if not len(results):
        return max(codes[index], best_huff(board, codes)) if board.huffable else int(codes[index])
    huff = best_huff(board, results)
    if not board.quiet_moves:
        return _without_distance(max(results[index], huff))
    if board.huffable:
        return max(int(codes[index]), one_move_earlier(_without_distance(huff)))
    return int(codes[index])


@rule
def _can_wait(board: Board, action: int, results: Codes) -> bool:
    """Whether `action` leads to a position of this slice, which wakes this one if it is lost."""
    piece, victim, landing = trace(board, action)
    return not victim and ((piece & board.kings) != 0 or not (landing & FAR_ROW or len(results)))


@rule
def _value(scratch: Scratch, index: int, codes: Codes, results: Codes, enough: int) -> int:
    boards = scratch.states  # one for each jump of a capture; `legal` holds what is left to try
    board = boards[0]
    board.mine, board.theirs, board.kings = pieces_at(index)
    if not board.mine | board.theirs:
        return UNKNOWN
    board.status = PLAYING
    rules.begin(board)
    if board.status != PLAYING:
        return WON if board.winner == board.player else -WON
    best, depth = -WON, 0
    while depth >= 0 and best < enough:
        board, after = boards[depth], boards[depth + 1]
        action = next_legal(board, NO_ACTION)
        if action == NO_ACTION:
            depth -= 1
            continue
        board.legal[action >> 6] ^= 1 << (action & 63)
        if enough == FIRST_LOOK and best >= DRAW and _can_wait(board, action, results):
            continue
        copy_state(after, board)
        rules.apply(after, action)
        if after.mid_move:
            depth += 1
        else:
            best = max(best, one_move_earlier(for_opponent(_code_of(after, codes, results))))
    return best


@rule
def _predecessors(scratch: Scratch, index: int) -> int:
    """Take back each quiet move, whether or not a capture forbade it."""
    waiting, moved, kings = pieces_at(index)
    waiting, moved, kings = turned(waiting), turned(moved), turned(kings)
    count, left = 0, moved
    while left:
        piece, left = left & -left, without_lowest(left)
        is_king, origins = (piece & kings) != 0, 0
        for direction in range(0 if is_king else FORWARD_DIRECTIONS, DIRECTIONS):
            if is_king and scratch.states[0].flying_kings:
                origins |= free_line_from(piece, direction, moved | waiting)
            else:
                origins |= step(piece, direction) & ~(moved | waiting)
        while origins:
            change, origins = piece | origins & -origins, without_lowest(origins)
            scratch.numbers[count] = index_of(moved ^ change, waiting, kings ^ change * is_king)
            count += 1
    return count


STEPS = compile_steps(_value, _predecessors)
