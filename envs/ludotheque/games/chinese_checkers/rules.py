"""The three stars, the rules and the heuristic of Chinese Checkers.

The stars are computed from cube coordinates, and their holes are numbered in reading order.

A star's size is the number of rows in one of its points: 2, 3 or 4. Tables are indexed by size
first, and padded to the largest star.

A move is two actions, each a hole in the mover's view: pick a peg that can move, then place it.
The action after the last hole is the pass. In any view, home is the first holes and the goal the
last ones.
"""

import math
from collections import Counter
from collections.abc import MutableSequence
from typing import Annotated

import numpy as np

from ludotheque.core.chance import draw, scramble
from ludotheque.core.flow import NO_ACTION, award, clear_legal, next_legal, truncate, win
from ludotheque.core.rules import NO_CLOCK
from ludotheque.jit.bits import bytes_equal, lowest_bit, wrapped, write_counter
from ludotheque.jit.compiler import Bytes, rule, view_rule
from ludotheque.jit.fields import NOBODY, ByteRow, Fields, IndexRow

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
EMPTY, WALL = -1, -2
_LONGEST_SEARCH = 40  # holes; see CHAIN_BIT


def places(size: int) -> list[Place]:
    """Return each hole's cube coordinates. The star is two large triangles that overlap."""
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
    for _hole, _coordinates in enumerate(_places):
        for _direction, _offset in enumerate(_OFFSETS):
            _next = (
                _coordinates[0] + _offset[0],
                _coordinates[1] + _offset[1],
                _coordinates[2] + _offset[2],
            )
            NEIGHBOUR[_size, _hole, _direction] = _hole_at.get(_next, EDGE)
        DISTANCE[_size, _hole] = max(
            abs(a - b) for a, b in zip(_coordinates, _places[-1], strict=True)
        )
        for _point in range(POINTS):
            FROM_VIEW[_size, _point, _hole] = _hole_at[_coordinates]
            TO_VIEW[_size, _point, _hole_at[_coordinates]] = _hole
            _coordinates = _turned_clockwise(_coordinates)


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


class Star(Fields):
    owner: Annotated[ByteRow, 128]  # for each hole, and WALL at EDGE
    pegs: Annotated[IndexRow, 64]  # the hole of each peg, MOST_PEGS to a player
    points: Annotated[IndexRow, 8]  # where each player starts
    to_visit: Annotated[IndexRow, _LONGEST_SEARCH]  # scratch for a chain of hops
    picked: int  # the hole of the peg in hand, in the middle of a move
    turns: int

    star_size: int
    holes: int
    peg_count: int
    filled_wins: int
    turn_limit: int  # for all players together; 0 for none
    random_first: int
    shaping_weight: float
    shaping_discount: float


@view_rule
def view_of(star: Star, player: int) -> Bytes:
    """For each hole of the board, its number in this player's view."""
    view: Bytes = TO_VIEW[star.star_size, star.points[player]]
    return view


@rule
def from_view(star: Star, player: int, hole: int) -> int:
    return int(FROM_VIEW[star.star_size, star.points[player], hole])


@view_rule
def pegs_of(star: Star, player: int) -> MutableSequence[int]:
    return star.pegs[player * MOST_PEGS : player * MOST_PEGS + star.peg_count]


@rule
def _with_action(low: int, high: int, action: int, is_allowed: bool) -> tuple[int, int]:
    """Add an action to the two words of `legal`, which stay in registers until complete."""
    bit = wrapped(is_allowed << (wrapped(action) & 63))
    return low | (bit if action < 64 else 0), high | (0 if action < 64 else bit)


@rule
def _set_legal(star: Star, low: int, high: int) -> None:
    clear_legal(star)
    star.legal[0], star.legal[1] = low, high


@rule
def allow_picks(star: Star) -> None:
    """Allow each peg that can move. With a landing empty, it can hop there or step towards it."""
    in_reach, view = IN_REACH[star.star_size], view_of(star, star.player)
    empty_low, empty_high = bytes_equal(star.owner, 0, EMPTY), bytes_equal(star.owner, 64, EMPTY)
    low = high = 0
    for peg in range(MOST_PEGS):  # a constant length, so that the loop is unrolled
        hole = star.pegs[star.player * MOST_PEGS + peg & 63]
        can_move = in_reach[hole, 0] & empty_low | in_reach[hole, 1] & empty_high != 0
        low, high = _with_action(low, high, view[hole], can_move & (peg < star.peg_count))
    low, high = _with_action(low, high, star.holes, not low | high)
    _set_legal(star, low, high)


@rule
def allow_places(star: Star, origin: int) -> None:
    """Allow the holes that the picked peg reaches. It stays put, so no chain can end on it."""
    neighbours, landings = NEIGHBOUR[star.star_size], LANDING[star.star_size]
    chain_bits, view = CHAIN_BIT[star.star_size], view_of(star, star.player)
    low = high = reached = waiting = 0
    hole = origin & 127  # masks spare Numba its tests for negative indices
    for direction in range(POINTS):
        step = neighbours[hole, direction]
        low, high = _with_action(low, high, view[step], star.owner[step] == EMPTY)
    while True:
        for direction in range(POINTS):
            over, landing = neighbours[hole, direction], landings[hole, direction]
            can_hop = (star.owner[over] >= 0) & (star.owner[landing] == EMPTY)
            new = chain_bits[landing] & ~reached & -wrapped(can_hop)
            star.to_visit[waiting & 63] = landing
            reached, waiting = reached | new, waiting + (new != 0)
        if not waiting:
            break
        waiting -= 1
        hole = star.to_visit[waiting & 63] & 127
        low, high = _with_action(low, high, view[hole], True)
    _set_legal(star, low, high)
    for entry in range(_LONGEST_SEARCH):  # equal games must have equal records
        star.to_visit[entry] = 0


