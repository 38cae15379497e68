"""Files of records, in our format or in a game's own."""

import importlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, cast

from ludotheque.core.game import Game
from ludotheque.core.record import Fault, Record
from ludotheque.games import GAMES
from ludotheque.records import text_format
from ludotheque.support.errors import InputError, Setting, advice
from ludotheque.support.files import (
    NewFile,
    PathName,
    as_path,
    check_folder_of,
    decode_text,
    locked,
    read_text,
)
from ludotheque.support.text import printable

MAX_BYTES = 100_000_000
MAX_GAMES = 1_000_000
_FEW = 3
_AN_ENCODING = Setting("encoding", "cp1250")
_LOGGER = logging.getLogger("ludotheque")


class Format(Protocol):
    """What `text_format` provides, and each module that a game lists in `record_formats`."""

    def recognises(self, text: str) -> bool:
        """Whether a file's text is plainly in this format."""

    def read(self, text: str, options: Mapping[str, Any]) -> Iterator[Record | Fault]:
        """Each game of a file's `text`, with the game `options` that the user gave."""

    def write(self, record: Record) -> str:
        """The text of one game, which others can follow."""


def _formats(kinds: Iterable[type[Game[Any]]]) -> dict[str, Format]:
    return {
        suffix: cast(Format, importlib.import_module(module))
        for kind in kinds
        for suffix, module in kind.record_formats.items()
    }


def _format_of(path: Path, text: str) -> Format | None:
    others = _formats(GAMES.values())
    candidates: list[Format] = [text_format, *others.values()]
    recognised = (each for each in candidates if each.recognises(text))
    return next(recognised, others.get(path.suffix.lower()))


def holds_records(path: Path, text: str) -> bool:
    """Whether the `text` or the suffix of the file at `path` is that of a file of games."""
    return _format_of(path, text) is not None


def _entries(
    path: Path, text: str, options: Mapping[str, Any], trust: bool
) -> list[Record | Fault]:
    if not text.strip():
        raise InputError(f"{path} is empty")
    chosen = _format_of(path, text)
    if chosen is text_format:  # the only format that can name a module
        found = text_format.read(text, options, trust)
    else:
        found = chosen.read(text, options) if chosen else iter(())
    entries = list(islice(found, MAX_GAMES + 1))
    if len(entries) > MAX_GAMES:
        raise InputError(f"{path} holds more than the limit of {MAX_GAMES:,} games")
    if not entries:
        suffixes = "/".join(_formats(GAMES.values()))
        raise InputError(f"{path} holds no game: it is neither a record nor a {suffixes} file")
    return entries


class CheckedFile:
    """The games in the `text` of the file at `path`, replayed with the game `options`.

    Iterating gives each game's record, or what is wrong with it. `warnings` has a line for each
    kind of guess, and `diagnosis` says why most games fail, if that is known.
    """

    def __init__(self, path: Path, text: str, options: Mapping[str, Any], trust: bool) -> None:
        self.path, self.text = path, text
        self.entries = _entries(path, text, options, trust)
        self.warnings = self._guesses()
        self.diagnosis = ""
        misfits = sum(isinstance(each, Fault) and each.maybe_other_variant for each in self.entries)
        if 2 * misfits > len(self.entries):
            self.diagnosis = (
                f"{path} is probably another variant: it names none, "
                f"and {misfits:,} of its {len(self.entries):,} games fail"
            )

    def _place(self, line: int, number: int) -> str:
        return f"{self.path}, line {line}, game {number}"

    def _guesses(self) -> list[str]:
        firsts: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for number, entry in enumerate(self.entries, 1):
            for kind, line, text in entry.guesses if isinstance(entry, Record) else ():
                firsts.setdefault(kind, f"{self._place(line, number)}: {text}")
                counts[kind] += 1
        return [
            f"{text} ({counts[kind]:,} games are like this)" if counts[kind] > 1 else text
            for kind, text in firsts.items()
        ]

    def __iter__(self) -> Iterator[Record | InputError]:
        for number, entry in enumerate(self.entries, 1):
            if isinstance(entry, Fault):
                yield InputError(f"{self._place(entry.line, number)}: {entry.cause}")
            else:
                yield entry

    def records(self, skip_invalid: bool = False) -> list[Record]:
        """The valid games. An invalid one raises InputError, unless you set `skip_invalid`."""
        error = next((entry for entry in self if isinstance(entry, InputError)), None)
        if error and not skip_invalid:
            raise InputError(f"{self.diagnosis}. {error}") if self.diagnosis else error
        if self.diagnosis:
            _LOGGER.warning(printable(self.diagnosis))
        return [entry for entry in self.entries if isinstance(entry, Record)]

    def errors(self) -> list[str]:
        """A line for each invalid game. Of those that fail for one reason, a few are listed."""
        lines: list[str] = []
        counts: Counter[str] = Counter()
        for number, entry in enumerate(self.entries, 1):
            if isinstance(entry, Fault):
                reason = self.diagnosis or entry.cause
                counts[reason] += 1
                if counts[reason] <= _FEW:
                    lines.append(f"{self._place(entry.line, number)}: {entry.cause}")
        if unlisted := counts.total() - len(lines):
            lines.append(f"{self.path}: {unlisted:,} more of its games fail likewise")
        return [self.diagnosis, *lines] if self.diagnosis else lines


