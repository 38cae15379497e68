"""A state as a scene: the game's own drawing, with a caption under it."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ludotheque.core.game import Game
from ludotheque.core.record import Played, Record
from ludotheque.core.state import State
from ludotheque.drawing.scene import BOARD_SIZE, LastMove, Pen, Scene, Shape, rounded_box
from ludotheque.support.text import printable

CAPTION_HEIGHT = 80
BACKGROUND = (36, 32, 36)
BRIGHT = (250, 244, 230)
DIM = (190, 182, 172)
_LETTER_WIDTH = 7.2  # on average, in the caption's small type


def _text_scene(text: str) -> Scene:
    """A grid of letters, for a game that has no drawing."""
    lines = [printable(line) for line in text.expandtabs().split("\n")]
    columns = max(map(len, lines))
    size = min(44, 0.9 * BOARD_SIZE / max(0.75 * columns, 1.3 * len(lines)))
    pen = Pen().at((BOARD_SIZE / 2, BOARD_SIZE / 2))
    pen.polygon(rounded_box((0, 0), BOARD_SIZE, BOARD_SIZE, 0), BRIGHT)
    for row, line in enumerate(lines):
        for column, letter in enumerate(line):
            at = 0.75 * (column - (columns - 1) / 2), 1.3 * (row - (len(lines) - 1) / 2)
            pen.at((0, 0), size).label(letter, at, 1, BACKGROUND, max_width=0.75)
    return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes)


def board_scene(state: State, viewer: int | None = None, last: Played | None = None) -> Scene:
    """The board of a `state` for the seat `viewer`, or an onlooker, after the move `last`."""
    game: Game[Any] = state.game
    board = game.draw(state.fields, viewer, last and LastMove(last.before.fields, last.move))
    if board is None:
        return _text_scene(game.board_text(state.fields, viewer, lambda text, owner: text))
    return board


def captioned(board: Scene, state: State, story: str, marks: Sequence[Shape] = ()) -> Scene:
    """A `board` with `marks` on it, above the status of its `state` and two lines of `story`."""
    pen = Pen([*board.shapes, *marks]).at((0, board.height))
    pen.polygon(
        rounded_box((board.width / 2, CAPTION_HEIGHT / 2), board.width, CAPTION_HEIGHT, 0),
        BACKGROUND,
    )
    status = state.status_text()
    seat = state.winner if state.is_over and not state.is_forfeited else state.current_player
    indent = 16
    if seat is not None and board.sides:
        name, colour = board.sides[seat]
        pen.disc((25, 22), 9, colour, BRIGHT, 1.5)
        status = status.replace(f"player_{seat}", f"{name} (player_{seat})") if name else status
        indent = 43
    pen.label(status, (indent, 23), 18, BRIGHT, "left")
    room = board.width - 32
    lines = textwrap.wrap(
        story, int(room / _LETTER_WIDTH), max_lines=2, placeholder=" …", break_on_hyphens=False
    )
    for row, line in enumerate(lines):
        pen.label(printable(line), (16, 48 + 18 * row), 14, DIM, "left", room)
    return replace(board, height=board.height + CAPTION_HEIGHT, shapes=pen.shapes)


def frame(state: State, viewer: int | None = None, last: Played | None = None) -> Scene:
    """The `board_scene` of these arguments, with a caption that tells what has just happened."""
    board = board_scene(state, viewer, last)
    played = f"player_{last.player} played {last.move}" if last else ""
    return captioned(board, state, board.story or state.narrate() or played)


def result_text(record: Record) -> str:
    """The result of a `record`, marked if the players settled it before the rules did."""
    return f"{record.result} (declared)" if record.declared else record.result
