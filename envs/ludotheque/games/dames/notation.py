"""Dames as text: names for squares and sides, PDN's FEN for positions, and moves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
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
from ludotheque.support.errors import InputError
from ludotheque.support.options import one_of

SQUARE = r"(?:[a-l][0-9]{1,2}+|[0-9]{1,3}+)"  # larger boards too, so that a message can name them
# Where square 1 or a1 lies, seen by the side that starts. PDN's GameType uses these numbers.
BOTTOM_LEFT, BOTTOM_RIGHT, TOP_LEFT, TOP_RIGHT = range(4)
_COUNTERS = re.compile(r"(?::h[0-9]++)?:f[0-9]++(?::h[0-9]++)?$|:h0$")
SIDES = "BW"
PIECES = 12
_CROWNING_ROWS = {"B": range(29, 33), "W": range(1, 5)}
# After the two sides: huffable pieces; in the middle of a capture, the jumper and its victims.
_MARKS = {"H": "huffable", "J": "jumper", "T": "taken"}


@cache
def _numbers(algebraic: bool, corner: int, inverted: bool) -> dict[str, int]:
    """Our number for each name. An inverted board is our own in a mirror."""
    from_right = (corner in (BOTTOM_RIGHT, TOP_RIGHT)) != inverted
    numbers = {}
    for number in range(1, 33):
        rank = (number - 1) // 4
        file = 6 - 2 * ((number - 1) % 4) + rank % 2
        row = 7 - rank if corner in (TOP_LEFT, TOP_RIGHT) else rank
        column = 7 - file if from_right else file
        name = f"{'abcdefgh'[column]}{row + 1}" if algebraic else str(4 * row + column // 2 + 1)
        numbers[name] = number
    return numbers


@dataclass(frozen=True)
class Dialect:
    """How a text names squares and sides. The side that starts is our B, whatever its colour.

    Squares that it gives no corner for are those of the usual diagram: White below, on 21 to 32,
    with a1 in its corner.
    """

    white_starts: bool
    algebraic: bool  # what is written; both kinds are read
    corner: int | None = None
    inverted: bool = False

    @property
    def colours(self) -> tuple[str, str]:
        """The colours of player_0 and player_1."""
        return ("White", "Black") if self.white_starts else ("Black", "White")

    def _numbers(self, algebraic: bool) -> dict[str, int]:
        if algebraic == self.algebraic and self.corner is not None:
            return _numbers(algebraic, self.corner, self.inverted)
        if algebraic:
            return _numbers(True, BOTTOM_LEFT if self.white_starts else TOP_RIGHT, False)
        return _numbers(False, TOP_LEFT if self.white_starts else BOTTOM_RIGHT, False)

    def _swap(self, fen: str) -> str:
        return fen.translate(str.maketrans("BW", "WB")) if self.white_starts else fen

    def read_square(self, square: str) -> int:
        """Our number for a square, given in lower case."""
        number = self._numbers(square[0].isalpha()).get(square.lstrip("0"))
        if number is None:
            raise InputError(f"{square} is not one of the 32 playing squares of an 8×8 board")
        return number

    def read_move(self, move: str) -> str:
        """A move or a huff, given in lower case, with our numbers."""
        if move == "*resign":
            return "resign"
        squares = [str(self.read_square(square)) for square in re.findall(SQUARE, move)]
        huff = "*" if move.startswith("*") else ""
        return huff + ("x" if is_capture(move) else "-").join(squares)

    def write_squares(self, text: str) -> str:
        """A text with each of our numbers replaced."""
        names = {str(number): name for name, number in self._numbers(self.algebraic).items()}
        return re.sub("[0-9]+", lambda match: names[match[0]], text)

    def read_fen(self, fen: str) -> str:
        """A FEN with our numbers and sides, and without move counters."""
        mover, *lists = tidy_fen(fen).split(":")

        def squares(match: re.Match[str]) -> str:
            king, first, last = match.groups()
            numbers = [self.read_square(end) for end in (first, last) if end]
            if last:
                if not (first + last).isdigit() or int(first) > int(last):
                    raise InputError(f"the range {first}-{last} must go up, by numbers")
                numbers = [self.read_square(str(at)) for at in range(int(first), int(last) + 1)]
            return ",".join(f"{king}{number}" for number in numbers)

        item = f"(k?+)({SQUARE})(?:-k?({SQUARE}))?"
        lists = [part[:1] + re.sub(item, squares, part[1:]) for part in lists]
        return self._swap(":".join([mover, *lists]).upper())

    def write_fen(self, position: str) -> str:
        """One of our positions in this dialect."""
        return self.write_squares(self._swap(position))


def usual_dialect(rules: str) -> Dialect:
    """Return how the players of these rules write. In Czech draughts, White starts."""
    return Dialect(white_starts=rules == "czech", algebraic=rules == "czech")


def is_capture(move: str) -> bool:
    """Whether a move is written with one of the separators of captures."""
    return "x" in move or "×" in move or ":" in move


def tidy_fen(fen: str) -> str:
    """A FEN in lower case, without spaces, a final dot, or the move counters `:H0:F1`."""
    return _COUNTERS.sub("", tidy_move(fen).removesuffix("."))


def is_algebraic(fen: str, move: str = "") -> bool:
    """Whether a FEN or a move names a square by letter. The B or H of a list is not one."""
    return re.search("[a-h][1-8]", re.sub(":[a-z]", ":", tidy_fen(fen)) + " " + move) is not None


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
