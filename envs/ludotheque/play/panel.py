"""The strip of words and buttons beside the board in a window."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ludotheque.render.frames import BACKGROUND, BRIGHT, DIM
from ludotheque.render.scene import Colour, Pen, Point, Scene, Spot, mix, rounded_box
from ludotheque.support.text import printable

WIDTH = 224
LEGAL, CHOSEN, HINTED = (150, 255, 200), (250, 160, 20), (214, 84, 226)
_INVITING = (16, 134, 84)
_PLAIN = (84, 78, 86)
_MARGIN = 14
_INNER = WIDTH - 2 * _MARGIN
_BUTTON_HEIGHT, _LINE_HEIGHT, _LINE_LETTERS = 42, 18, 27


def clicked(spots: Mapping[str, Spot], point: Point) -> str | None:
    """The name of the nearest of the `spots` that hold the `point`."""
    hits = [name for name, spot in spots.items() if spot.holds(point)]
    return min(hits, key=lambda name: math.dist(spots[name].centre, point), default=None)


class Panel:
    """Words fill it from the top, and buttons from the bottom."""

    def __init__(self, board: Scene) -> None:
        self._board = board
        self._pen = Pen(list(board.shapes))
        self._top, self._bottom = 22.0, board.height - 10.0
        self.buttons: dict[str, Spot] = {}
        middle = board.width + WIDTH / 2, board.height / 2
        self._pen.polygon(rounded_box(middle, WIDTH, board.height, 0), mix(BACKGROUND, DIM, 0.08))

    def add_buttons(self, names: Sequence[str], inviting: bool = False) -> None:
        """Put buttons with these `names` above the others; `inviting` ones stand out."""
        if not names:
            return
        columns = max(min(len(names), 2 - inviting), math.ceil(math.sqrt(len(names) / 4)))
        rows = math.ceil(len(names) / columns)
        width, height = (_INNER + 6) / columns, min(_BUTTON_HEIGHT, 320 / rows)
        self._bottom -= rows * height
        for index, name in enumerate(names):
            row, column = divmod(index, columns)
            x = self._board.width + _MARGIN - 3 + (column + 0.5) * width
            spot = Spot((x, self._bottom + (row + 0.5) * height), width - 6, height * 0.86, 5)
            self._pen.polygon(rounded_box(*spot), _INVITING if inviting else _PLAIN)
            size = min(16, height * 0.6)
            self._pen.label(name, spot.centre, size, BRIGHT, max_width=spot.width * 0.9)
            self.buttons[name] = spot
        self._bottom -= 8

    def skip_buttons(self, rows: int) -> None:
        """Leave the room of so many `rows` of buttons empty."""
        self._bottom -= rows * _BUTTON_HEIGHT

    def write(self, text: str, colour: Colour = DIM) -> None:
        """Add a paragraph, as far as there is room above the buttons."""
        for line in textwrap.wrap(printable(text), _LINE_LETTERS, break_on_hyphens=False):
            if self._top + _LINE_HEIGHT < self._bottom:
                at = self._board.width + _MARGIN, self._top
                self._pen.label(line, at, 13.5, colour, "left", _INNER)
                self._top += _LINE_HEIGHT
        self._top += 4

    def rule(self) -> None:
        """Draw a line under the words so far."""
        left = self._board.width + _MARGIN
        self._pen.line([(left, self._top - 2), (left + _INNER, self._top - 2)], _PLAIN, 1)
        self._top += 16

    def highlight(self, spot: Spot, colour: Colour) -> None:
        """Outline a `spot` of the board in a `colour`."""
        outline = rounded_box(*spot)
        self._pen.line(outline, BACKGROUND, 6)
        self._pen.line(outline, colour, 3.5)

    def scene(self) -> Scene:
        """The board with the panel beside it."""
        return replace(self._board, width=self._board.width + WIDTH, shapes=self._pen.shapes)
