"""Common sense at Dames."""

import math

from ludotheque.games.checkerboard import (
    DIRECTIONS,
    FAR_ROW,
    FORWARD_DIRECTIONS,
    ROW,
    opposite,
    step,
)
from ludotheque.games.dames.rules import FIRST_HUFF, RESIGN, Board, trace
from ludotheque.jit.bits import count_bits, lowest_bit
from ludotheque.jit.compiler import rule

_FAR_HALF = 0xFFFF0000


@rule
def _king_worth(board: Board) -> float:
    return 2.5 if board.flying_kings else 1.5


@rule
def _worth(board: Board, pieces: int) -> float:
    return count_bits(pieces & ~board.kings) + _king_worth(board) * count_bits(pieces & board.kings)


@rule
def _exposed(board: Board, mine: int, theirs: int) -> int:
    """My pieces that stand next to an enemy who could jump them."""
    exposed = 0
    for direction in range(DIRECTIONS):
        attackers = theirs & board.kings if direction < FORWARD_DIRECTIONS else theirs
        exposed |= step(attackers, direction) & step(~(mine | theirs), opposite(direction))
    return exposed & mine


def prefer(board: Board, action: int) -> float:
    """Huff, capture, crown, leave nothing to be taken, and keep the home row."""
    if action == RESIGN:
        return -100.0
    if action >= FIRST_HUFF:
        return 100.0 + _worth(board, 1 << (action - FIRST_HUFF))
    piece, victim, landing = trace(board, action)
    exposed = _exposed(board, board.mine ^ piece ^ landing, board.theirs & ~victim & ~board.taken)
    score = 10.0 * _worth(board, victim) - 2.0 * count_bits(exposed)
    if not piece & board.kings:
        score += 1.5 if landing & FAR_ROW else 0.02 * (lowest_bit(landing) // 4)
        score -= 0.5 if piece & ROW else 0.0
    return score


def evaluate(board: Board, player: int) -> float:
    """Material, and a little for advanced men. A lead counts more as the board clears."""
    theirs = board.theirs & ~board.taken
    men = ~board.kings
    advanced = count_bits(board.mine & men & _FAR_HALF) - count_bits(theirs & men & ~_FAR_HALF)
    lead = _worth(board, board.mine) - _worth(board, theirs) + 0.1 * advanced
    if board.huffable:
        lead += 1.0
    value = math.tanh(4.0 * lead / (count_bits(board.mine | theirs) + 8))
    return value if player == board.player else -value


def urgency(board: Board, action: int) -> int:
    """Huffs, then captures."""
    if action >= FIRST_HUFF:
        return 2 * (action != RESIGN)
    if not board.capturers:
        return 0
    return int(not board.huffing or trace(board, action)[1] != 0)
