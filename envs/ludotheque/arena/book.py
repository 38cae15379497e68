"""Openings that the user gives: positions or games, in a file or a list."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ludotheque.core.game import Game
from ludotheque.core.record import UNFINISHED, Record, play_move
from ludotheque.records import text_format
from ludotheque.records.files import MAX_BYTES, read_records
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.files import read_text

Openings = str | os.PathLike[str] | Sequence[str | Record]
_START_SAMPLES = 32  # enough to notice a start that is drawn at random


class Opening(NamedTuple):
    """`actions` that are played from the start of `game`, which may have its own `position`."""

    game: Game[Any]
    actions: Sequence[int]

    def identity(self) -> tuple[str | None, tuple[int, ...]]:
        """The position and the actions, which are equal for equal openings of one match."""
        return self.game.options["position"], tuple(self.actions)


@dataclass(frozen=True)
class Book:
    """`openings` from a `source`. If they are `positions`, random moves may follow them.

    `moves` is how many were to be taken from each game, if the user said.
    """

    source: str
    openings: Sequence[Opening]
    positions: bool
    moves: int | None

    def sha256(self) -> str:
        """A digest of the openings as they are played, however the file spelt them."""
        content = [(each.game.options["position"], list(each.actions)) for each in self.openings]
        return hashlib.sha256(repr(content).encode()).hexdigest()


def read_book(game: Game[Any], given: Openings, moves: int | None) -> Book:
    """The openings of a file or list `given`. Of its games, the first `moves` are taken."""
    if isinstance(given, str | os.PathLike):
        source, entries = os.fspath(given), _read_file(game, Path(os.path.expanduser(given)))
    elif isinstance(given, Sequence):
        source, entries = "a list", {f"opening {n}": each for n, each in enumerate(given, 1)}
    else:
        raise InputError(f"openings must be random, balanced, a file or a list: {shorten(given)}")
    if not entries:
        raise InputError(f"{source} holds no opening")
    usual_starts = {game.initial_state(seed).text() for seed in range(_START_SAMPLES)}
    openings = []
    for place, entry in entries.items():
        try:
            if isinstance(entry, Record):
                openings.append(_from_record(game, entry, moves, usual_starts))
            else:
                openings.append(Opening(_starting_at(game, entry), ()))
        except InputError as error:
            raise InputError(f"{source}, {place}: {error}") from None
    has_games = any(isinstance(each, Record) for each in entries.values())
    return Book(source, openings, not has_games, moves if has_games else None)


def _read_file(game: Game[Any], path: Path) -> dict[str, str | Record]:
    if not os.path.lexists(path):
        raise InputError(f"openings must be random, balanced or a file, and there is no {path}")
    text = read_text(path, MAX_BYTES)
    lines: dict[str, str | Record] = {
        f"line {number}": line
        for number, line in enumerate(map(str.strip, text.split("\n")), 1)
        if line and not line.startswith("#")
    }
    if not lines:
        return lines
    try:
        game.parse(str(next(iter(lines.values()))))
        return lines
    except InputError as error:
        as_position = error
    # Our own records carry their options. Other formats are read under the rules of the match.
    is_ours = text_format.recognises(text)
    options = {} if is_ours else game.changed_options()
    options.pop("position", None)
    try:
        records = read_records(path, **options)
    except InputError as error:
        also = "" if is_ours else f"\nNor is it a file of positions, one on a line: {as_position}"
        raise InputError(f"{error}{also}") from None
    return {f"game {number}": record for number, record in enumerate(records, 1)}


def _starting_at(game: Game[Any], position: str) -> Game[Any]:
    return type(game)(**{**game.options, "position": game.parse(position).text()})


def _from_record(
    game: Game[Any], record: Record, moves: int | None, usual_starts: set[str]
) -> Opening:
    if record.game.name != game.name:
        raise InputError(f"it is a game of {record.game.name}, not of {game.name}")
    if moves is None:  # a finished game has an opening, and an unfinished one is an opening
        is_whole = record.result == UNFINISHED
        moves = len(record.moves) if is_whole else record.opening or game.opening_moves
    state = record.game.initial_state(record.seed)
    if game.type.has_chance_or_secrets:  # the moves fit only the dice that they were made with
        for move in record.moves[:moves]:
            state.play(move)
        return Opening(_starting_at(game, state.text()), ())
    if usual_starts != {state.text()}:
        game = _starting_at(game, state.text())
    state, actions = game.initial_state(0), list[int]()
    for move in record.moves[:moves]:
        played, state = play_move(state, move)
        actions += played.actions
    if state.is_over:
        raise InputError(f"it is over within {moves} moves; take fewer with --opening-moves")
    return Opening(game, actions)
