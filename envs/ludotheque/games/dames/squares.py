"""The names that draughts players give to squares and sides, and ours for them."""

import re
from dataclasses import dataclass
from functools import cache

from ludotheque.core.game import tidy_move
from ludotheque.support.errors import InputError

SQUARE = r"(?:[a-l][0-9]{1,2}+|[0-9]{1,3}+)"  # larger boards too, so that a message can name them
# Where square 1 or a1 lies, seen by the side that starts. PDN's GameType uses these numbers.
BOTTOM_LEFT, BOTTOM_RIGHT, TOP_LEFT, TOP_RIGHT = range(4)
_COUNTERS = re.compile(r"(?::h[0-9]++)?:f[0-9]++(?::h[0-9]++)?$|:h0$")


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


def is_capture(move: str) -> bool:
    """Whether a move is written with one of the separators of captures."""
    return "x" in move or "×" in move or ":" in move


def tidy_fen(fen: str) -> str:
    """A FEN in lower case, without spaces, a final dot, or the move counters `:H0:F1`."""
    return _COUNTERS.sub("", tidy_move(fen).removesuffix("."))


def is_algebraic(fen: str, move: str = "") -> bool:
    """Whether a FEN or a move names a square by letter. The B or H of a list is not one."""
    return re.search("[a-h][1-8]", re.sub(":[a-z]", ":", tidy_fen(fen)) + " " + move) is not None
