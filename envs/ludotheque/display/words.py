"""Seats, moves and results in the words that people read beside a board."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.display.frames import board_scene
from ludotheque.drawing.scene import Scene
from ludotheque.drawing.svg import hex_colour
from ludotheque.support.text import printable

_LONGEST_TEXT = 200


def short(text: object) -> str:
    """A user's `text`, made printable and cut to a length that a page can show."""
    plain = printable(str(text)[: _LONGEST_TEXT + 1])
    return plain if len(plain) <= _LONGEST_TEXT else f"{plain[:_LONGEST_TEXT]}…"


def side_names(game: Game[Any]) -> list[str]:
    """The one name of each seat: that of its side in the game's drawing, or else `player_N`."""
    return [seat["side"] for seat in seats_of(game, [""] * game.players)]


def seats_of(game: Game[Any], names: Sequence[str]) -> list[dict[str, str]]:
    """For each seat of `game`: which of the `names` sits there, its side and its colour."""
    sides = [
        (name, hex_colour(colour)) for name, colour in board_scene(game.initial_state(0)).sides
    ]
    sides += [("", "")] * game.players
    return [
        {"name": short(name), "side": side or f"player_{seat}", "colour": colour}
        for seat, (name, (side, colour)) in enumerate(zip(names, sides, strict=False))
    ]


def with_sides(text: str, board: Scene) -> str:
    """A `text` in which each `player_N` goes by the name of its side on the `board`."""
    names = {f"player_{seat}": side.name for seat, side in enumerate(board.sides)}
    return re.sub(r"player_\d", lambda found: names.get(found[0]) or found[0], text)


def result_words(result: str, board: Scene) -> str:
    """A `result` with its side's name, in the past tense, which also suits a plural like Cats."""
    return with_sides(result.replace(" wins", " won"), board)


def story_of(state: State, board: Scene) -> str:
    """What the action that led to `state` set off, as its `board` tells it."""
    return with_sides(board.story or state.narrate(), board)


def rules_text(game: Game[Any]) -> str:
    """The name of `game` and its changed options, without a start that would tell secrets."""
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
