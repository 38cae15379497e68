"""The rules and the heuristic of Cat and Mouse, on bitboards seen from the side to move."""

from ludotheque.core.chance import draw
from ludotheque.core.flow import clear_legal, win
from ludotheque.games.checkerboard import (
    DIRECTIONS,
    SQUARES,
    allow_steps,
    direction_and_square,
    fan,
    opposite,
    step,
    steps,
    turned,
)
from ludotheque.jit.bits import count_bits, lowest_bit, write_bits
from ludotheque.jit.compiler import Bytes, rule
from ludotheque.jit.fields import Fields

MOUSE, CATS = 0, 1
CAT_COUNT = 4


class Chase(Fields):
    mine: int
    theirs: int
    random_start: int


@rule
def mouse_and_cats(chase: Chase) -> tuple[int, int]:
    """Both sides as the cats see the board, which is how its squares are numbered."""
    if chase.player == CATS:
        return chase.theirs, chase.mine
    return turned(chase.mine), turned(chase.theirs)


@rule
def row_of(squares: int) -> int:
    """The lowest row that holds one of these squares."""
    return lowest_bit(squares) >> 2


@rule
def _has_escaped(chase: Chase) -> bool:
    mouse, cats = mouse_and_cats(chase)
    return row_of(mouse) <= row_of(cats)


@rule
def begin(chase: Chase) -> None:
    clear_legal(chase)
    empty = ~(chase.mine | chase.theirs)
    allow_steps(chase, steps(fan(chase.mine, chase.mine * (chase.player == MOUSE))) & empty)
    if _has_escaped(chase):
        win(chase, MOUSE)
    elif not chase.legal[0] | chase.legal[1]:
        win(chase, 1 - chase.player)


@rule
def trace(action: int) -> tuple[int, int]:
    """The square that a step leaves and the one that it lands on."""
    direction, landing = direction_and_square(action)
    return step(landing, opposite(direction)), landing


@rule
def apply(chase: Chase, action: int) -> None:
    piece, landing = trace(action)
    chase.mine, chase.theirs = turned(chase.theirs), turned(chase.mine ^ piece ^ landing)
    chase.player = 1 - chase.player
    begin(chase)


def deal(chase: Chase) -> None:
    if chase.random_start:
        chase.mine = 1 << draw(chase, 4)


def observe(chase: Chase, player: int, out: Bytes) -> None:
    mine, theirs = chase.mine, chase.theirs
    if player != chase.player:
        mine, theirs = turned(theirs), turned(mine)
    at = write_bits(out, 0, mine, SQUARES)
    at = write_bits(out, at, theirs, SQUARES)
    out[at] = player == CATS
    out[at + 1] = player == chase.player


@rule
def _territory(mouse: int, cats: int) -> int:
    """The squares that the mouse could reach if the cats stood still."""
    reached, before = mouse, 0
    while reached != before:
        before = reached
        for direction in range(DIRECTIONS):
            reached |= step(before, direction) & ~cats
    return reached


@rule
def _mouse_prospects(mouse: int, cats: int) -> float:
    territory = _territory(mouse, cats)
    rearmost, foremost = row_of(cats), 7 - row_of(turned(cats))
    open_way = row_of(territory) <= rearmost
    return (
        0.5 * open_way
        + 0.1 * count_bits(territory) / SQUARES
        + 0.05 * (foremost - rearmost)
        - 0.04 * (row_of(mouse) - rearmost)
        - 0.2
    )


def prefer(chase: Chase, action: int) -> float:
    piece, landing = trace(action)
    mouse, cats = mouse_and_cats(chase)
    if chase.player == CATS:
        return -_mouse_prospects(mouse, cats ^ piece ^ landing)
    return _mouse_prospects(turned(landing), cats)


def evaluate(chase: Chase, player: int) -> float:
    mouse, cats = mouse_and_cats(chase)
    prospects = _mouse_prospects(mouse, cats)
    return prospects if player == MOUSE else -prospects