@rule
def _has_won(star: Star, player: int) -> bool:
    own = 0
    for goal in range(star.holes - 1, star.holes - 1 - star.peg_count, -1):
        owner = star.owner[from_view(star, player, goal)]
        if owner == EMPTY or (owner != player and not star.filled_wins):
            return False
        own += owner == player
    return own > 0


@rule
def _after(star: Star, player: int) -> int:
    return player + 1 if player + 1 < star.players else 0


@rule
def _winner(star: Star, mover: int) -> int:
    """Return who has won. A move can fill another's goal too, and then the mover comes first."""
    player = mover
    for _ in range(star.players):
        if _has_won(star, player):
            return player
        player = _after(star, player)
    return NOBODY


@rule
def distance_left(star: Star, player: int) -> int:
    """How many steps further from the far tip a player's pegs are than in a full goal."""
    distances, view, total = DISTANCE[star.star_size], view_of(star, player), 0
    for peg, hole in enumerate(pegs_of(star, player)):
        total += distances[view[hole]] - distances[star.holes - 1 - peg]
    return total


@rule
def _place(star: Star, landing: int) -> None:
    first = star.player * MOST_PEGS
    # Pegs that a small star does not use come after the others.
    moved = first + lowest_bit(bytes_equal(star.pegs, 0, star.picked) >> first)
    star.pegs[moved] = landing
    star.owner[star.picked] = EMPTY
    star.owner[landing] = star.player
    star.picked = star.mid_move = 0


@rule
def _begin_turn(star: Star, last_mover: int) -> None:
    winner = _winner(star, last_mover)
    if winner != NOBODY:
        win(star, winner)
    elif 0 < star.turn_limit <= star.turns:
        truncate(star)
    else:
        allow_picks(star)


def apply(star: Star, action: int) -> None:
    mover = star.player
    distance_before = distance_left(star, mover) if star.shaping_weight else 0
    if action != star.holes and not star.mid_move:
        star.picked, star.mid_move = from_view(star, mover, action), 1
        allow_places(star, star.picked)
    else:
        if star.mid_move:
            _place(star, from_view(star, mover, action))
        star.turns += 1
        star.player = _after(star, mover)
        _begin_turn(star, mover)
    if star.shaping_weight:
        progress = distance_before - star.shaping_discount * distance_left(star, mover)
        award(star, mover, star.shaping_weight * progress)


def deal(star: Star) -> None:
    if star.random_first:
        star.player = draw(star, star.players)


def begin(star: Star) -> None:
    if star.mid_move:
        allow_places(star, star.picked)
    else:
        _begin_turn(star, (star.player + star.players - 1) % star.players)


def observe(star: Star, player: int, out: Bytes) -> None:
    for entry in range(len(out)):
        out[entry] = 0
    view, at, owner = view_of(star, player), 0, player
    for _ in range(star.players):
        plane = out[at:]
        for hole in pegs_of(star, owner):
            plane[view[hole]] = 1
        at, owner = at + star.holes, _after(star, owner)
    if star.players > 2:  # hops ignore colour, which is slow to learn from many planes
        for owner in range(star.players):
            for hole in pegs_of(star, owner):
                out[at + wrapped(view[hole])] = 1
        at += star.holes
    out[at + wrapped(view[star.picked])] = star.mid_move
    at = write_counter(out, at + star.holes, star.turns)
    out[at] = star.mid_move
    seats_ahead = star.player - player
    out[at + 1 + seats_ahead + star.players * (seats_ahead < 0)] = 1


def position_hash(star: Star) -> int:
    """Hash the pegs in any order, since their order in the state depends on the moves made."""
    total = scramble(~((star.picked * 2 + star.mid_move) * POINTS + star.player))
    for player in range(star.players):
        for hole in pegs_of(star, player):
            total ^= scramble(1 + hole * POINTS + player)
    return total


def moves_left(star: Star) -> int:
    return star.turn_limit - star.turns if star.turn_limit else NO_CLOCK


# What it costs to have a peg on each hole of the view. Far pegs and those at the sides cost more.
_COST = DISTANCE + 0.03 * DISTANCE.astype(np.float64) ** 2
for _size in SIZE_FOR_PEGS.values():
    for _hole, (_right, _, _left) in enumerate(places(_size)):
        _COST[_size, _hole] += 0.03 * abs(_right - _left)


@rule
def _gain(star: Star, origin: int, landing: int) -> float:
    return float(_COST[star.star_size, origin] - _COST[star.star_size, landing])


def prefer(star: Star, action: int) -> float:
    if action == star.holes:
        return 0.0
    if star.mid_move:
        return _gain(star, view_of(star, star.player)[star.picked], action)
    picks = star.legal[0], star.legal[1]
    allow_places(star, from_view(star, star.player, action))
    best = -math.inf
    landing = next_legal(star, NO_ACTION)
    while landing != NO_ACTION:
        best = max(best, _gain(star, action, landing))
        landing = next_legal(star, landing)
    star.legal[0], star.legal[1] = picks
    return best


@rule
def _cost(star: Star, player: int) -> float:
    total = 0.0
    costs, view = _COST[star.star_size], view_of(star, player)
    for hole in pegs_of(star, player):
        total += costs[view[hole]]
    return total


def evaluate(star: Star, player: int) -> float:
    """The lead over the average of the others. It never flattens out, so a leader still hurries."""
    others = 0.0
    for other in range(star.players):
        others += _cost(star, other) if other != player else 0.0
    lead = others / (star.players - 1) - _cost(star, player)
    return 0.9 * math.tanh(lead / (4.0 * star.peg_count * star.star_size))
