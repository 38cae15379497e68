"""The 32 playing squares of an 8×8 board, for Dames and for Cat and Mouse.

Square 1 is bit 0. Rules see the board from the side to move, which always plays towards the high
squares. A step is an action: its direction times 32, plus the square that it lands on.
"""

import re
from collections.abc import Callable, Iterable

import numpy as np

from ludotheque.core.bits import reverse_bits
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
_HEADROOM = 8  # lets a step back be a shift to the left too


def _step_tables() -> tuple[np.ndarray, np.ndarray]:
    """By direction and row parity: the squares that have a neighbour, and the shift to it."""
    movers, shifts = np.zeros((2, DIRECTIONS, 2), np.int64)
    for (row, column), square in _SQUARE_AT.items():
        for direction, (down, across) in enumerate(OFFSETS):
            neighbour = _SQUARE_AT.get((row + down, column + across))
            if neighbour is not None:
                movers[direction, row % 2] |= 1 << square
                shifts[direction, row % 2] = neighbour - square + _HEADROOM
    return movers, shifts


_MOVERS, _SHIFTS = _step_tables()


@rule
def step(squares: int, direction: int) -> int:
    """The neighbours of these squares in one direction."""
    even: int = (squares & _MOVERS[direction, 0]) << _SHIFTS[direction, 0]
    odd: int = (squares & _MOVERS[direction, 1]) << _SHIFTS[direction, 1]
    return (even | odd) >> _HEADROOM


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
def direction_and_landing(action: int) -> tuple[int, int]:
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
