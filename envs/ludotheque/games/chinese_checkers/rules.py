"""The rules of Chinese Checkers.

A move is two actions, each a hole in the mover's view: pick a peg that can move, then place it.
The action after the last hole is the pass. In any view, home is the first holes and the goal the
last ones.
"""

from collections.abc import MutableSequence
from typing import Annotated

from ludotheque.core.chance import draw, scramble
from ludotheque.core.outcome import award, clear_legal, truncate, win
from ludotheque.core.rules import NO_CLOCK
from ludotheque.games.chinese_checkers.geometry import (
    DISTANCE,
    FROM_VIEW,
    MOST_PEGS,
    NEIGHBOUR,
    POINTS,
    TO_VIEW,
)
from ludotheque.jit.bits import has_bit, wrapped, write_counter
from ludotheque.jit.compiler import Bytes, ByteTable, rule, view_rule
from ludotheque.jit.fields import NOBODY, ByteRow, Fields, IndexRow

EMPTY, WALL = -1, -2
# Hops keep the parity of both coordinates, so a chain reaches at most 37 of the 121 holes.
_LONGEST_SEARCH = 40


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
def _hop(star: Star, neighbours: ByteTable, hole: int, direction: int) -> tuple[int, bool]:
    """Where a hop would land, and whether it can be made."""
    over = neighbours[hole, direction]
    landing = neighbours[over, direction]
    return landing, (star.owner[over] >= 0) & (star.owner[landing] == EMPTY)


@rule
def _can_move(star: Star, neighbours: ByteTable, hole: int) -> bool:
    can_step = False
    for direction in range(POINTS):
        can_step |= star.owner[neighbours[hole, direction]] == EMPTY
    if can_step:
        return True
    for direction in range(POINTS):
        if _hop(star, neighbours, hole, direction)[1]:
            return True
    return False


@rule
def _allow_if(star: Star, action: int, is_allowed: bool) -> None:
    star.legal[action >> 6 & 1] |= wrapped(is_allowed << (wrapped(action) & 63))


@rule
def allow_picks(star: Star) -> None:
    neighbours, view = NEIGHBOUR[star.star_size], view_of(star, star.player)
    clear_legal(star)
    for hole in pegs_of(star, star.player):
        _allow_if(star, view[hole], _can_move(star, neighbours, hole))
    _allow_if(star, star.holes, not star.legal[0] | star.legal[1])


@rule
def allow_places(star: Star, origin: int) -> None:
    """The peg stays in its hole meanwhile, so that no chain ends where it began."""
    neighbours, view = NEIGHBOUR[star.star_size], view_of(star, star.player)
    clear_legal(star)
    star.to_visit[0] = origin
    waiting = 1
    while waiting:
        waiting -= 1
        hole = star.to_visit[waiting]
        for direction in range(POINTS):
            landing, can_hop = _hop(star, neighbours, hole, direction)
            is_new = can_hop & (not has_bit(star.legal, view[landing]))
            _allow_if(star, view[landing], is_new)
            star.to_visit[waiting] = landing
            waiting += is_new
    for direction in range(POINTS):
        landing = neighbours[origin, direction]
        _allow_if(star, view[landing], star.owner[landing] == EMPTY)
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
    """A move can fill another player's goal. The mover comes first if it completes both."""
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
    picked, pegs = star.picked, pegs_of(star, star.player)
    for peg in range(len(pegs)):
        pegs[peg] += (landing - picked) * (pegs[peg] == picked)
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
    """Combined over the pegs, since their order in the record depends on the moves made."""
    total = scramble(~((star.picked * 2 + star.mid_move) * POINTS + star.player))
    for player in range(star.players):
        for hole in pegs_of(star, player):
            total ^= scramble(1 + hole * POINTS + player)
    return total


def moves_left(star: Star) -> int:
    return star.turn_limit - star.turns if star.turn_limit else NO_CLOCK
