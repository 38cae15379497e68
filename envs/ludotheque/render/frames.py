"""A state as a scene with a caption, and the words that people read beside a board."""

from __future__ import annotations

import io
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.render import require_extra
from ludotheque.render.scene import BOARD_SIZE, Bitmap, LastMove, Pen, Scene, Shape, rounded_box
from ludotheque.render.svg import hex_colour
from ludotheque.support.text import printable

if TYPE_CHECKING:
    from ludotheque.core.game import Game
    from ludotheque.core.record import Played, Record
    from ludotheque.core.state import State

HIDDEN_WORDS = "a hidden move"
CAPTION_HEIGHT = 80
BACKGROUND = (36, 32, 36)
BRIGHT = (250, 244, 230)
DIM = (190, 182, 172)
_LETTER_WIDTH = 7.2  # on average, in the caption's small type
_LONGEST_TEXT = 200
_TEXT_COLUMNS = 72  # a longer line of a board's text is broken, or its letters would be tiny


def _text_scene(text: str) -> Scene:
    """Draw a text as a grid of letters, for a game that has no drawing."""
    given = [printable(line) for line in text.expandtabs().split("\n")]
    width = _TEXT_COLUMNS if len(given) > 1 else _TEXT_COLUMNS // 3
    lines = [line[at : at + width] for line in given for at in range(0, len(line) or 1, width)]
    columns = max(map(len, lines))
    size = min(44, 0.94 * BOARD_SIZE / max(0.68 * columns, 1.3 * len(lines)))
    pen = Pen().at((BOARD_SIZE / 2, BOARD_SIZE / 2))
    pen.polygon(rounded_box((0, 0), BOARD_SIZE, BOARD_SIZE, 0), BRIGHT)
    for row, line in enumerate(lines):
        for column, letter in enumerate(line):
            if letter != " ":
                at = 0.68 * (column - (columns - 1) / 2), 1.3 * (row - (len(lines) - 1) / 2)
                pen.at((0, 0), size).label(letter, at, 1, BACKGROUND, max_width=0.68)
    return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes)


def picture_scene(rgb: NDArray[np.uint8]) -> Scene:
    """Fit an RGB array, such as an environment's `render` returns, into a scene."""
    require_extra("PIL")
    from PIL import Image, ImageOps

    size, encoded = (BOARD_SIZE, BOARD_SIZE), io.BytesIO()
    image = ImageOps.pad(Image.fromarray(rgb).convert("RGB"), size, color=BACKGROUND)
    image.save(encoded, "WEBP", quality=85, method=2)
    return Scene(*size, [Bitmap((0, 0), *size, encoded.getvalue())])


def board_scene(state: State, viewer: int | None = None, last: Played | None = None) -> Scene:
    """Draw the board as the seat `viewer` sees it, or an onlooker, with the last move marked."""
    game: Game[Any] = state.game
    board = game.draw(state.fields, viewer, last and LastMove(last.before.fields, last.move))
    if board is None:
        return _text_scene(game.board_text(state.fields, viewer, lambda text, owner: text))
    return board


def captioned(board: Scene, state: State, story: str, marks: Sequence[Shape] = ()) -> Scene:
    """Put `marks` on a board, and under it the state's status and two lines of `story`."""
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
    """Draw the board as `board_scene` does, with a caption that tells what has just happened."""
    board = board_scene(state, viewer, last)
    played = f"player_{last.player} played {board.notation(last.move)}" if last else ""
    story = with_sides(ending_of(state), board) or board.story or state.narrate() or played
    return captioned(board, state, story)


def ending_of(state: State) -> str:
    """Say why the rules ended a game, or nothing if they have not."""
    if not state.is_over or state.is_truncated or state.is_forfeited:
        return ""
    return str(state.game.ending(state.fields))


def result_text(record: Record) -> str:
    """Return a record's result, marked if the players settled it before the rules did."""
    return f"{record.result} (declared)" if record.declared else record.result


def short(text: object) -> str:
    """Make a user's text printable, and cut it to a length that a page can show."""
    plain = printable(str(text)[: _LONGEST_TEXT + 1])
    return plain if len(plain) <= _LONGEST_TEXT else f"{plain[:_LONGEST_TEXT]}…"


def side_names(game: Game[Any]) -> list[str]:
    """Return each seat's name in the game's drawing, such as Red, or else `player_N`."""
    return [seat["side"] for seat in seats_of(game, [""] * game.players)]


def player_names(record: Record) -> list[str]:
    """Return who played in each seat. A player whom the file does not name goes by the side."""
    named = enumerate(record.agents)
    return [name if name.strip(" ?") else side_names(record.game)[seat] for seat, name in named]


def pairing(record: Record) -> str:
    """Return who played whom, as in `baseline v heuristic ×5`."""
    counts = Counter(player_names(record))
    return " v ".join(name if count == 1 else f"{name} ×{count}" for name, count in counts.items())


def seats_of(game: Game[Any], names: Sequence[str]) -> list[dict[str, str]]:
    """Return what a page shows of each seat: its player's name, its side and its colour."""
    sides = [
        (name, hex_colour(colour)) for name, colour in board_scene(game.initial_state(0)).sides
    ]
    sides += [("", "")] * game.players
    unnamed = "Player" if game.solo else "player_{}"
    return [
        {"name": short(name), "side": side or unnamed.format(seat), "colour": colour}
        for seat, (name, (side, colour)) in enumerate(zip(names, sides, strict=False))
    ]


def with_sides(text: str, board: Scene, quote: Callable[[str], str] = str) -> str:
    """Replace each `player_N` in a text by the name that the board gives that side."""
    names = {f"player_{seat}": quote(side.name) for seat, side in enumerate(board.sides)}
    return re.sub(r"\bplayer_\d\b", lambda found: names.get(found[0]) or found[0], text)


def result_words(result: str, board: Scene) -> str:
    """Put a result in the past tense, which also suits a plural like Cats, with the side's name."""
    return with_sides(result.replace(" wins", " won"), board)


def story_of(state: State, board: Scene) -> str:
    """Tell what the last action set off, with the board's names for the sides."""
    return with_sides(board.story or state.narrate(), board)


def rules_text(game: Game[Any]) -> str:
    """Return a game's name and changed options, but no start that holds hidden information."""
    options = game.changed_options()
    if game.type.has_secrets:
        options.pop("position", None)
    return short(", ".join([game.name, *(f"{name}={value}" for name, value in options.items())]))


def move_numbers(game: Game[Any], movers: Iterable[int]) -> list[str]:
    """The number of each move that the `movers` made, as the game's files give it.

    PDN counts pairs of moves, and writes the second player's as `12...`. A huff shares the number
    of the move that follows it. Our own records count every move.
    """
    if ".pdn" not in game.record_formats:
        return [f"{number}." for number, _ in enumerate(movers, 1)]
    numbers, pair, previous = [], 1, 0
    for mover in movers:
        pair += mover < previous
        numbers.append(f"{pair}..." if mover else f"{pair}.")
        previous = mover
    return numbers
