"""Solitaire as a picture."""

from ludotheque.drawing import pieces
from ludotheque.drawing.palette import DARK_WOOD, FELT, LIGHT_WOOD, SHADOW, TRAIL, WOOD
from ludotheque.drawing.reuse import reuse
from ludotheque.drawing.scene import (
    BOARD_SIZE,
    LastMove,
    Pen,
    Point,
    Scene,
    Side,
    Spot,
    mix,
    rounded_box,
    squares_in,
)
from ludotheque.games.solitaire.geometry import CENTRE, JUMPS, NAMES, PLACES
from ludotheque.games.solitaire.rules import Cross

_PEG = (186, 44, 58)
_PROMPT = "Choose a peg, and then the hole that it jumps to."
_STEP = 64
_MIDDLE = BOARD_SIZE / 2, BOARD_SIZE / 2


def _centre_of(row: float, column: float) -> Point:
    return _MIDDLE[0] + (column - 3) * _STEP, _MIDDLE[1] + (row - 3) * _STEP


_CENTRES = [_centre_of(*place) for place in PLACES]


def _board(pen: Pen) -> None:
    pen.polygon(rounded_box(_MIDDLE, BOARD_SIZE, BOARD_SIZE, 0), FELT)
    pen.disc((_MIDDLE[0] + 3, _MIDDLE[1] + 5), 268, SHADOW)
    pen.disc(_MIDDLE, 266, WOOD, DARK_WOOD, 3)
    pen.disc(_MIDDLE, 246, LIGHT_WOOD, DARK_WOOD, 3)
    groove = mix(LIGHT_WOOD, WOOD, 0.4)
    for origin, _, target in JUMPS:
        if origin < target:
            pen.line([_CENTRES[origin], _CENTRES[target]], groove, 2)
    pen.ring(_CENTRES[CENTRE], 19, groove, 2)
    for name, (x, y) in zip(NAMES, _CENTRES, strict=True):
        pen.label(name, (x - 22, y - 22), 10.5, mix(WOOD, DARK_WOOD, 0.4))
    for centre in _CENTRES:
        pieces.hole(pen.at(centre, 11), LIGHT_WOOD)


def draw(cross: Cross, last: LastMove[Cross] | None) -> Scene:
    """The pegs of the `cross`, with the jump `last`."""
    pen = Pen()
    reuse(pen, _board)
    if last:
        (x, y), (to_x, to_y) = (_CENTRES[NAMES.index(name)] for name in squares_in(last.text))
        pen.disc(((x + to_x) / 2, (y + to_y) / 2), 19, (*_PEG, 70))
        pen.arrow([(x, y), (x + (to_x - x) * 0.78, y + (to_y - y) * 0.78)], TRAIL, 5)
        pen.disc((x, y), 6, TRAIL)
        pen.ring((to_x, to_y), 24, TRAIL, 3)
    for hole, centre in enumerate(_CENTRES):
        if cross.pegs >> hole & 1:
            reuse(pen.at(centre, 20), pieces.peg, _PEG)
    spots = {name: Spot(at, 54, 54, 27) for name, at in zip(NAMES, _CENTRES, strict=True)}
    return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes, [Side("", _PEG)], spots, prompt=_PROMPT)
