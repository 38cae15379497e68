"""Chinese Checkers as a picture. Each player has an emblem as well as a colour."""

import math
from functools import cache

from ludotheque.games.chinese_checkers.rules import (
    EMPTY,
    FROM_VIEW,
    NEIGHBOUR,
    POINTS,
    Star,
    places,
)
from ludotheque.render import pieces
from ludotheque.render.palette import (
    CREAM,
    DARK_WOOD,
    FELT,
    INK,
    LIGHT_WOOD,
    PLAYERS,
    SHADOW,
    TRAIL,
    WHITE,
    WOOD,
)
from ludotheque.render.scene import (
    BOARD_SIZE,
    LastMove,
    Pen,
    Point,
    Scene,
    Spot,
    arc,
    mix,
    reuse,
    rounded_box,
    squares_in,
)

_MIDDLE = BOARD_SIZE / 2, BOARD_SIZE / 2
_ROW_HEIGHT = math.sqrt(3) / 2
_EMBLEMS = (
    arc((0, 0), 0.3, 0.3),
    arc((0, 0.04), 0.46, 0.46, -90, 270, 3),
    arc((0, 0), 0.42, 0.42, 45, 405, 4),
    [(0, -0.5), (0.32, 0), (0, 0.5), (-0.32, 0)],
    [arc((0, 0), reach, reach, -90, 270, 10)[at] for at, reach in enumerate((0.52, 0.22) * 5)],
    rounded_box((0, 0), 0.9, 0.28, 0.05),
)


def _step(star_size: int) -> float:
    """The distance between neighbouring holes."""
    return 262 / (2 * star_size * _ROW_HEIGHT + 0.7)


@cache
def _centres(star_size: int) -> list[Point]:
    step = _step(star_size)
    return [
        (_MIDDLE[0] + (right - left) / 2 * step, _MIDDLE[1] + down * _ROW_HEIGHT * step)
        for right, down, left in places(star_size)
    ]


@cache
def _spots(star_size: int) -> dict[str, Spot]:
    size = 0.9 * _step(star_size)
    return {
        str(hole): Spot(at, size, size, size / 2) for hole, at in enumerate(_centres(star_size))
    }


def _board(pen: Pen, star_size: int, peg_count: int, points: tuple[int, ...]) -> None:
    """The empty star, for players who start on these `points`."""
    centres, step = _centres(star_size), _step(star_size)
    pen.polygon(rounded_box(_MIDDLE, BOARD_SIZE, BOARD_SIZE, 0), FELT)
    pen.disc((_MIDDLE[0] + 3, _MIDDLE[1] + 5), 272, SHADOW)
    pen.disc(_MIDDLE, 271, WOOD, DARK_WOOD, 3)
    corners = [
        [centres[turned[hole]] for hole in (0, peg_count - star_size, peg_count - 1)]
        for turned in FROM_VIEW[star_size]
    ]
    tips = [corner[0] for corner in corners]
    for colour, width in ((DARK_WOOD, 1.2 * step + 4), (LIGHT_WOOD, 1.2 * step)):
        for triangle in (tips[::2], tips[1::2]):
            pen.polygon(triangle, colour, colour, width)
    # A point has the colour of the player who starts there, or else of the one who heads for it.
    owners = {(point + POINTS // 2) % POINTS: seat for seat, point in enumerate(points)}
    owners |= {point: seat for seat, point in enumerate(points)}
    for point, seat in owners.items():
        tint = mix(LIGHT_WOOD, PLAYERS[seat].colour, 0.5)
        pen.polygon(corners[point], tint, tint, 0.96 * step)
    for hole, centre in enumerate(centres):
        pieces.hole(pen.at(centre, 0.29 * step), LIGHT_WOOD)
        pen.label(hole, centre, 0.3 * step, CREAM, max_width=0.46 * step)


def _path(star: Star, origin: int, target: int) -> list[int]:
    """A shortest way for a move, whose text names only its ends."""
    neighbours, owner = NEIGHBOUR[star.star_size].tolist(), list(star.owner)
    paths = {origin: [origin]}
    waiting = [origin] if target not in neighbours[origin] else []
    for hole in waiting:
        for direction, over in enumerate(neighbours[hole]):
            landing = neighbours[over][direction]
            if owner[over] >= 0 and owner[landing] == EMPTY and landing not in paths:
                paths[landing] = [*paths[hole], landing]
                waiting.append(landing)
    return paths.get(target, [origin, target])


def _peg(pen: Pen, owner: int, hole: int) -> None:
    colour = PLAYERS[owner].colour
    ink = INK if colour[1] > 150 else WHITE
    pieces.peg(pen, colour)
    pen.at((0, -0.42), 0.75).polygon(_EMBLEMS[owner], ink)
    pen.label(hole, (0, 0.3), 0.74, ink, max_width=1.2)


def draw(star: Star, last: LastMove[Star] | None) -> Scene:
    """The `star`, with the path of the move `last`."""
    pen, centres, step = Pen(), _centres(star.star_size), _step(star.star_size)
    reuse(pen, _board, star.star_size, star.peg_count, tuple(star.points[: star.players]))
    if last and "-" in last.text:
        path = _path(last.before, *map(int, squares_in(last.text)))
        pen.line([centres[hole] for hole in path], TRAIL, 0.11 * step)
        for hole in path:
            pen.disc(centres[hole], 0.2 * step, TRAIL)
        pen.disc(centres[path[-1]], 0.49 * step, WHITE, TRAIL, 0.08 * step)
    if star.mid_move:
        pen.disc(centres[star.picked], 0.5 * step, WHITE, INK, 0.06 * step)
    for hole, owner in enumerate(star.owner[: star.holes]):
        if owner != EMPTY:
            reuse(pen.at(centres[hole], 0.42 * step), _peg, owner, hole)
    return Scene(
        BOARD_SIZE,
        BOARD_SIZE,
        pen.shapes,
        PLAYERS[: star.players],
        _spots(star.star_size),
        path=lambda move: list(map(str, _path(star, *map(int, squares_in(move))))),
        prompt="Choose a peg, and then the hole where it stops, after however many hops.",
    )
