"""Common sense at Cat and Mouse: the cats keep a closed line, and the mouse looks for a gap."""

from ludotheque.games.cat_and_mouse.rules import CATS, MOUSE, Chase, mouse_and_cats, row_of, trace
from ludotheque.games.checkerboard import DIRECTIONS, SQUARES, step, turned
from ludotheque.jit.bits import count_bits
from ludotheque.jit.compiler import rule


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
