"""Pictures as data. A game describes one with a `Pen`; `svg` and `pixels` paint it."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, Literal, NamedTuple, TypeVar

F = TypeVar("F")
Point = tuple[float, float]
Colour = tuple[int, ...]  # red, green, blue, and optionally opacity
Align = Literal["left", "centre"]

BOARD_SIZE = 560  # pixels; video encoders like multiples of 16


class Disc(NamedTuple):
    """A filled circle."""

    centre: Point
    radius: float
    colour: Colour


class Polygon(NamedTuple):
    """A filled outline."""

    points: Sequence[Point]
    colour: Colour


class Stroke(NamedTuple):
    """A line through `points`, with round ends and joints."""

    points: Sequence[Point]
    colour: Colour
    width: float


class Label(NamedTuple):
    """One line of `text`, whose middle or left end is `at` a point."""

    text: str
    at: Point
    size: float
    colour: Colour
    align: Align
    max_width: float  # a longer text is shrunk to fit


class Bitmap(NamedTuple):
    """A picture that another library painted. `at` is its top left corner."""

    at: Point
    width: int
    height: int
    webp: bytes


Shape = Disc | Polygon | Stroke | Label | Bitmap


class Spot(NamedTuple):
    """A place that can be clicked. It is a box whose corners are rounded to the radius `corner`."""

    centre: Point
    width: float
    height: float
    corner: float

    def holds(self, point: Point) -> bool:
        """Return whether a point lies in the box."""
        across, down = abs(point[0] - self.centre[0]), abs(point[1] - self.centre[1])
        return 2 * across <= self.width and 2 * down <= self.height


class Side(NamedTuple):
    """The name and the colour with which a seat is shown."""

    name: str
    colour: Colour


@dataclass(frozen=True)
class LastMove(Generic[F]):
    """The move that led to a position. It holds the move's text and the state before it."""

    before: F
    text: str


def squares_in(move: str) -> list[str]:
    """Return the squares of a move such as `11x18x25`, `d2-d4` or `*12`."""
    return re.split("[-x]", move.removeprefix("*"))


@dataclass(frozen=True)
class Scene:
    """A picture of a position. Its shapes are painted in order, and its size is in pixels.

    All the scenes of a game must have the same size, so that they can make a video. `sides` has a
    `Side` for each seat. `spots` holds the places that can be clicked, by name. A move's arrow
    passes the spots that the function `path(move)` names, or by default `route(move)`.

    The rest is for people who play in a browser. `prompt` tells the player to act how to choose,
    `describe` puts a legal move in plain words, and `story` replaces the text of `Game.narrate`.
    `notation` rewrites any move with the names that this picture gives the squares.
    `confirmations` has a question to ask before each move that nobody should make by accident.
    """

    width: int
    height: int
    shapes: Sequence[Shape]
    sides: Sequence[Side] = ()
    spots: Mapping[str, Spot] = field(default_factory=dict)
    route: Callable[[str], Sequence[str]] = field(default=squares_in, compare=False)
    """A function from a move to the spots that are clicked for it, in order."""
    path: Callable[[str], Sequence[str]] | None = field(default=None, compare=False)
    prompt: str = ""
    describe: Callable[[str], str] = field(default=str, compare=False)
    story: str = ""
    notation: Callable[[str], str] = field(default=str, compare=False)
    confirmations: Mapping[str, str] = field(default_factory=dict)

    def clicks(self, move: str) -> Sequence[str]:
        """Return the spots to click for a move, or none if it is off the board, like a pass."""
        route = self.route(move)
        return route if all(name in self.spots for name in route) else ()

    def passed(self, move: str) -> Sequence[str]:
        """Return the spots that the arrow of a move passes through."""
        clicks = self.clicks(move)
        return self.path(move) if self.path and clicks else clicks


def mix(colour: Colour, other: Colour, share: float) -> Colour:
    """Blend two colours. `share` is the share of the second, from 0 to 1."""
    return tuple(round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))


def arc(
    centre: Point, across: float, down: float, start: float = 0, end: float = 360, steps: int = 40
) -> list[Point]:
    """Return points on an ellipse whose radii are `across` and `down`.

    The angles `start` and `end` are in degrees, clockwise from the right.
    """
    angles = (math.radians(start + (end - start) * step / steps) for step in range(steps + 1))
    return [(centre[0] + across * math.cos(at), centre[1] + down * math.sin(at)) for at in angles]


