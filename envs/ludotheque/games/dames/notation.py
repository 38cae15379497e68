"""Dames as text: PDN's FEN for positions, and square numbers for moves."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ludotheque.core.game import tidy_move
from ludotheque.games.checkerboard import (
    SQUARES,
    number_of,
    numbers_of,
    read_number,
    refuse_repeats,
    squares_of,
)
from ludotheque.games.dames.rules import FIRST_HUFF, RESIGN, Board, trace
from ludotheque.games.dames.squares import Dialect, is_algebraic, tidy_fen
from ludotheque.support.errors import InputError
from ludotheque.support.options import one_of

SIDES = "BW"
PIECES = 12
_CROWNING_ROWS = {"B": range(29, 33), "W": range(1, 5)}
# After the two sides: huffable pieces; in the middle of a capture, the jumper and its victims.
_MARKS = {"H": "huffable", "J": "jumper", "T": "taken"}


class Piece(NamedTuple):
    """A man or a king, and the player whose it is."""

    owner: int
    is_king: bool


def pieces(board: Board) -> dict[int, Piece]:
    """The piece on each occupied square."""
    kings = marked(board, board.kings)
    return {
        number: Piece(owner, number in kings)
        for owner, squares in ((board.player, board.mine), (1 - board.player, board.theirs))
        for number in marked(board, squares)
    }


def marked(board: Board, squares: int) -> list[int]:
    """The numbers of a set of `squares` that is kept as the player to act sees it."""
    return numbers_of(squares, board.player == 1)


def write_position(board: Board) -> str:
    """The FEN of a board, with our own lists where they are not empty."""
    on_board = sorted(pieces(board).items())
    parts = [SIDES[board.player]]
    for side in (1, 0):
        listed = [
            f"K{at}" if is_king else str(at) for at, (owner, is_king) in on_board if owner == side
        ]
        parts.append(SIDES[side] + ",".join(listed))
    for letter, field in _MARKS.items():
        if squares := getattr(board, field):
            parts.append(letter + ",".join(map(str, marked(board, squares))))
    return ":".join(parts)


def _read_list(text: str) -> tuple[list[int], list[int]]:
    """The squares of a list such as `1-4,K9`, and those of them that hold kings."""
    numbers: list[int] = []
    kings: list[int] = []
    for item in filter(None, text.split(",")):
        ends = [read_number(end) for end in item.removeprefix("K").split("-", 1)]
        if ends[0] > ends[-1]:
            raise InputError(f"the range {item} runs backwards")
        numbers += range(ends[0], ends[-1] + 1)
        if item.startswith("K"):
            kings += range(ends[0], ends[-1] + 1)
    return numbers, kings


def read_position(board: Board, text: str) -> None:
    """Lay out a FEN. With algebraic squares, White starts from row 1 and is our B, as in files."""
    fen = Dialect(True, True).read_fen(text) if is_algebraic(text) else tidy_fen(text).upper()
    mover, *parts = fen.split(":")
    board.player = SIDES.index(one_of("side to move", mover, SIDES))
    lists: dict[str, tuple[list[int], list[int]]] = {}
    for part in parts:
        letter = one_of("list", part[:1], [*SIDES, *_MARKS])
        if letter in lists:
            raise InputError(f"there are two {letter} lists")
        lists[letter] = _read_list(part[1:])
    for side in SIDES:
        if side not in lists:
            raise InputError(f"the list of {side}'s pieces is missing")
        _check_side(side, *lists[side])
    refuse_repeats(lists["B"][0] + lists["W"][0])

    is_turned = board.player == 1
    board.mine = squares_of(lists[SIDES[board.player]][0], is_turned)
    board.theirs = squares_of(lists[SIDES[1 - board.player]][0], is_turned)
    board.kings = squares_of(lists["B"][1] + lists["W"][1], is_turned)
    for letter, field in _MARKS.items():
        setattr(board, field, squares_of(set(lists.get(letter, ([], []))[0]), is_turned))
    board.mid_move = board.jumper != 0
    _check_marks(board)


def _check_side(side: str, numbers: list[int], kings: list[int]) -> None:
    if len(numbers) > PIECES:
        raise InputError(f"{side} has {len(numbers)} pieces, and a side has at most {PIECES}")
    for number in numbers:
        if number in _CROWNING_ROWS[side] and number not in kings:
            raise InputError(f"{side} has a man on {number}, its crowning row; write K{number}")


def _check_marks(board: Board) -> None:
    if not board.mine | board.theirs:
        raise InputError("the board is empty")
    if board.huffable and not board.huffing:
        raise InputError("it lists huffable pieces, but huffing is off")
    if (board.huffable | board.taken) & ~board.theirs:
        raise InputError("H and T may list only pieces of the side that is not to move")
    if board.jumper & ~board.mine or board.jumper.bit_count() > 1:
        raise InputError("J must be one piece of the side to move")
    if board.jumper and board.huffable:
        raise InputError("nothing is huffable in the middle of a capture")
    if board.taken and not (board.jumper and board.victims_stay):
        raise InputError("T needs a capture in progress, under rules that leave victims in place")


def landing_number(board: Board, action: int) -> int:
    """The square that a step lands on, or that a huff clears."""
    return number_of(action % SQUARES, board.player == 1)


def move_text(board: Board, actions: Sequence[int]) -> str:
    """The whole move that these legal `actions` make."""
    if actions[0] == RESIGN:
        return "resign"
    landings = [landing_number(board, action) for action in actions]
    if actions[0] >= FIRST_HUFF:
        return f"*{landings[0]}"
    piece, victim, _ = trace(board, actions[0])
    return ("x" if victim else "-").join(map(str, [*marked(board, piece), *landings]))


def squares_in(move: str) -> list[int]:
    """The squares of a step or a capture; none for anything else."""
    if not re.fullmatch(r"[0-9]{1,2}([-x:][0-9]{1,2})+", move):
        return []
    return [int(number) for number in re.split("[-x:]", move)]


def matching_moves(typed: str, moves: Sequence[str]) -> list[str]:
    """A capture may leave out landings on the way, and old books write it with a hyphen."""
    text = tidy_move(typed)
    given = squares_in(text)
    if text in moves or not given:
        return [move for move in moves if move == text]
    paths = {move: squares_in(move) for move in moves if "x" in move or "x" not in text}
    exact = [move for move, path in paths.items() if path == given]
    return exact or [move for move, path in paths.items() if shortens(given, path)]


def shortens(given: list[int], path: list[int]) -> bool:
    """Whether the `given` squares are those of `path`, but for some landings on the way."""
    on_the_way = iter(path[1:-1])
    same_ends = given[:1] == path[:1] and given[-1:] == path[-1:]
    return same_ends and all(square in on_the_way for square in given[1:-1])
