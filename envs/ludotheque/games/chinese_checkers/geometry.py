"""The three stars, computed from cube coordinates. Holes are numbered in reading order.

A star's size is the number of rows in one of its points: 2, 3 or 4. Tables are indexed by size
first, and padded to the largest star.
"""

from collections import Counter

import numpy as np

SIZE_FOR_PEGS = {3: 2, 6: 3, 10: 4}
POINTS = 6
MOST_PEGS = 10
MOST_HOLES = 121
EDGE = MOST_HOLES  # stands for every place off the board
STARTING_POINTS = {
    2: (0, 3),
    3: (0, 2, 4),
    4: (0, 1, 3, 4),
    5: (0, 1, 2, 3, 4),
    6: (0, 1, 2, 3, 4, 5),
}

Place = tuple[int, int, int]  # they sum to zero; the second grows downwards, the first to the right
_OFFSETS = ((1, 0, -1), (0, 1, -1), (-1, 1, 0), (-1, 0, 1), (0, -1, 1), (1, -1, 0))


def places(size: int) -> list[Place]:
    """The star is two large triangles, one on top of the other."""
    span = range(-2 * size, 2 * size + 1)
    grid = [(across, down, -across - down) for down in span for across in span]
    return [place for place in grid if max(place) <= size or min(place) >= -size]


def holes_around(star: list[Place], centre: Place, reach: int) -> list[int]:
    """The hole, or EDGE, at each place within so many steps, in reading order."""
    hole_at, span = {place[:2]: hole for hole, place in enumerate(star)}, range(-reach, reach + 1)
    return [
        hole_at.get((centre[0] + across, centre[1] + down), EDGE)
        for down in span
        for across in span
        if abs(across + down) <= reach
    ]


def _turned_clockwise(place: Place) -> Place:
    return -place[1], -place[2], -place[0]


_SIZES = max(SIZE_FOR_PEGS.values()) + 1
NEIGHBOUR = np.full((_SIZES, MOST_HOLES + 1, len(_OFFSETS)), EDGE, np.uint8)
# [size, point, hole]: between the board and the view of someone whose own point is on top.
FROM_VIEW = np.zeros((_SIZES, POINTS, MOST_HOLES + 1), np.uint8)
TO_VIEW = np.zeros_like(FROM_VIEW)
# [size, hole in the view]: steps to the far tip.
DISTANCE = np.zeros((_SIZES, MOST_HOLES), np.int8)

for _size in SIZE_FOR_PEGS.values():
    _places = places(_size)
    _hole_at = {place: hole for hole, place in enumerate(_places)}
    for _hole, _place in enumerate(_places):
        for _direction, _offset in enumerate(_OFFSETS):
            _next = (_place[0] + _offset[0], _place[1] + _offset[1], _place[2] + _offset[2])
            NEIGHBOUR[_size, _hole, _direction] = _hole_at.get(_next, EDGE)
        DISTANCE[_size, _hole] = max(abs(a - b) for a, b in zip(_place, _places[-1], strict=True))
        for _point in range(POINTS):
            FROM_VIEW[_size, _point, _hole] = _hole_at[_place]
            TO_VIEW[_size, _point, _hole_at[_place]] = _hole
            _place = _turned_clockwise(_place)


def _tables_of_hops(size: int) -> None:
    star, counts = places(size), Counter[tuple[int, int]]()
    for hole, (across, down, _) in enumerate(star):
        CHAIN_BIT[size, hole] = 1 << counts[across % 2, down % 2]
        counts[across % 2, down % 2] += 1
        LANDING[size, hole] = NEIGHBOUR[size, NEIGHBOUR[size, hole], np.arange(len(_OFFSETS))]
        for other in {*NEIGHBOUR[size, hole].tolist(), *LANDING[size, hole].tolist()} - {EDGE}:
            IN_REACH.view(np.uint64)[size, hole, other // 64] |= np.uint64(1 << other % 64)


LANDING = np.full_like(NEIGHBOUR, EDGE)  # [size, hole, direction]: the hole beyond the neighbour
IN_REACH = np.zeros((_SIZES, MOST_HOLES, 2), np.int64)  # a bit for each neighbour and landing
# Hops keep the parity of both coordinates, so a chain reaches at most 37 of the 121 holes. Each
# hole has its own bit among those of its parity.
CHAIN_BIT = np.zeros((_SIZES, MOST_HOLES + 1), np.int64)
for _size in SIZE_FOR_PEGS.values():
    _tables_of_hops(_size)
