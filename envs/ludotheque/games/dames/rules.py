"""The rules and the heuristic of Dames, on bitboards seen from the side to move.

An action is one step or one hop of a capture, a huff, or resignation. Looking back from a landing
square along the direction finds the piece that moves, so a step needs no starting square.
"""

import math
from typing import Annotated

from ludotheque.core.chance import draw, scramble
from ludotheque.core.flow import clear_legal, end_without_winner, win
from ludotheque.core.rules import NO_CLOCK
from ludotheque.games.checkerboard import (
    BOARD,
    DIRECTIONS,
    FAR_ROW,
    FORWARD_DIRECTIONS,
    ROW,
    SQUARES,
    STEP_ACTIONS,
    all_turned,
    allow_steps,
    direction_and_square,
    fan,
    free_line_from,
    in_any_direction,
    leaps_back,
    line_from,
    next_piece,
    opposite,
    slides,
    step,
    steps,
    steps_back,
    turned,
)
from ludotheque.jit.bits import count_bits, lowest_bit, without_lowest, write_bits, write_counter
from ludotheque.jit.compiler import Bytes, large_rule, rule
from ludotheque.jit.fields import PLAYING, Fields, IntRow
from ludotheque.jit.lanes import Lanes, as_words

FIRST_HUFF = STEP_ACTIONS
RESIGN = FIRST_HUFF + SQUARES
_HUFF_WORD = FIRST_HUFF // 64
PLANES = 7
_FAR_HALF = 0xFFFF0000


class Board(Fields):
    legal: Annotated[IntRow, 3]
    mine: int
    theirs: int
    kings: int
    jumper: int  # my piece in the middle of a capture
    taken: int  # their pieces that it has jumped, where those stay until the move ends
    huffable: int
    capturers: int  # my pieces that have a capture
    quiet_moves: int

    flying_kings: int
    victims_stay: int
    kings_capture_first: int
    huffing: int
    allow_resign: int
    draw_after: int  # 0 for never
    random_first: int


@rule
def empty_squares(board: Board) -> int:
    return BOARD & ~(board.mine | board.theirs)


@rule
def _flying_landings(board: Board, king: int, victim: int, direction: int) -> int:
    """Any free square beyond the victim, but one from which the king can go on if there is one."""
    landings = free_line_from(victim, direction, board.mine | board.theirs)
    empty = empty_squares(board) | (king if board.victims_stay else king | victim)
    others = board.theirs & ~board.taken & ~victim
    onward = in_any_direction(slides(steps(fan(empty, empty)) & others, empty))
    return landings & onward or landings


@large_rule
def _allow_flying_captures(board: Board, forward: int, backward: int) -> int:
    """Allow the captures of flying kings. The victims' two words are laid out like `legal`."""
    capturers = 0
    while forward | backward:
        word = 0 if forward else 1
        direction, victim = direction_and_square(64 * word + lowest_bit(forward or backward))
        forward, backward = without_lowest(forward), without_lowest(backward) if word else backward
        king = next_piece(victim, opposite(direction), board.mine | board.theirs)
        landings = _flying_landings(board, king, victim, direction)
        board.legal[word] |= landings << (SQUARES * (direction & 1))
        capturers |= king
    return capturers


@rule
def _allow_captures(board: Board, pieces: int) -> int:
    """Make the captures of these pieces legal, and return the pieces that have one."""
    empty, victims = empty_squares(board), board.theirs & ~board.taken
    capturers = 0
    if board.flying_kings:
        flyers = fan(pieces, pieces) & board.kings
        in_sight = steps(flyers | slides(flyers, empty))
        forward, backward = as_words(in_sight & victims & steps_back(fan(empty, empty)))
        if forward | backward:
            capturers = _allow_flying_captures(board, forward, backward)
            if board.kings_capture_first:
                return capturers
        pieces &= ~board.kings
    landings = steps(steps(fan(pieces, pieces & board.kings)) & victims) & empty
    allow_steps(board, landings)
    return capturers | in_any_direction(leaps_back(landings))


@rule
def _quiet_moves(board: Board) -> Lanes:
    empty, kings = empty_squares(board), board.mine & board.kings
    landings = steps(fan(board.mine, kings)) & empty
    return landings | slides(fan(kings, kings), empty) if board.flying_kings else landings


