"""An agent's weights on a board: an arrow for a move, and shading for a choice of one place."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ludotheque.render.palette import WEIGHT, WHITE
from ludotheque.render.scene import Colour, Pen, Point, Scene, Shape, Spot, rounded_box

_FAINTEST = 0.02  # a smaller share is not drawn
_MOST_DRAWN = 8


def percent(share: float) -> str:
    """Write a share as badges and lists show it, so that the two are rounded alike."""
    return f"{share:.0%}"


def _unit(spot: Spot) -> float:
    """The size of the marks on a spot, kept legible on a board of small holes."""
    return min(max(min(spot.width, spot.height), 44), 66)


def _short_of(tail: Point, tip: Point, distance: float) -> list[Point]:
    share = distance / (math.dist(tail, tip) or 1)
    return [(tip[0] + (tail[0] - tip[0]) * share, tip[1] + (tail[1] - tip[1]) * share)]


def _arrow(pen: Pen, spots: Sequence[Spot], share: float, colour: Colour) -> None:
    points = [spot.centre for spot in spots]
    width = _unit(spots[-1]) * (0.06 + 0.11 * math.sqrt(share))
    width = min(width, math.dist(*points[-2:]) / 3.6)  # or the head outgrows a short step
    pen.line(points[:-1] + _short_of(points[-2], points[-1], 2.4 * width), (*WHITE, 200), width + 3)
    pen.arrow(points, (*colour, round(190 + 65 * share)), width)


def _mark(pen: Pen, spots: Sequence[Spot], share: float, colour: Colour) -> None:
    if len(spots) > 1:
        _arrow(pen, spots, share, colour)
        return
    outline = rounded_box(*spots[0])
    pen.polygon(outline, (*colour, round(15 + 55 * share)), WHITE, 4 + 3 * share)
    pen.line(outline, colour, 1.5 + 3 * share)


def _badge(pen: Pen, spots: Sequence[Spot], share: float) -> None:
    x, y = spots[-1].centre
    if len(spots) > 1:
        # It lies on the shaft, since several arrows may end on one spot, and near the head, since
        # several may leave along one line. A short arrow has room only past its tip.
        tail, unit = spots[-2].centre, _unit(spots[-1])
        length = math.dist(tail, (x, y))
        back = min(0.56 * length, 0.8 * unit) if length > unit else -0.25 * length
        ((x, y),) = _short_of(tail, (x, y), back)
    else:
        y -= spots[0].height / 2
    badge = pen.at((x, y), _unit(spots[-1]))
    badge.polygon(rounded_box((0, 0), 0.6, 0.3, 0.1), WEIGHT, WHITE, 0.025)
    badge.label(percent(share), (0, 0), 0.2, WHITE, max_width=0.42)


def _length(spots: Sequence[Spot]) -> float:
    return math.dist(spots[0].centre, spots[-1].centre)


def _spots(scene: Scene, route: Sequence[str]) -> list[Spot]:
    """The list is empty for a move that has no place on the board, such as a pass."""
    if not all(name in scene.spots for name in route):
        return []
    spots = [scene.spots[name] for name in route]
    return spots[:1] if len(set(spots)) == 1 else spots


def weight_shapes(
    scene: Scene, shares: Iterable[tuple[Sequence[str], float]], marked: Iterable[str] = ()
) -> list[Shape]:
    """What to paint over a `scene` for routes with their `shares`, which badges give in percent.

    The moves that are `marked` already have an arrow, and get only their badge.
    """
    totals: dict[tuple[Spot, ...], float] = defaultdict(float)
    for route, share in shares:
        if spots := _spots(scene, route):
            totals[tuple(spots)] += share
    heaviest = sorted(totals.items(), key=lambda each: each[1])[-_MOST_DRAWN:]
    drawn = [(places, total) for places, total in heaviest if total >= _FAINTEST]
    pen = Pen()
    skipped = {tuple(_spots(scene, scene.passed(move))) for move in marked}
    # A long arrow comes first, or it would cover a shorter one on the same line.
    for places, total in sorted(drawn, key=lambda each: -_length(each[0])):
        if places not in skipped:
            _mark(pen, places, min(total, 1), WEIGHT)
    for places, total in drawn:
        _badge(pen, places, total)
    return pen.shapes


def move_shapes(scene: Scene, move: str, colour: Colour, is_thin: bool = False) -> list[Shape]:
    """Return an arrow for one move, and a frame round its last spot, to paint over a scene.

    A thin arrow, painted over an ordinary one on the same line, leaves both in sight.
    """
    pen = Pen()
    if spots := _spots(scene, scene.passed(move)):
        centre, width, height, corner = spots[-1]
        margin = (5 if len(spots) == 1 else -2) - 4 * is_thin
        sizes = width + 2 * margin, height + 2 * margin, max(corner + margin, 0)
        pen.line(rounded_box(centre, *sizes), colour, 4)
        if len(spots) > 1:
            _arrow(pen, spots, 0.04 if is_thin else 0.9, colour)
    return pen.shapes