def rounded_box(centre: Point, width: float, height: float, corner: float) -> list[Point]:
    """Return the outline of a box whose corners are rounded to the radius `corner`."""
    across, down = width / 2 - corner, height / 2 - corner
    outline = []
    for quarter, (right, below) in enumerate(((1, 1), (-1, 1), (-1, -1), (1, -1))):
        pivot = centre[0] + right * across, centre[1] + below * down
        outline += arc(pivot, corner, corner, 90 * quarter, 90 * quarter + 90, 8)
    return [*outline, outline[0]]


def smooth(points: Sequence[Point], closed: bool = True) -> list[Point]:
    """Return a curve inside the points, made by cutting their corners three times."""
    curve = list(points)
    for _ in range(3):
        cut = [
            (x + (next_x - x) * share, y + (next_y - y) * share)
            for (x, y), (next_x, next_y) in zip(curve, curve[1:] + curve[:closed], strict=False)
            for share in (0.25, 0.75)
        ]
        curve = cut if closed else [curve[0], *cut, curve[-1]]
    return curve


@dataclass(frozen=True)
class Pen:
    """Draws by adding to a list of shapes. It has its own coordinates, in which y grows downwards.

    Its (0, 0) lies at `origin` in the scene, and its unit is `scale` pixels. With `facing=-1` it
    swaps left and right.
    """

    shapes: list[Shape] = field(default_factory=list)
    origin: Point = (0, 0)
    scale: float = 1
    facing: int = 1

    def at(self, origin: Point, scale: float = 1) -> "Pen":
        """Return a pen that shares this one's `shapes`, with a relative origin and unit."""
        return Pen(self.shapes, self.place(origin), self.scale * scale, self.facing)

    def both_sides(self) -> tuple["Pen", "Pen"]:
        """Return this pen and its mirror image, for drawing something symmetric."""
        return self, Pen(self.shapes, self.origin, self.scale, -self.facing)

    def place(self, point: Point) -> Point:
        """Convert a point from this pen's coordinates to the scene's."""
        x, y = self.origin
        return x + point[0] * self.scale * self.facing, y + point[1] * self.scale

    def disc(
        self, at: Point, radius: float, fill: Colour, edge: Colour | None = None, width: float = 0
    ) -> None:
        """Draw a filled circle. `edge` and `width` are the colour and thickness of its outline."""
        if edge:
            self.disc(at, radius + width / 2, edge)
        self.shapes.append(Disc(self.place(at), (radius - width / 2) * self.scale, fill))

    def polygon(
        self, points: Sequence[Point], fill: Colour, edge: Colour | None = None, width: float = 0
    ) -> None:
        """Draw a filled polygon. `edge` and `width` are the colour and thickness of its outline."""
        self.shapes.append(Polygon([self.place(point) for point in points], fill))
        if edge:
            self.line([*points, points[0]], edge, width)

    def line(self, points: Iterable[Point], colour: Colour, width: float) -> None:
        """Draw a line through the points."""
        placed = [self.place(point) for point in points]
        self.shapes.append(Stroke(placed, colour, width * self.scale))

    def ring(self, at: Point, radius: float, colour: Colour, width: float) -> None:
        """Draw a hollow circle."""
        self.line(arc(at, radius, radius), colour, width)

    def arrow(self, points: Sequence[Point], colour: Colour, width: float) -> None:
        """Draw a line through the points, with an arrowhead at the last."""
        (x, y), (tip_x, tip_y) = points[-2:]
        length = math.hypot(tip_x - x, tip_y - y) or 1
        across, down = (tip_x - x) / length * width, (tip_y - y) / length * width
        base_x, base_y = tip_x - 2.4 * across, tip_y - 2.4 * down
        self.line([*points[:-1], (base_x, base_y)], colour, width)
        wings = [(base_x + side * down, base_y - side * across) for side in (-1.5, 1.5)]
        self.polygon([(tip_x, tip_y), *wings], colour)

    def label(
        self,
        text: object,
        at: Point,
        size: float,
        colour: Colour,
        align: Align = "centre",
        max_width: float = math.inf,
    ) -> None:
        """Write a text, and shrink it if it would be wider than `max_width`.

        `align` says whether the point `at` is its centre or its left end.
        """
        size, max_width = size * self.scale, max_width * self.scale
        self.shapes.append(Label(str(text), self.place(at), size, colour, align, max_width))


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
