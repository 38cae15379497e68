"""Pictures as data. Games describe them with a `Pen`, and the viewer paints them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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


Shape = Disc | Polygon | Stroke | Label


class Spot(NamedTuple):
    """A place that can be clicked: a box of `width` and `height` around a `centre`.

    `corner` is the radius of its corners.
    """

    centre: Point
    width: float
    height: float
    corner: float

    def holds(self, point: Point) -> bool:
        """Whether a `point` lies in the box."""
        across, down = abs(point[0] - self.centre[0]), abs(point[1] - self.centre[1])
        return 2 * across <= self.width and 2 * down <= self.height


class Side(NamedTuple):
    """The `name` and the `colour` by which a seat is shown."""

    name: str
    colour: Colour


@dataclass(frozen=True)
class LastMove(Generic[F]):
    """The move that led to a position: its `text`, and the state `before` it."""

    before: F
    text: str


def squares_in(move: str) -> list[str]:
    """The squares of a `move` such as `11x18x25`, `d2-d4` or `*12`."""
    return re.split("[-x]", move.removeprefix("*"))


@dataclass(frozen=True)
class Scene:
    """A picture of `width` by `height` pixels, made of `shapes` in painting order.

    A game's scenes all have one size, so that they make a video. `sides` has one for each seat.
    `spots` names the places that can be clicked, and `route` gives those of a move, in order. An
    agent's weights are drawn on the same route, or on the move's `path` if that passes more spots.

    The rest is for people who play in a browser. `prompt` tells the player to act how to choose,
    `describe` puts a legal move in plain words, and `story` takes the place of `Game.narrate`.
    """

    width: int
    height: int
    shapes: Sequence[Shape]
    sides: Sequence[Side] = ()
    spots: Mapping[str, Spot] = field(default_factory=dict)
    route: Callable[[str], Sequence[str]] = squares_in  # the spots to click for a move
    path: Callable[[str], Sequence[str]] | None = field(default=None, compare=False)
    prompt: str = ""
    describe: Callable[[str], str] = field(default=str, compare=False)
    story: str = ""

    def clicks(self, move: str) -> Sequence[str]:
        """The spots to click for a `move`; none if it has no place on the board, like a pass."""
        route = self.route(move)
        return route if all(name in self.spots for name in route) else ()

    def passed(self, move: str) -> Sequence[str]:
        """The spots through which an arrow for a `move` goes."""
        clicks = self.clicks(move)
        return self.path(move) if self.path and clicks else clicks


def mix(colour: Colour, other: Colour, share: float) -> Colour:
    """A `colour` with this `share` of an `other`, from 0 to 1."""
    return tuple(round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))


def arc(
    centre: Point, across: float, down: float, start: float = 0, end: float = 360, steps: int = 40
) -> list[Point]:
    """Points on an ellipse around a `centre`, whose radii are `across` and `down`.

    They go from `start` to `end` in so many `steps`. Degrees run clockwise from the right.
    """
    angles = (math.radians(start + (end - start) * step / steps) for step in range(steps + 1))
    return [(centre[0] + across * math.cos(at), centre[1] + down * math.sin(at)) for at in angles]


def rounded_box(centre: Point, width: float, height: float, corner: float) -> list[Point]:
    """The outline of a box of `width` and `height` around a `centre`; `corner` is a radius."""
    across, down = width / 2 - corner, height / 2 - corner
    outline = []
    for quarter, (right, below) in enumerate(((1, 1), (-1, 1), (-1, -1), (1, -1))):
        pivot = centre[0] + right * across, centre[1] + below * down
        outline += arc(pivot, corner, corner, 90 * quarter, 90 * quarter + 90, 8)
    return [*outline, outline[0]]


def smooth(points: Sequence[Point], closed: bool = True) -> list[Point]:
    """A curve inside these `points`, `closed` or not, made by cutting their corners thrice."""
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
    """Adds to a list of `shapes`, in coordinates of its own; y grows downwards.

    Its (0, 0) is at the scene's `origin`, its unit is `scale` pixels, and a `facing` of -1 mirrors
    left and right.
    """

    shapes: list[Shape] = field(default_factory=list)
    origin: Point = (0, 0)
    scale: float = 1
    facing: int = 1

    def at(self, origin: Point, scale: float = 1) -> "Pen":
        """A pen on the same shapes, with its `origin` at this point and `scale` times this unit."""
        return Pen(self.shapes, self.place(origin), self.scale * scale, self.facing)

    def both_sides(self) -> tuple["Pen", "Pen"]:
        """This pen and its mirror image."""
        return self, Pen(self.shapes, self.origin, self.scale, -self.facing)

    def place(self, point: Point) -> Point:
        """Where a `point` of this pen lies in the scene."""
        x, y = self.origin
        return x + point[0] * self.scale * self.facing, y + point[1] * self.scale

    def disc(
        self, at: Point, radius: float, fill: Colour, edge: Colour | None = None, width: float = 0
    ) -> None:
        """A circle of `radius` `at` a point, in the colour `fill`, with an `edge` of `width`."""
        if edge:
            self.disc(at, radius + width / 2, edge)
        self.shapes.append(Disc(self.place(at), (radius - width / 2) * self.scale, fill))

    def polygon(
        self, points: Sequence[Point], fill: Colour, edge: Colour | None = None, width: float = 0
    ) -> None:
        """The shape inside `points`, in the colour `fill`, with an `edge` of `width`."""
        self.shapes.append(Polygon([self.place(point) for point in points], fill))
        if edge:
            self.line([*points, points[0]], edge, width)

    def line(self, points: Iterable[Point], colour: Colour, width: float) -> None:
        """A line through `points`, of this `colour` and `width`."""
        placed = [self.place(point) for point in points]
        self.shapes.append(Stroke(placed, colour, width * self.scale))

    def ring(self, at: Point, radius: float, colour: Colour, width: float) -> None:
        """A hollow circle of `radius` `at` a point, as a line of this `colour` and `width`."""
        self.line(arc(at, radius, radius), colour, width)

    def arrow(self, points: Sequence[Point], colour: Colour, width: float) -> None:
        """A line through `points`, of this `colour` and `width`, with a head at the last."""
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
        """A `text` `at` a point, in letters of this `size` and `colour`.

        `align` says whether the point is its centre or its left end. It shrinks to fit `max_width`.
        """
        size, max_width = size * self.scale, max_width * self.scale
        self.shapes.append(Label(str(text), self.place(at), size, colour, align, max_width))
