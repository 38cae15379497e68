"""The 32 playing squares of an 8×8 board, for Dames and for Cat and Mouse.

Square 1 is bit 0. Rules see the board from the side to move, which always plays towards the high
squares. A step is an action: its direction times 32, plus the square that it lands on.
"""

import re
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from ludotheque.core.bits import bits_of, leading_zeros, lowest_bit, reverse_bits
from ludotheque.core.compiler import rule
from ludotheque.core.errors import InputError, shorten
from ludotheque.core.fields import Fields

SQUARES = 32
BOARD = (1 << SQUARES) - 1
ROW = 0b1111
FAR_ROW = ROW << (SQUARES - 4)

# The first two go forward, and direction `d` is the opposite of `3 - d`.
OFFSETS = ((1, -1), (1, 1), (-1, -1), (-1, 1))
DIRECTIONS, FORWARD_DIRECTIONS = len(OFFSETS), 2
STEP_ACTIONS = DIRECTIONS * SQUARES


def coordinates(square: int) -> tuple[int, int]:
    """Row and column, as in American checkers."""
    row = square // 4
    return row, 2 * (square % 4) + (row + 1) % 2


_SQUARE_AT = {coordinates(square): square for square in range(SQUARES)}
_HEADROOM = 16  # lets a step back be a shift to the left too


def _line(square: int, direction: int) -> list[int]:
    """The squares beyond one, nearest first."""
    (row, column), (down, across) = coordinates(square), OFFSETS[direction]
    places = [(row + down * reach, column + across * reach) for reach in range(1, 8)]
    return [_SQUARE_AT[place] for place in places if place in _SQUARE_AT]


# By direction: the squares from which a step or a leap (two steps) stays on the board, and the
# shift that makes it. A step's shift depends on whether the row is even or odd.
_STEPPERS, _STEP_SHIFTS = np.zeros((2, DIRECTIONS, 2), np.int64)
_LEAPERS, _LEAP_SHIFTS = np.zeros((2, DIRECTIONS), np.int64)
_LINES = np.zeros((DIRECTIONS, SQUARES), np.int64)
for _direction, _square in product(range(DIRECTIONS), range(SQUARES)):
    _beyond, _parity = _line(_square, _direction), coordinates(_square)[0] % 2
    _LINES[_direction, _square] = bits_of(_beyond)
    if _beyond:
        _STEPPERS[_direction, _parity] |= 1 << _square
        _STEP_SHIFTS[_direction, _parity] = _beyond[0] - _square
    if _beyond[1:]:
        _LEAPERS[_direction] |= 1 << _square
        _LEAP_SHIFTS[_direction] = _beyond[1] - _square


@rule
def _shifted(squares: int, shift: int) -> int:
    return squares << (_HEADROOM + shift) >> _HEADROOM


@rule
def step(squares: int, direction: int) -> int:
    """The neighbours of these squares in one direction."""
    even = _shifted(squares & _STEPPERS[direction, 0], _STEP_SHIFTS[direction, 0])
    return even | _shifted(squares & _STEPPERS[direction, 1], _STEP_SHIFTS[direction, 1])


@rule
def leap(squares: int, direction: int) -> int:
    """The squares two steps away."""
    return _shifted(squares & _LEAPERS[direction], _LEAP_SHIFTS[direction])


@rule
def slide(squares: int, direction: int, empty: int) -> int:
    """The free squares in line beyond these, up to the first piece, without branching."""
    reached = step(squares, direction) & empty
    two_free = empty & step(empty, direction)
    reached |= step(reached, direction) & empty
    for _ in range(3):
        reached |= leap(reached, direction) & two_free
    return reached


@rule
def line_from(square: int, direction: int) -> int:
    """All the squares in line beyond a single one."""
    return int(_LINES[direction, lowest_bit(square) & (SQUARES - 1)])


@rule
def next_piece(square: int, direction: int, pieces: int) -> int:
    """The nearest of these pieces in line beyond a single square. There must be one."""
    in_line = line_from(square, direction) & pieces
    is_forward = direction < FORWARD_DIRECTIONS
    return 1 << ((lowest_bit(in_line) if is_forward else 63 - leading_zeros(in_line)) & 63)


@rule
def opposite(direction: int) -> int:
    return DIRECTIONS - 1 - direction


@rule
def turned(squares: int) -> int:
    """The same squares, seen from the other side."""
    return (reverse_bits(squares) >> SQUARES) & BOARD


@rule
def allow_steps(state: Fields, direction: int, landings: int) -> None:
    state.legal[direction >> 1] |= landings << (SQUARES * (direction & 1))


@rule
def direction_and_square(action: int) -> tuple[int, int]:
    return action >> 5, 1 << (action & (SQUARES - 1))


def number_of(square: int, is_turned: bool) -> int:
    """The number that players use for a bit."""
    return SQUARES - square if is_turned else square + 1


def numbers_of(squares: int, is_turned: bool) -> list[int]:
    return sorted(number_of(bit, is_turned) for bit in range(SQUARES) if squares >> bit & 1)


def squares_of(numbers: Iterable[int], is_turned: bool) -> int:
    return sum(1 << (SQUARES - number if is_turned else number - 1) for number in numbers)


def read_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,2}", text) or not 1 <= int(text) <= SQUARES:
        raise InputError(f"{shorten(text)} is not a square from 1 to {SQUARES}")
    return int(text)


def refuse_repeats(numbers: list[int]) -> None:
    for number in numbers:
        if numbers.count(number) > 1:
            raise InputError(f"two pieces are on square {number}")


def drawn_at(number: int) -> tuple[int, int]:
    """Row and column on the leaflet's board, which mirrors the American one."""
    row, column = coordinates(number - 1)
    return row, 7 - column


def board_text(symbol: Callable[[int], str]) -> str:
    """The pieces, three characters a square, beside a key to the squares' numbers."""
    numbers = {drawn_at(number): number for number in range(1, SQUARES + 1)}
    lines = []
    for row in range(8):
        cells = [numbers.get((row, column)) for column in range(8)]
        pieces = "".join(symbol(number) if number else "   " for number in cells)
        key = "".join(f"{number or '':>3}" for number in cells)
        lines.append(f"|{pieces}|  {key}".rstrip())
    edge = f"+{'-' * 24}+"
    return "\n".join([edge, *lines, edge])
