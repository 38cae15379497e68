"""Drawing once what many pictures repeat, such as an empty board, or a piece on one square."""

from collections.abc import Callable, Hashable
from functools import lru_cache

from ludotheque.drawing.scene import Pen, Point, Shape


@lru_cache(maxsize=2048)
def _shapes(
    draw: Callable[..., None], origin: Point, scale: float, facing: int, *arguments: Hashable
) -> list[Shape]:
    pen = Pen([], origin, scale, facing)
    draw(pen, *arguments)
    return pen.shapes


def reuse(pen: Pen, draw: Callable[..., None], *arguments: Hashable) -> None:
    """Call `draw(pen, *arguments)`, or add the very shapes that the same call drew before.

    So `draw` must depend on nothing but its arguments.
    """
    pen.shapes.extend(_shapes(draw, pen.origin, pen.scale, pen.facing, *arguments))