def check_file(
    name: PathName,
    options: Mapping[str, Any],
    encoding: str | None = None,
    warn: Callable[[str], None] = _LOGGER.warning,
    *,
    trust: bool = False,
) -> CheckedFile:
    """Replay every game of a file, and `warn` once of each kind of guess. See `read_records`."""
    path, guessed = as_path(name), list[str]()
    text = read_text(path, MAX_BYTES, encoding, guessed.append)
    checked = CheckedFile(path, text, options, trust)
    remedy = advice("if names look wrong, give its encoding, as in {}", _AN_ENCODING)
    encodings = [f"{path} is not UTF-8, and was read as {each}{remedy}" for each in guessed]
    for warning in (*encodings, *checked.warnings):
        warn(printable(warning))
    return checked


def check_upload(content: bytes) -> CheckedFile:
    """Replay every game of a file with this `content`, which messages call "the file"."""
    name = Path("the file")
    return CheckedFile(name, decode_text(content, name), {}, trust=False)


def read_records(
    path: PathName,
    *,
    skip_invalid: bool = False,
    encoding: str | None = None,
    trust: bool = False,
    **options: Any,
) -> list[Record]:
    """Read the games of a record or PDN file, and check every move.

    An invalid game raises InputError, unless you set `skip_invalid`. Give an `encoding`, such as
    "cp1250", for a file that is not Unicode. `trust` lets a record of a hosted game import the
    module that it names. Further keywords are game options for a PDN file. Whatever had to be
    guessed is logged as a warning of the logger "ludotheque".
    """
    return check_file(path, options, encoding, trust=trust).records(skip_invalid)


class RecordFile(NewFile):
    """A new file of records, in the format that its suffix names.

    That format must be able to hold `game`, or every game if that is None.
    """

    def __init__(self, name: PathName, game: Game[Any] | None, *, exists: bool = False) -> None:
        super().__init__(name, exists=exists)
        if self._format_for(game) is text_format and game:
            text_format.options_text(game)  # refuses what it cannot hold before any game is played
        self._texts: dict[int, str] = {}  # of the games that `update` keeps, by number

    def _format_for(self, game: Game[Any] | None) -> Format:
        suffix = self.path.suffix.lower()
        if game and suffix in game.record_formats:
            return _formats([type(game)])[suffix]
        if any(suffix in kind.record_formats for kind in GAMES.values()):
            what = game.name if game else "every game"
            raise InputError(f"a {suffix} file cannot hold {what}; use a name such as games.txt")
        return text_format

    def _check_size(self, size: int) -> None:
        """Refuse a file that could not be read back."""
        if size > MAX_BYTES:
            raise InputError(
                f"{self.path} would pass the limit of {MAX_BYTES:,} bytes; record fewer games"
            )

    def encode(self, records: Iterable[Record], data: bytearray) -> None:
        """Add `records` to `data`, which are the bytes of the file so far."""
        for record in records:
            encoded = self._format_for(record.game).write(record).encode()
            self._check_size(len(data) + len(encoded))
            data += encoded

    def save(self, records: Iterable[Record]) -> None:
        """Make these records its whole content."""
        data = bytearray()
        self.encode(records, data)
        self.write(bytes(data))

    def update(self, records: Mapping[int, Record]) -> None:
        """Add or replace the games of these numbers, counted from 1, and keep all the others."""
        for number, record in records.items():
            self._texts[number] = self._text_of(number, record)
        data = "".join(self._texts.values()).encode()
        self._check_size(len(data))
        self.write(data)

    def _text_of(self, number: int, record: Record) -> str:
        return self._format_for(record.game).write(record)


class ResumedFile(RecordFile):
    """A file whose `records`, if it has any yet, are played on. Get one from `resumed`.

    `update` keeps the user's comments and tags, and leaves a game that has not changed as it is.
    """

    def __init__(
        self, path: Path, encoding: str | None, game: Game[Any] | None, trust: bool
    ) -> None:
        has_content = path.is_file() and path.stat().st_size > 0
        super().__init__(path.resolve() if path.is_symlink() else path, game, exists=has_content)
        self.records: list[Record] = []
        if has_content:
            checked = check_file(path, {}, encoding, trust=trust)
            self.records = checked.records()
            if not text_format.recognises(checked.text):
                raise InputError(f"{path} could lose its comments and variations; use a new file")
            self._originals = text_format.split_games(checked.text.removesuffix("\n") + "\n")
            self._texts = dict(enumerate(self._originals, 1))

    def _text_of(self, number: int, record: Record) -> str:
        if number > len(self.records):
            return super()._text_of(number, record)
        text, original = self._originals[number - 1], self.records[number - 1]
        record = replace(record, tags={**original.tags, **record.tags})
        return text if record == original else text_format.rewrite(text, record)


@contextmanager
def resumed(
    name: PathName,
    encoding: str | None = None,
    game: Game[Any] | None = None,
    *,
    trust: bool = False,
) -> Iterator[ResumedFile]:
    """Take over a file of records, new or not. No other process can do so within the block.

    `game` is as for `RecordFile`, and `encoding` and `trust` as for `read_records`.
    """
    path = as_path(name)
    check_folder_of(path)
    lock_file = path.resolve().with_name(f".{path.resolve().name}.lock")
    with locked(lock_file, f"another program is recording its games in {name}"):
        try:
            yield ResumedFile(path, encoding, game, trust)
        finally:
            with suppress(OSError):  # Windows cannot remove a file that is open
                lock_file.unlink()
