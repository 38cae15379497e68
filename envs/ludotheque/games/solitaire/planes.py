"""The cross on a grid. A jump lies on the hole that it leaves, with a channel for its direction."""

from ludotheque.core.planes import PlaneLayout
from ludotheque.games.solitaire.geometry import JUMPS, PLACES

_DIRECTIONS = ((-1, 0), (0, -1), (0, 1), (1, 0))


def _place(origin: int, over: int) -> tuple[int, int]:
    (row, column), (next_row, next_column) = PLACES[origin], PLACES[over]
    return _DIRECTIONS.index((next_row - row, next_column - column)), origin


LAYOUT = PlaneLayout(PLACES, [0], [_place(origin, over) for origin, over, _ in JUMPS.tolist()])
