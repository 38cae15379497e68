"""Openings that the user gives: positions, lines of moves or games, in a file or a list."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ludotheque.arena.move_lines import read_move_line
from ludotheque.core.game import Game
from ludotheque.core.record import UNFINISHED, Record, play_move
from ludotheque.records import text_format
from ludotheque.records.files import MAX_BYTES, holds_records, read_records
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.files import read_text

Openings = str | os.PathLike[str] | Sequence[str | Record]
Entry = str | Record  # a position, or a game
_SPACED_COMMENT = re.compile(r"\s(?:#|//|\{|\().*")
_COMMENT = re.compile(r"(?:#|//).*")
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
    starts = _usual_starts(game)
    entries: dict[str, Entry]
    if isinstance(given, str | os.PathLike):
        source, path = os.fspath(given), Path(os.path.expanduser(given))
        if not os.path.lexists(path):
            raise InputError(f"openings must be random, balanced or a file, and there is no {path}")
        entries = _read_file(game, path, starts)
    elif isinstance(given, Sequence):
        source, entries = "a list", {}
        for number, each in enumerate(given, 1):
            with _blaming(source, place := f"opening {number}"):
                entries[place] = (
                    each if isinstance(each, Record) else _read_line(game, each, starts)
                )
    else:
        raise InputError(f"openings must be random, balanced, a file or a list: {shorten(given)}")
    if not entries:
        raise InputError(f"{source} holds no opening")
    openings = []
    for place, entry in entries.items():
        with _blaming(source, place):
            if isinstance(entry, Record):
                openings.append(_from_record(game, entry, moves, starts))
            else:
                openings.append(Opening(_starting_at(game, entry), ()))
    has_games = any(isinstance(each, Record) for each in entries.values())
    return Book(source, openings, not has_games, moves if has_games else None)


def positions_of(record: Record) -> list[str]:
    """Where a game could go on from `record`: anywhere if it is finished, and else at its end."""
    positions = [state.text() for state, _ in record.positions() if not state.is_over]
    return positions[-1:] if record.result == UNFINISHED else positions


def positions_in_file(game: Game[Any], path: Path) -> Iterator[str]:
    """The positions of `game` that the file at `path` lists, or the `positions_of` its games."""
    entries = _read_file(game, path, _usual_starts(game))
    if not entries:
        raise InputError(f"{path} holds no position and no game")
    for place, entry in entries.items():
        if isinstance(entry, Record):
            with _blaming(path, place):
                _check_game(game, entry)
        yield from positions_of(entry) if isinstance(entry, Record) else [entry]


def _usual_starts(game: Game[Any]) -> set[str]:
    return {game.initial_state(seed).text() for seed in range(_START_SAMPLES)}


def _check_game(game: Game[Any], record: Record) -> None:
    if record.game.name != game.name:
        raise InputError(f"it is a game of {record.game.name}, not of {game.name}")


@contextmanager
def _blaming(source: object, place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}, {place}: {error}") from None


def _read_line(game: Game[Any], line: str, starts: set[str]) -> Entry:
    """A position, or moves from the start, with or without a comment after it."""
    if not isinstance(line, str):
        raise InputError(f"a position must be text, not {shorten(line)}")
    bare = _COMMENT.sub("", line)
    # A game's own notation may use the signs that begin a comment.
    for text in dict.fromkeys([line, _SPACED_COMMENT.sub("", line), bare]):
        try:
            return game.parse(text).text()
        except InputError as error:
            as_position = error
    if game.type.has_chance_or_secrets or len(starts) > 1:
        raise InputError(f"{as_position}\nNor can it be moves, since those would depend on chance")
    try:
        moves = read_move_line(game.initial_state(0), bare)
    except InputError as error:
        raise InputError(f"{as_position}\nNor is it moves from the start: {error}") from None
    return Record(game, 0, (), tuple(moves), UNFINISHED)


def _read_file(game: Game[Any], path: Path, starts: set[str]) -> dict[str, Entry]:
    text, entries = read_text(path, MAX_BYTES), dict[str, Entry]()
    try:
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if line and not line.startswith("#"):
                with _blaming(path, place := f"line {number}"):
                    entries[place] = _read_line(game, line, starts)
        return entries
    except InputError as error:
        as_lines = error
    if not holds_records(path, text):
        raise as_lines
    # Our own records carry their options. Other formats are read under the rules of the match.
    options = {} if text_format.recognises(text) else game.changed_options()
    options.pop("position", None)
    try:
        records = read_records(path, **options)
    except InputError as error:
        raise (as_lines if entries else error) from None
    return {f"game {number}": record for number, record in enumerate(records, 1)}


def _starting_at(game: Game[Any], position: str) -> Game[Any]:
    return type(game)(**{**game.options, "position": game.parse(position).text()})


def _from_record(
    game: Game[Any], record: Record, moves: int | None, usual_starts: set[str]
) -> Opening:
    _check_game(game, record)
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
