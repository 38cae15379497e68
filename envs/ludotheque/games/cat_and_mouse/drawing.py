"""Cat and Mouse as a picture."""

from collections.abc import Sequence
from dataclasses import replace

from ludotheque.drawing import pieces
from ludotheque.drawing.palette import SHADOW
from ludotheque.drawing.reuse import reuse
from ludotheque.drawing.scene import LastMove, Pen, Scene, Side, arc, squares_in
from ludotheque.games.cat_and_mouse.rules import Chase
from ludotheque.games.checkerboard_drawing import centre_of, draw_board, scene_of

_SIDES = (Side("Mouse", pieces.GREY), Side("Cats", pieces.GINGER))


def _animal(pen: Pen, is_mouse: bool) -> None:
    pen.polygon(arc((0, 0.8), 0.62, 0.17), SHADOW)
    if is_mouse:
        pieces.mouse(pen)
    else:
        pieces.cat(pen)


def draw(mouse: int, cats: Sequence[int], last: LastMove[Chase] | None) -> Scene:
    """The `mouse` and the `cats` on their squares, after the move `last`."""
    pen = Pen()
    draw_board(pen, [int(square) for square in squares_in(last.text)] if last else [])
    for number in (mouse, *cats):
        reuse(pen.at(centre_of(number)).at((1.5, 4), 27), _animal, number == mouse)
    return replace(scene_of(pen, _SIDES), prompt="Choose an animal, and then a square for it.")
