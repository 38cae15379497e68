"""How the games of a match begin: books of openings, and which random openings are level.

Whether an opening is level is judged by `alphabeta:D` and `mcts:N`, whose play never changes, so a
seed keeps its openings.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents import make_agent
from ludotheque.agents.base import Agent, ask_one
from ludotheque.agents.live_games import LiveGames
from ludotheque.core import arrays, flow, rules
from ludotheque.core.game import Game
from ludotheque.core.record import UNFINISHED, Record, finish_move, play_move, whole_moves
from ludotheque.core.state import State
from ludotheque.jit.compiler import Floats, FloatTable, Ints, States
from ludotheque.records import text_format
from ludotheque.records.files import MAX_BYTES, holds_records, read_records
from ludotheque.searches.base import leaf_value
from ludotheque.support.errors import InputError, Setting, advice, shorten
from ludotheque.support.files import read_text

_NUMBER = re.compile(r"\(?\d+(?:\.+|[:)])")  # a move's or an entry's, such as "1." or "12)"
_REMARK = re.compile(r"\{[^}]*\}|\((?!\d+\))[^)]*\)")
_SPACED_COMMENT = re.compile(r"\s(?:#|//|\{|\().*")
_COMMENT = re.compile(r"(?:#|//).*")
_START_SAMPLES = 32  # enough to notice a start that is drawn at random
MARGIN = 0.05  # of an evaluation from -1 to 1; a man at Dames is worth 0.13
_NARROW = 10  # games that start with at most so many moves are searched deeper
_DEEP, _SHALLOW = 6, 3
_SETTLING_MOVES = 8
_SIMULATIONS = 100
_CACHED = 16_384  # positions, which the blocks and pairings of a match meet again and again

Openings = str | os.PathLike[str] | Sequence[str | Record]
_BookEntry = str | Record  # a position, or a game


def read_move_line(start: State, text: str) -> list[str]:
    """The moves of `text`, in their standard form, which must be legal from `start`.

    Spaces, commas or semicolons separate them. Move numbers, a number before the entry, remarks
    in braces or parentheses and a final `*` are ignored, unless the game writes its moves so.
    """
    notation = "".join(start.legal_moves())
    if not {"(", "{"} & set(notation):
        text = _REMARK.sub(" ", text)
    separators = "".join({",", ";"} - set(notation))
    words = re.findall(rf"[^\s{separators}]+", text)
    state, moves, at = start.clone(), list[str](), 0
    while at < len(words):
        move, used = _first_move(state, words[at:])
        number = _NUMBER.match(words[at])
        if move:
            state.play(move)
            moves.append(move)
            at += used
        elif number and number[0] != words[at]:
            words[at] = words[at].removeprefix(number[0])
        elif number or words[at:] == ["*"] or (not at and words[0].isdigit()):
            at += 1
        else:
            state.find_move(words[at])  # this says what is wrong with it
    if not moves:
        raise InputError(f"{shorten(text)} holds no move")
    return moves


def _first_move(state: State, words: list[str]) -> tuple[str, int]:
    """The legal move that the `words` begin with, or "", and how many of them it takes."""
    legal = [] if state.is_over else state.legal_moves()
    # A game may ignore spaces, and would then read the two moves "1 2" as the move "12".
    for count in sorted({1, *(len(move.split()) for move in legal)}, reverse=True):
        matches = state.game.matching_moves(" ".join(words[:count]), legal)
        if len(matches) == 1 and count in (1, len(matches[0].split())):
            return matches[0], count
    return "", 0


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

    def most_moves(self) -> int:
        """The whole moves of the longest opening."""
        lines = (whole_moves(each.game.initial_state(0), each.actions) for each in self.openings)
        return max(len(moves) for moves, *_ in lines)

    def sha256(self) -> str:
        """A digest of the openings as they are played, however the file spelt them."""
        content = [(each.game.options["position"], list(each.actions)) for each in self.openings]
        return hashlib.sha256(repr(content).encode()).hexdigest()


def read_book(game: Game[Any], given: Openings, moves: int | None) -> Book:
    """The openings of a file or list `given`. Of its games, the first `moves` are taken."""
    starts = _usual_starts(game)
    entries: dict[str, _BookEntry]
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


def _read_line(game: Game[Any], line: str, starts: set[str]) -> _BookEntry:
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


def _read_file(game: Game[Any], path: Path, starts: set[str]) -> dict[str, _BookEntry]:
    text, entries = read_text(path, MAX_BYTES), dict[str, _BookEntry]()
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
        raise InputError(
            f"it is over within {moves} moves"
            + advice("take fewer with {}", Setting("opening_moves"))
        )
    return Opening(game, actions)


def _assess(states: States, has_payoffs: bool, values: FloatTable, urgent: Ints) -> None:
    for row in range(len(states)):
        state = states[row]
        for player in range(state.players):
            values[row, player] = leaf_value(state, player, has_payoffs)
        urgent[row] = 0
        action = flow.next_legal(state, flow.NO_ACTION)
        while action != flow.NO_ACTION:
            urgent[row] |= rules.urgency(state, action) > 0
            action = flow.next_legal(state, action)


def _values(game: Game[Any], states: States) -> tuple[FloatTable, NDArray[np.bool_]]:
    """Each player's evaluation, and whether a capture or the like is pending."""
    values, urgent = np.empty((len(states), game.players)), np.empty(len(states), np.int64)
    game.kernels[_assess](states, game.type.has_payoffs, values, urgent)
    return values / game.type.return_scale, urgent > 0


