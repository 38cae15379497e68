"""The 33-hole cross, the rules and the heuristic of Solitaire.

Holes are numbered in reading order.
"""

from typing import Annotated

import numpy as np

from ludotheque.core.chance import draw
from ludotheque.core.flow import award, count_legal, end_without_winner, nth_legal, win
from ludotheque.jit.bits import count_bits, lowest_bit, without_lowest, write_bits
from ludotheque.jit.compiler import Bytes, large_rule, rule
from ludotheque.jit.fields import Fields, IntRow

PLACES = [
    (row, column) for row in range(7) for column in range(7) if 2 <= row <= 4 or 2 <= column <= 4
]
HOLE_AT = {place: hole for hole, place in enumerate(PLACES)}
NAMES = [f"{'abcdefg'[column]}{row + 1}" for row, column in PLACES]
HOLES = len(PLACES)
FULL = (1 << HOLES) - 1
CENTRE = HOLE_AT[3, 3]

# An action is a row of this table: the hole left, the hole jumped and the hole reached.
ORIGIN, OVER, TARGET = range(3)
JUMPS = np.array(
    [
        [HOLE_AT[row + down * reach, column + across * reach] for reach in range(3)]
        for row, column in PLACES
        for down, across in ((-1, 0), (0, -1), (0, 1), (1, 0))
        if (row + 2 * down, column + 2 * across) in HOLE_AT
    ]
)
JUMP_WORDS = 2

# For each hole and role, the set of jumps in which the hole has that role.
JUMPS_THROUGH = np.zeros((HOLES, 3 * JUMP_WORDS), np.int64)
for _jump, _holes in enumerate(JUMPS):
    for _role, _hole in enumerate(_holes):
        JUMPS_THROUGH[_hole, _role * JUMP_WORDS + _jump // 64] |= np.int64(1) << (_jump % 64)

# A jump keeps a position's class (the rule of three), so only these vacancies can end on d4.
CENTRE_VACANCIES = np.array(
    [HOLE_AT[place] for place in PLACES if place[0] % 3 == place[1] % 3 == 0]
)

# The image of each hole under the eight symmetries of the board.
SYMMETRIES = np.array(
    [
        [
            HOLE_AT[(6 - a if flip_rows else a), (6 - b if flip_columns else b)]
            for a, b in ((place[::-1] if transpose else place) for place in PLACES)
        ]
        for transpose in (False, True)
        for flip_rows in (False, True)
        for flip_columns in (False, True)
    ]
)


MOST_PEGS = HOLES - 1
_JUMP_REWARD = 1 / (MOST_PEGS - 1)
_PLACES = np.array(PLACES)


class Cross(Fields):
    pegs: int
    # For each role, the jumps whose hole in that role holds a peg. It makes `legal` two ANDs.
    filled: Annotated[IntRow, 3 * JUMP_WORDS]

    must_end_on_centre: int
    dense: int
    fewest_pegs: int  # of a random start; 0 for the usual one
    most_pegs: int


@rule
def _toggle(cross: Cross, hole: int) -> None:
    cross.pegs ^= 1 << hole
    for word in range(len(cross.filled)):
        cross.filled[word] ^= JUMPS_THROUGH[hole, word]


@rule
def _find_jumps(cross: Cross) -> None:
    for word in range(JUMP_WORDS):
        cross.legal[word] = (
            cross.filled[ORIGIN * JUMP_WORDS + word]
            & cross.filled[OVER * JUMP_WORDS + word]
            & ~cross.filled[TARGET * JUMP_WORDS + word]
        )


@rule
def jump(cross: Cross, action: int) -> None:
    """Make a jump, or take it back."""
    for role in range(3):
        _toggle(cross, JUMPS[action, role])
    _find_jumps(cross)


@large_rule
def lay_out(cross: Cross, pegs: int) -> None:
    changes = cross.pegs ^ pegs
    while changes:
        _toggle(cross, lowest_bit(changes))
        changes = without_lowest(changes)
    _find_jumps(cross)


@rule
def is_goal(cross: Cross) -> bool:
    return cross.pegs == 1 << CENTRE if cross.must_end_on_centre else count_bits(cross.pegs) == 1


@rule
def _end_if_stuck(cross: Cross) -> None:
    if not cross.legal[0] | cross.legal[1]:
        if is_goal(cross):
            win(cross, 0)
        else:
            end_without_winner(cross)


def apply(cross: Cross, action: int) -> None:
    jump(cross, action)
    if cross.dense:
        award(cross, 0, _JUMP_REWARD)
    _end_if_stuck(cross)


def begin(cross: Cross) -> None:
    pegs, cross.pegs = cross.pegs, 0
    for word in range(len(cross.filled)):
        cross.filled[word] = 0
    lay_out(cross, pegs)
    _end_if_stuck(cross)


@rule
def _solvable_start(cross: Cross, count: int) -> int:
    """Play backwards from the goal, which is playing forwards with pegs and holes exchanged."""
    if count == MOST_PEGS:  # random play almost never gets this far
        vacancies = len(CENTRE_VACANCIES) if cross.must_end_on_centre else HOLES
        pick = draw(cross, vacancies)
        return FULL ^ 1 << (int(CENTRE_VACANCIES[pick]) if cross.must_end_on_centre else pick)
    cross.pegs = 0
    while True:
        last_peg = CENTRE if cross.must_end_on_centre else draw(cross, HOLES)
        lay_out(cross, FULL ^ 1 << last_peg)
        while count_legal(cross):
            jump(cross, nth_legal(cross, draw(cross, count_legal(cross))))
            if HOLES - count_bits(cross.pegs) == count:
                return FULL ^ cross.pegs


def deal(cross: Cross) -> None:
    if cross.fewest_pegs:
        count = cross.fewest_pegs + draw(cross, cross.most_pegs - cross.fewest_pegs + 1)
        cross.pegs = _solvable_start(cross, count)


def observe(cross: Cross, player: int, out: Bytes) -> None:
    write_bits(out, 0, cross.pegs, HOLES)


@rule
def scatter(pegs: int) -> float:
    """The sum of the pegs' squared distances from their own middle."""
    rows = columns = squares = 0
    count = count_bits(pegs)
    while pegs:
        row, column = _PLACES[lowest_bit(pegs), 0], _PLACES[lowest_bit(pegs), 1]
        rows, columns, squares = rows + row, columns + column, squares + row**2 + column**2
        pegs = without_lowest(pegs)
    return squares - (rows**2 + columns**2) / count


@rule
def pegs_after(pegs: int, action: int) -> int:
    for role in range(3):
        pegs ^= 1 << JUMPS[action, role]
    return pegs


def prefer(cross: Cross, action: int) -> float:
    pegs = pegs_after(cross.pegs, action)
    return (pegs == 1 << CENTRE) - scatter(pegs)


def evaluate(cross: Cross, player: int) -> float:
    """Value a position below a win, and the higher the fewer pegs are left."""
    return 1.0 / count_bits(cross.pegs) - 1.0 / HOLES
