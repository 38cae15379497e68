"""The 8×8 board of Dames and of Cat and Mouse: its 32 playing squares, and its picture.

Square 1 is bit 0. Rules see the board from the side to move, which always plays towards the high
squares. A step is an action: its direction times 32, plus the square that it lands on.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ludotheque.jit.bits import bits_of, leading_zeros, lowest_bit, reverse_bits
from ludotheque.jit.compiler import Ints, rule
from ludotheque.jit.fields import Fields
from ludotheque.jit.lanes import Lanes, as_words, lanes, mirrored, rotated
from ludotheque.render.palette import DARK_WOOD, GOLD, LIGHT_WOOD, TRAIL, WOOD
from ludotheque.render.scene import (
    BOARD_SIZE,
    Pen,
    Point,
    Scene,
    Side,
    Spot,
    mix,
    reuse,
    rounded_box,
)
from ludotheque.support.errors import InputError, shorten

SQUARES = 32
BOARD = (1 << SQUARES) - 1
ROW = 0b1111
FAR_ROW = ROW << (SQUARES - 4)

# The first two go forward, and direction `d` is the opposite of `3 - d`.
OFFSETS = ((1, -1), (1, 1), (-1, -1), (-1, 1))
DIRECTIONS, FORWARD_DIRECTIONS = len(OFFSETS), 2
STEP_ACTIONS = DIRECTIONS * SQUARES

_SIDE = 66  # of a square, in pixels
_MARGIN = (BOARD_SIZE - 8 * _SIDE) / 2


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
# shift that makes it. From an even row, a step's shift is one more.
_STEPPERS, _STEP_SHIFTS, _LEAPERS, _LEAP_SHIFTS = np.zeros((4, DIRECTIONS), np.int64)
_EVEN_ROWS = bits_of(square for square in range(SQUARES) if coordinates(square)[0] % 2 == 0)
_LINES = np.zeros((DIRECTIONS, SQUARES), np.int64)
for _direction, _square in product(range(DIRECTIONS), range(SQUARES)):
    _beyond = _line(_square, _direction)
    _LINES[_direction, _square] = bits_of(_beyond)
    if _beyond:
        _STEPPERS[_direction] |= 1 << _square
        _STEP_SHIFTS[_direction] = _beyond[0] - _square - (_EVEN_ROWS >> _square & 1)
    if _beyond[1:]:
        _LEAPERS[_direction] |= 1 << _square
        _LEAP_SHIFTS[_direction] = _beyond[1] - _square


@rule
def step(squares: int, direction: int) -> int:
    """The neighbours of these squares in one direction."""
    able = squares & int(_STEPPERS[direction])
    return (able + (able & _EVEN_ROWS)) << (_HEADROOM + int(_STEP_SHIFTS[direction])) >> _HEADROOM


@rule
def fan(forward: int, backward: int) -> Lanes:
    """A fan has a set of squares for each direction, so that a rule looks all four ways at once."""
    return lanes(forward, forward, backward, backward)


@rule
def _ahead(table: Ints) -> Lanes:
    return lanes(table[0], table[1], table[2], table[3])


@rule
def _behind(table: Ints) -> Lanes:
    return lanes(table[3], table[2], table[1], table[0])


@rule
def _stepped(able: Lanes, shifts: Lanes) -> Lanes:
    return rotated(able + (able & _EVEN_ROWS), shifts)


@rule
def steps(squares: Lanes) -> Lanes:
    """Each set of a fan, moved one square in its own direction."""
    return _stepped(squares & _ahead(_STEPPERS), _ahead(_STEP_SHIFTS))


@rule
def steps_back(squares: Lanes) -> Lanes:
    return _stepped(squares & _behind(_STEPPERS), _behind(_STEP_SHIFTS))


@rule
def leaps(squares: Lanes) -> Lanes:
    return rotated(squares & _ahead(_LEAPERS), _ahead(_LEAP_SHIFTS))


@rule
def leaps_back(squares: Lanes) -> Lanes:
    return rotated(squares & _behind(_LEAPERS), _behind(_LEAP_SHIFTS))


@rule
def slides(squares: Lanes, empty: int) -> Lanes:
    """The free squares in line beyond these, up to the first piece."""
    two_free = steps(fan(empty, empty)) & empty
    reached = steps(squares) & empty | leaps(squares) & two_free
    for _ in range(3):
        reached = reached | leaps(reached) & two_free
    return reached


@rule
def in_any_direction(squares: Lanes) -> int:
    forward, backward = as_words(squares)
    both = forward | backward
    return (both | both >> SQUARES) & BOARD


@rule
def line_from(square: int, direction: int) -> int:
    """All the squares in line beyond a single one."""
    return int(_LINES[direction, lowest_bit(square) & (SQUARES - 1)])


@rule
def free_line_from(square: int, direction: int, pieces: int) -> int:
    """The squares in line beyond a single one, up to the first of these pieces."""
    line = line_from(square, direction)
    in_the_way = line & pieces
    if direction < FORWARD_DIRECTIONS:
        return line & (in_the_way & -in_the_way) - 1
    return line & -1 << (64 - leading_zeros(in_the_way))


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
def all_turned(first: int, second: int, third: int, fourth: int) -> tuple[int, int, int, int]:
    """Turn four sets of squares at once, in one vector register."""
    low, high = as_words(mirrored(lanes(first, second, third, fourth)))
    return low & BOARD, low >> SQUARES & BOARD, high & BOARD, high >> SQUARES & BOARD


@rule
def allow_steps(state: Fields, landings: Lanes) -> None:
    forward, backward = as_words(landings)
    state.legal[0] |= forward
    state.legal[1] |= backward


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


def plane_cells() -> list[tuple[int, int]]:
    """Each square's row and column, with the observer's own side at the top."""
    return [drawn_at(square + 1) for square in range(SQUARES)]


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


class Diagram(NamedTuple):
    """The name and the place in a picture of each square, by its number."""

    names: dict[int, str]
    centres: dict[int, Point]


def diagram_of(names: Sequence[str]) -> Diagram:
    """Lay out squares with these names. Algebraic ones lie where they say, with a1 bottom left."""
    named = dict(enumerate(names, 1))
    centres = {}
    for number, name in named.items():
        is_algebraic = name[0].isalpha()
        row, column = (
            (8 - int(name[1]), ord(name[0]) - ord("a")) if is_algebraic else drawn_at(number)
        )
        centres[number] = _MARGIN + (column + 0.5) * _SIDE, _MARGIN + (row + 0.5) * _SIDE
    return Diagram(named, centres)


def _frame(pen: Pen) -> None:
    middle = BOARD_SIZE / 2, BOARD_SIZE / 2
    pen.polygon(rounded_box(middle, BOARD_SIZE, BOARD_SIZE, 0), DARK_WOOD)
    pen.polygon(rounded_box(middle, 8 * _SIDE + 10, 8 * _SIDE + 10, 4), mix(GOLD, WOOD, 0.55))
    pen.polygon(rounded_box(middle, 8 * _SIDE + 6, 8 * _SIDE + 6, 2), DARK_WOOD)
    pen.polygon(rounded_box(middle, 8 * _SIDE, 8 * _SIDE, 0), WOOD)


def _draw_square(pen: Pen, name: str, is_lit: bool) -> None:
    pen.polygon(rounded_box((0, 0), _SIDE, _SIDE, 0), (178, 208, 214) if is_lit else LIGHT_WOOD)
    pen.label(name, (1.5 - _SIDE / 2, 9 - _SIDE / 2), 14, mix(WOOD, DARK_WOOD, 0.7), "left")


def draw_board(pen: Pen, diagram: Diagram, last_path: Sequence[int]) -> None:
    """Draw the empty board, with the squares of the last move lit and joined by an arrow."""
    reuse(pen, _frame)
    for number, centre in diagram.centres.items():
        reuse(pen.at(centre), _draw_square, diagram.names[number], number in last_path)
    if len(last_path) > 1:
        *points, (x, y) = (diagram.centres[number] for number in last_path)
        short = 0.4 * _SIDE / math.dist(points[-1], (x, y))  # so that the piece hides no head
        tip = x + (points[-1][0] - x) * short, y + (points[-1][1] - y) * short
        pen.arrow([*points, tip], TRAIL, 5)
        pen.disc(points[0], 6, TRAIL)


def scene_of(pen: Pen, diagram: Diagram, sides: Sequence[Side]) -> Scene:
    """Return what a pen has drawn, with a spot on each square."""
    spots = {str(number): Spot(at, _SIDE, _SIDE, 4) for number, at in diagram.centres.items()}
    return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes, sides, spots)
