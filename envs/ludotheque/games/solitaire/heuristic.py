"""Common sense at Solitaire: clear the edges and keep the pegs together."""

import numpy as np

from ludotheque.games.solitaire.geometry import CENTRE, HOLES, JUMPS, PLACES
from ludotheque.games.solitaire.rules import Cross
from ludotheque.jit.bits import count_bits, lowest_bit, without_lowest
from ludotheque.jit.compiler import rule

_PLACES = np.array(PLACES)


@rule
def scatter(pegs: int) -> float:
    """The sum of the pegs' squared distances from their own middle."""
    rows = columns = squares = 0
    count = count_bits(pegs)
    while pegs:
        row, column = _PLACES[lowest_bit(pegs), 0], _PLACES[lowest_bit(pegs), 1]
        rows, columns, squares = rows + row, columns + column, squares + row**2 + column**2
        pegs = without_lowest(pegs)
    return squares - (rows**2 + columns**2) / count


@rule
def pegs_after(pegs: int, action: int) -> int:
    for role in range(3):
        pegs ^= 1 << JUMPS[action, role]
    return pegs


def prefer(cross: Cross, action: int) -> float:
    pegs = pegs_after(cross.pegs, action)
    return (pegs == 1 << CENTRE) - scatter(pegs)


def evaluate(cross: Cross, player: int) -> float:
    """Below a win, and better the fewer pegs are left."""
    return 1.0 / count_bits(cross.pegs) - 1.0 / HOLES
