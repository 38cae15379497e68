"""Cat and Mouse as a picture."""

from collections.abc import Sequence

from ludotheque.drawing import pieces
from ludotheque.drawing.palette import SHADOW
from ludotheque.drawing.scene import LastMove, Pen, Scene, Side, arc, squares_in
from ludotheque.games.cat_and_mouse.rules import Chase
from ludotheque.games.checkerboard_drawing import centre_of, draw_board, scene_of

_SIDES = (Side("Mouse", pieces.GREY), Side("Cats", pieces.GINGER))


def draw(mouse: int, cats: Sequence[int], last: LastMove[Chase] | None) -> Scene:
    """The `mouse` and the `cats` on their squares, after the move `last`."""
    pen = Pen()
    draw_board(pen, [int(square) for square in squares_in(last.text)] if last else [])
    for number in (mouse, *cats):
        animal = pen.at(centre_of(number)).at((1.5, 4), 27)
        animal.polygon(arc((0, 0.8), 0.62, 0.17), SHADOW)
        if number == mouse:
            pieces.mouse(animal)
        else:
            pieces.cat(animal)
    return scene_of(pen, _SIDES)