def _judges(game: Game[Any]) -> list[Agent]:
    """An agent for each move of the line. Searches of falling depth play the best line."""
    if not game.type.is_duel:
        return [make_agent(f"mcts:{_SIMULATIONS}", game)] * game.players
    depth = _DEEP if len(game.initial_state(0).legal_moves()) <= _NARROW else _SHALLOW
    return [make_agent(f"alphabeta:{left}", game) for left in range(depth, 0, -1)]


@lru_cache(maxsize=_CACHED)
def _expected_values(kind: type, game: Game[Any], position: bytes) -> Floats:
    """Each player's evaluation at the end of the line that the judges play from `position`.

    Their random numbers start from zero, so the answer depends on the position alone.
    """
    state, judges, rngs = State(game, game.allocate(1)), _judges(game), np.zeros(1, np.int64)
    state.data[0] = position

    def after_move(judge: Agent, now: State) -> State:
        if now.is_over:
            return now
        return finish_move(now, lambda at: ask_one(judge, LiveGames.of(at, rngs)))[1]

    for judge in judges:
        state = after_move(judge, state)
    for _ in range(_SETTLING_MOVES):
        if _values(game, state.data)[1][0]:
            state = after_move(judges[-min(len(judges), 2)], state)
    values: Floats = _values(game, state.data)[0][0]
    return values


def are_level(game: Game[Any], starts: States, states: States) -> NDArray[np.bool_]:
    """Whether each of `states` of a `game` is quiet, and has the value that its start had.

    That must hold as it stands, and again at the end of the line that a search expects. `starts`
    has a row for each of `states`.
    """
    states = states.copy()
    if not game.type.has_chance_or_secrets:
        arrays.seed_dice(states, np.zeros(len(states), np.int64))
    par, (now, is_urgent) = _values(game, starts)[0], _values(game, states)
    level: NDArray[np.bool_] = (abs(now - par) <= MARGIN).all(axis=1) & ~is_urgent
    for row in np.flatnonzero(level):
        # The class is in the key, since games of two classes can be equal.
        expected = _expected_values(cast(Any, type(game)), game, states[row].tobytes())
        level[row] = (abs(expected - par[row]) <= MARGIN).all()
    return level