@rule
def _begin_move(board: Board) -> None:
    clear_legal(board)
    board.capturers = _allow_captures(board, board.mine)
    bound_to_capture = (board.capturers != 0) & (board.huffing == 0)
    allow_steps(board, _quiet_moves(board) & (0 if bound_to_capture else BOARD))
    if not board.mine:
        win(board, 1 - board.player)
    elif not board.theirs:
        win(board, board.player)
    elif not board.legal[0] | board.legal[1] | board.huffable:
        win(board, 1 - board.player)
    else:
        board.legal[_HUFF_WORD] = board.huffable | board.allow_resign << SQUARES
    if board.status == PLAYING and 0 < board.draw_after <= board.quiet_moves:
        end_without_winner(board)


@rule
def _can_go_on(board: Board, piece: int) -> bool:
    clear_legal(board)
    board.capturers = _allow_captures(board, piece)
    return board.capturers != 0


@rule
def _turn_the_board(board: Board) -> None:
    board.mine, board.theirs, board.kings, board.huffable = all_turned(
        board.theirs, board.mine, board.kings, board.huffable
    )
    board.player = 1 - board.player


@rule
def _remove(board: Board, pieces: int) -> None:
    board.theirs &= ~pieces
    board.kings &= ~pieces


@rule
def trace(board: Board, action: int) -> tuple[int, int, int]:
    """The piece that a step or a hop moves, its victim if any, and where it lands."""
    direction, landing = direction_and_square(action)
    in_line = line_from(landing, opposite(direction))
    piece = next_piece(landing, opposite(direction), board.mine)
    return piece, in_line & line_from(piece, direction) & board.theirs, landing


@rule
def _move(board: Board, action: int) -> None:
    piece, victim, landing = trace(board, action)
    is_king = (board.kings & piece) != 0
    board.mine ^= piece | landing
    board.kings ^= (piece | landing) * is_king
    board.quiet_moves = (board.quiet_moves + 1) * (is_king & (victim == 0))
    if victim:
        board.huffable = 0
        if board.victims_stay:
            board.taken |= victim
        else:
            _remove(board, victim)
        if _can_go_on(board, landing):
            board.jumper, board.mid_move = landing, 1
            return
        _remove(board, board.taken)
        board.jumper = board.taken = board.mid_move = 0
    else:
        moved_capturer = landing * ((board.capturers & piece) != 0)
        board.huffable = (board.capturers & ~piece) | moved_capturer
    board.kings |= landing & FAR_ROW
    _turn_the_board(board)


@rule
def _huff(board: Board, piece: int) -> None:
    _remove(board, piece)
    board.huffable = board.quiet_moves = 0


def apply(board: Board, action: int) -> None:
    if action == RESIGN:
        board.huffable = 0
        _turn_the_board(board)
        win(board, board.player)
        return
    if action >= FIRST_HUFF:
        _huff(board, 1 << (action - FIRST_HUFF))
    else:
        _move(board, action)
    if not board.mid_move:
        _begin_move(board)


def deal(board: Board) -> None:
    if board.random_first and draw(board, 2):
        _turn_the_board(board)


def begin(board: Board) -> None:
    if board.mid_move:
        _can_go_on(board, board.jumper)
    else:
        _begin_move(board)


def observe(board: Board, player: int, out: Bytes) -> None:
    mine, theirs, kings = board.mine, board.theirs, board.kings
    jumper, taken, huffable = board.jumper, board.taken, board.huffable
    if player != board.player:
        mine, theirs, kings = turned(theirs), turned(mine), turned(kings)
        jumper, taken, huffable = turned(jumper), turned(taken), turned(huffable)
    at = write_bits(out, 0, mine & ~kings, SQUARES)
    at = write_bits(out, at, mine & kings, SQUARES)
    at = write_bits(out, at, theirs & ~kings, SQUARES)
    at = write_bits(out, at, theirs & kings, SQUARES)
    at = write_bits(out, at, jumper, SQUARES)
    at = write_bits(out, at, taken, SQUARES)
    at = write_bits(out, at, huffable, SQUARES)
    at = write_counter(out, at, board.quiet_moves)
    out[at] = player == board.player


def position_hash(board: Board) -> int:
    pieces = scramble(board.mine | board.theirs << SQUARES)
    marks = board.kings | (board.jumper | board.taken | board.huffable) << SQUARES
    return scramble(pieces ^ marks) ^ -board.player


def moves_left(board: Board) -> int:
    return board.draw_after - board.quiet_moves if board.draw_after else NO_CLOCK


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
    """Rank huffs first and captures next, for the search to follow past its depth."""
    if action >= FIRST_HUFF:
        return 2 * (action != RESIGN)
    if not board.capturers:
        return 0
    return int(not board.huffing or trace(board, action)[1] != 0)
