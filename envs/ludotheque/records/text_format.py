"""Our own record format: `key: value` lines, described in docs/formats.md."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ludotheque.core.game import Game
from ludotheque.core.record import (
    DRAW,
    UNFINISHED,
    BadMoveError,
    Fault,
    Record,
    replay,
    result_of,
    win_for,
)
from ludotheque.games import registered_class
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import one_of, plain_name, whole_number

FORMAT = 1
MAX_VALUE_LENGTH = 100_000
_HEADING = re.compile(r"ludoth[eè]que[ \t]++record[ \t]++(\S{1,20})", re.IGNORECASE)
_KEYS = ("game", "version", "options", "seed", "agents", "tags", "opening", "moves", "result")
_REQUIRED = ("game", "version", "seed", "agents", "result")
_DECLARED = "(declared)"
_LINE_WIDTH = 92


def _plain(value: object) -> object:
    """Convert a NumPy value for JSON. A hosted game's options may be other objects too."""
    if not isinstance(value, np.ndarray | np.generic):
        raise InputError(f"a record cannot hold the option value {shorten(value)}")
    return value.tolist()


def _json(value: object) -> str:
    """JSON on one line, with accents kept and whatever could drive a terminal escaped."""
    text = json.dumps(value, ensure_ascii=False, default=_plain)
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def options_text(game: Game[Any]) -> str:
    """The changed options of `game`, as a record holds them."""
    return _json(game.changed_options())


def _lines(record: Record, comments: Mapping[int, Sequence[str]]) -> list[str]:
    """The lines of one game. `comments` are listed by the number of moves that precede them."""
    game = record.game
    values = {
        "game": game.name,
        "version": game.version,
        "options": options_text(game),
        "seed": record.seed,
        "agents": _json(record.agents),
        "tags": _json(dict(record.tags)) if record.tags else None,
        "opening": record.opening or None,
    }
    lines = [f"ludotheque record {FORMAT}"]
    lines += [f"{key}: {value}" for key, value in values.items() if value is not None]
    for index, move in enumerate(record.moves):
        if ";" in move or not move.isprintable():
            raise InputError(f"a record cannot hold the move {shorten(move)}")
        if index and not comments.get(index) and len(lines[-1]) + len(move) < _LINE_WIDTH:
            lines[-1] += f"; {move}"
        else:
            lines += [*comments.get(index, ()), f"moves: {move}"]
    lines += [line for index in comments if index >= len(record.moves) for line in comments[index]]
    result = f"{record.result} {_DECLARED}" if record.declared else record.result
    return [*lines, f"result: {result}"]


def write(record: Record) -> str:
    """The text of one game, which others can follow."""
    return "\n".join(_lines(record, {})) + "\n\n"


def split_games(text: str) -> list[str]:
    """The text of each game of a valid file. Together they are the whole file."""
    starts = [draft.start for draft in _drafts(text)]
    return [text[start:end] for start, end in pairwise([0, *starts[1:], len(text)])]


def rewrite(text: str, record: Record) -> str:
    """The `text` of one game, changed to hold `record`. Its comments keep their places."""
    (draft,) = _drafts(text)
    comments = {
        moves: [line for offset, line in found if offset < draft.end]
        for moves, found in draft.comments.items()
    }
    return text[: draft.start] + "\n".join(_lines(record, comments)) + text[draft.end :]


def recognises(text: str) -> bool:
    """Whether a file's `text` has the heading of a record."""
    return re.search(rf"(?im)^[ \t]*+{_HEADING.pattern}", text) is not None


@dataclass
class _Draft:
    """The lines of one game, not yet checked."""

    line: int
    start: int = 0  # where its heading begins in the file's text
    end: int = 0  # where its last `key: value` line ends
    # Each comment's place in the text and its line, by the number of moves that precede it.
    comments: dict[int, list[tuple[int, str]]] = field(default_factory=dict)
    values: dict[str, tuple[int, str]] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)
    move_lines: list[int] = field(default_factory=list)
    fault: Fault | None = None

    def add(self, line: int, text: str) -> None:
        name, colon, value = text.partition(":")
        if not colon:
            raise InputError(f"expected `key: value`, not {shorten(text, 60)}")
        if len(text) > MAX_VALUE_LENGTH:
            raise InputError(f"the line is longer than {MAX_VALUE_LENGTH:,} characters")
        key = name if name in _KEYS else one_of("key", name.strip(), _KEYS)
        if key == "moves":
            moves = [move for part in value.split(";") if (move := part.strip())]
            self.moves += moves
            self.move_lines += [line] * len(moves)
        elif key in self.values:
            raise InputError(f"duplicate key {key!r}, first set on line {self.values[key][0]}")
        else:
            self.values[key] = line, value.strip()

    def take(self, key: str, default: str = "") -> str:
        """A key's value. A fault found from now on is put down to its line."""
        self.line, value = self.values.get(key, (self.line, default))
        return value


