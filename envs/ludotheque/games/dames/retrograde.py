"""Dames' two steps of retrograde analysis."""

from ludotheque.core import rules
from ludotheque.core.flow import NO_ACTION, copy_state, next_legal
from ludotheque.games.checkerboard import (
    DIRECTIONS,
    FAR_ROW,
    FORWARD_DIRECTIONS,
    free_line_from,
    step,
    turned,
)
from ludotheque.games.dames.rules import Board, trace
from ludotheque.games.dames.tablebase import best_huff, index_of, pieces_at
from ludotheque.jit.bits import without_lowest
from ludotheque.jit.compiler import rule
from ludotheque.jit.fields import PLAYING
from ludotheque.solving.answers import DRAW, UNKNOWN, WON, for_opponent, one_move_earlier
from ludotheque.solving.retrograde import FIRST_LOOK, Scratch, compile_steps
from ludotheque.solving.table_files import Codes


@rule
def _without_distance(code: int) -> int:
    return DRAW if code == DRAW else WON if code > 0 else -WON


@rule
def _code_of(board: Board, codes: Codes, results: Codes) -> int:
    """Given the finished `results`, distances run only to the next move that is not quiet."""
    index = index_of(board.mine, board.theirs, board.kings)
    if not len(results):
        return max(codes[index], best_huff(board, codes)) if board.huffable else int(codes[index])
    huff = best_huff(board, results)
    if not board.quiet_moves:
        return _without_distance(max(results[index], huff))
    if board.huffable:
        return max(int(codes[index]), one_move_earlier(_without_distance(huff)))
    return int(codes[index])


@rule
def _can_wait(board: Board, action: int, results: Codes) -> bool:
    """Whether `action` leads to a position of this slice, which wakes this one if it is lost."""
    piece, victim, landing = trace(board, action)
    return not victim and ((piece & board.kings) != 0 or not (landing & FAR_ROW or len(results)))


@rule
def _value(scratch: Scratch, index: int, codes: Codes, results: Codes, enough: int) -> int:
    boards = scratch.states  # one for each jump of a capture; `legal` holds what is left to try
    board = boards[0]
    board.mine, board.theirs, board.kings = pieces_at(index)
    if not board.mine | board.theirs:
        return UNKNOWN
    board.status = PLAYING
    rules.begin(board)
    if board.status != PLAYING:
        return WON if board.winner == board.player else -WON
    best, depth = -WON, 0
    while depth >= 0 and best < enough:
        board, after = boards[depth], boards[depth + 1]
        action = next_legal(board, NO_ACTION)
        if action == NO_ACTION:
            depth -= 1
            continue
        board.legal[action >> 6] ^= 1 << (action & 63)
        if enough == FIRST_LOOK and best >= DRAW and _can_wait(board, action, results):
            continue
        copy_state(after, board)
        rules.apply(after, action)
        if after.mid_move:
            depth += 1
        else:
            best = max(best, one_move_earlier(for_opponent(_code_of(after, codes, results))))
    return best


@rule
def _predecessors(scratch: Scratch, index: int) -> int:
    """Take back each quiet move, whether or not a capture forbade it."""
    waiting, moved, kings = pieces_at(index)
    waiting, moved, kings = turned(waiting), turned(moved), turned(kings)
    count, left = 0, moved
    while left:
        piece, left = left & -left, without_lowest(left)
        is_king, origins = (piece & kings) != 0, 0
        for direction in range(0 if is_king else FORWARD_DIRECTIONS, DIRECTIONS):
            if is_king and scratch.states[0].flying_kings:
                origins |= free_line_from(piece, direction, moved | waiting)
            else:
                origins |= step(piece, direction) & ~(moved | waiting)
        while origins:
            change, origins = piece | origins & -origins, without_lowest(origins)
            scratch.numbers[count] = index_of(moved ^ change, waiting, kings ^ change * is_king)
            count += 1
    return count


STEPS = compile_steps(_value, _predecessors)
