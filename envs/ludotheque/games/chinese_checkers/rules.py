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
    CHAIN_BIT,
    DISTANCE,
    FROM_VIEW,
    IN_REACH,
    LANDING,
    MOST_PEGS,
    NEIGHBOUR,
    POINTS,
    TO_VIEW,
)
from ludotheque.jit.bits import bytes_equal, lowest_bit, wrapped, write_counter
from ludotheque.jit.compiler import Bytes, rule, view_rule
from ludotheque.jit.fields import NOBODY, ByteRow, Fields, IndexRow

EMPTY, WALL = -1, -2
_LONGEST_SEARCH = 40  # holes; see CHAIN_BIT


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
    """The two words of `legal`, which stay in registers until they are complete."""
    bit = wrapped(is_allowed << (wrapped(action) & 63))
    return low | (bit if action < 64 else 0), high | (0 if action < 64 else bit)


@rule
def _set_legal(star: Star, low: int, high: int) -> None:
    clear_legal(star)
    star.legal[0], star.legal[1] = low, high


@rule
def allow_picks(star: Star) -> None:
    """If a landing is empty, a peg can either hop to it or step towards it."""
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
    """The peg stays in its hole meanwhile, so that no chain ends where it began."""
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
    """Combined over the pegs, since their order in the record depends on the moves made."""
    total = scramble(~((star.picked * 2 + star.mid_move) * POINTS + star.player))
    for player in range(star.players):
        for hole in pegs_of(star, player):
            total ^= scramble(1 + hole * POINTS + player)
    return total


def moves_left(star: Star) -> int:
    return star.turn_limit - star.turns if star.turn_limit else NO_CLOCK