def _drafts(text: str) -> Iterator[_Draft]:
    draft = None
    for number, match in enumerate(re.finditer(r"(?m)^.*$", text), 1):
        line = match[0].strip().lstrip("\ufeff")  # joined files keep their byte-order marks
        if heading := _HEADING.fullmatch(line):
            if draft:
                yield draft
            draft = _Draft(number, match.start())
            if heading[1] != str(FORMAT):
                cause = f"it has record format {shorten(heading[1])}; this version reads {FORMAT}"
                draft.fault = Fault(number, cause)
        elif line.startswith("#"):
            if draft:
                draft.comments.setdefault(len(draft.moves), []).append((match.start(), match[0]))
        elif line:
            if draft is None:
                cause = f"expected `ludotheque record {FORMAT}`, not {shorten(line, 60)}"
                draft = _Draft(number, fault=Fault(number, cause))
            draft.end = match.end()
            try:
                if not draft.fault:
                    draft.add(number, line)
            except InputError as error:
                draft.fault = Fault(number, str(error))
    if draft:
        yield draft


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{shorten(key)} is given twice")
        mapping[key] = value
    return mapping


def _read_json(key: str, text: str, kind: type) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=_without_duplicates)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{key} is not valid JSON: {getattr(error, 'msg', error)}") from None
    if not isinstance(value, kind):
        raise InputError(f"{key} must be a JSON {'list' if kind is list else 'object'}")
    return value


@lru_cache(maxsize=64)
def _game(kind: Any, text: str) -> Game[Any]:
    options = _read_json("options", text, dict)
    kind.checked_options(options)  # a key may not even be an argument's name
    game: Game[Any] = kind(**options)
    return game


def _read_game(draft: _Draft, trust: bool) -> Game[Any]:
    name = registered_class(draft.take("game"), trust=trust).name  # first, to blame the right line
    kind: Any = registered_class(name, whole_number("version", draft.take("version"), 0, None))
    return _game(kind, draft.take("options", "{}"))


def _read_result(text: str, game: Game[Any], reached: str) -> tuple[str, bool]:
    if plain_name(text) == plain_name(reached):
        return reached, False
    for result in (DRAW, *map(win_for, range(game.players))) if reached == UNFINISHED else ():
        if plain_name(text) == plain_name(result + _DECLARED):
            return result, True
    raise InputError(f"the result is {shorten(text)}, but the moves give {reached!r}")


def _checked(draft: _Draft, trust: bool) -> Record:
    for key in _REQUIRED:
        if key not in draft.values:
            hint = "; is it cut off?" if key == "result" else ""
            raise InputError(f"the key {key!r} is missing{hint}")
    game = _read_game(draft, trust)
    seed = whole_number("seed", draft.take("seed"), 0, None)
    agents = _read_json("agents", draft.take("agents"), list)
    if len(agents) != game.players or not all(isinstance(name, str) for name in agents):
        raise InputError(f"agents must list a name for each of the {game.players} seats")
    tags = _read_json("tags", draft.take("tags", "{}"), dict)
    if not all(isinstance(value, str) for value in tags.values()):
        raise InputError("the values of tags must be text")
    opening = whole_number("opening", draft.take("opening", "0"), 0, len(draft.moves))
    try:
        moves, final = replay(game.initial_state(seed), draft.moves)
    except BadMoveError as error:
        draft.line = draft.move_lines[error.index]
        raise InputError(f"at move {error.index + 1}, {error}") from None
    result, declared = _read_result(draft.take("result"), game, result_of(final))
    return Record(game, seed, tuple(agents), moves, result, declared, opening, tags)


def read(text: str, options: Mapping[str, Any], trust: bool = False) -> Iterator[Record | Fault]:
    """Each game of a file's `text`. With `trust`, the module that a game names is imported."""
    if options:
        raise InputError("a record carries its own options, so none can be given")
    for draft in _drafts(text):
        try:
            yield draft.fault or _checked(draft, trust)
        except InputError as error:
            yield Fault(draft.line, str(error))
