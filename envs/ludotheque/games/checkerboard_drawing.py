"""The 8×8 board of Dames and of Cat and Mouse."""

import math
from collections.abc import Sequence
from functools import cache

from ludotheque.drawing.palette import DARK_WOOD, GOLD, LIGHT_WOOD, TRAIL, WOOD
from ludotheque.drawing.reuse import reuse
from ludotheque.drawing.scene import BOARD_SIZE, Pen, Point, Scene, Side, Spot, mix, rounded_box
from ludotheque.games.checkerboard import SQUARES, drawn_at

SQUARE = 66
_MARGIN = (BOARD_SIZE - 8 * SQUARE) / 2
_NUMBERS = range(1, SQUARES + 1)


@cache
def centre_of(number: int) -> Point:
    row, column = drawn_at(number)
    return _MARGIN + (column + 0.5) * SQUARE, _MARGIN + (row + 0.5) * SQUARE


def _frame(pen: Pen) -> None:
    middle = BOARD_SIZE / 2, BOARD_SIZE / 2
    pen.polygon(rounded_box(middle, BOARD_SIZE, BOARD_SIZE, 0), DARK_WOOD)
    pen.polygon(rounded_box(middle, 8 * SQUARE + 10, 8 * SQUARE + 10, 4), mix(GOLD, WOOD, 0.55))
    pen.polygon(rounded_box(middle, 8 * SQUARE + 6, 8 * SQUARE + 6, 2), DARK_WOOD)
    pen.polygon(rounded_box(middle, 8 * SQUARE, 8 * SQUARE, 0), WOOD)


def _square(pen: Pen, number: int, is_lit: bool) -> None:
    pen.polygon(rounded_box((0, 0), SQUARE, SQUARE, 0), (178, 208, 214) if is_lit else LIGHT_WOOD)
    pen.label(number, (2.5 - SQUARE / 2, 8 - SQUARE / 2), 10, mix(WOOD, DARK_WOOD, 0.5), "left")


def draw_board(pen: Pen, last_path: Sequence[int]) -> None:
    """The empty board, with the squares of the last move lit and joined by an arrow."""
    reuse(pen, _frame)
    for number in _NUMBERS:
        reuse(pen.at(centre_of(number)), _square, number, number in last_path)
    if len(last_path) > 1:
        *points, (x, y) = map(centre_of, last_path)
        short = 0.4 * SQUARE / math.dist(points[-1], (x, y))  # so that the piece hides no head
        tip = x + (points[-1][0] - x) * short, y + (points[-1][1] - y) * short
        pen.arrow([*points, tip], TRAIL, 5)
        pen.disc(points[0], 6, TRAIL)


def scene_of(pen: Pen, sides: Sequence[Side]) -> Scene:
    spots = {str(number): Spot(centre_of(number), SQUARE, SQUARE, 4) for number in _NUMBERS}
    return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes, sides, spots)
