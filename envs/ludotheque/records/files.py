"""Files of records, in our format or in a game's own."""

import importlib
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, cast

from ludotheque.core.game import Game
from ludotheque.core.record import Fault, Record
from ludotheque.games import GAMES
from ludotheque.records import text_format
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.files import read_text, write_atomically
from ludotheque.support.text import printable

MAX_BYTES = 100_000_000
MAX_GAMES = 1_000_000
_FEW = 3
_LOGGER = logging.getLogger("ludotheque")
PathName = str | os.PathLike[str]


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


def _as_path(name: PathName) -> Path:
    if not isinstance(name, str | os.PathLike) or not os.fspath(name) or "\0" in os.fspath(name):
        raise InputError(f"expected the name of a file, not {shorten(name)}")
    return Path(os.path.expanduser(name))


def _format_of(path: Path, text: str) -> Format | None:
    others = _formats(GAMES.values())
    candidates: list[Format] = [text_format, *others.values()]
    recognised = (each for each in candidates if each.recognises(text))
    return next(recognised, others.get(path.suffix.lower()))


def holds_records(path: Path, text: str) -> bool:
    """Whether the `text` or the suffix of the file at `path` is that of a file of games."""
    return _format_of(path, text) is not None


def _entries(path: Path, text: str, options: Mapping[str, Any]) -> list[Record | Fault]:
    if not text.strip():
        raise InputError(f"{path} is empty")
    chosen = _format_of(path, text)
    entries = list(islice(chosen.read(text, options), MAX_GAMES + 1)) if chosen else []
    if len(entries) > MAX_GAMES:
        raise InputError(f"{path} holds more than the limit of {MAX_GAMES:,} games")
    if not entries:
        suffixes = "/".join(_formats(GAMES.values()))
        raise InputError(f"{path} holds no game: it is neither a record nor a {suffixes} file")
    return entries


class CheckedFile:
    """The games of a file, replayed. Iterating gives each one's record, or what is wrong with it.

    `warnings` has a line for each kind of guess, and `diagnosis` says why most games fail, if that
    is known.
    """

    def __init__(self, name: PathName, options: Mapping[str, Any], encoding: str | None) -> None:
        self.path = path = _as_path(name)
        guessed: list[str] = []
        self.entries = _entries(path, read_text(path, MAX_BYTES, encoding, guessed.append), options)
        self.warnings = [
            f"{path} is not UTF-8, and was read as {each}; if names look wrong, give its encoding, "
            "as in --encoding cp1250"
            for each in guessed
        ]
        self.warnings += self._guesses()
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
) -> CheckedFile:
    """Replay every game of a file, and `warn` once of each kind of guess. See `read_records`."""
    checked = CheckedFile(name, options, encoding)
    for warning in checked.warnings:
        warn(printable(warning))
    return checked


def read_records(
    path: PathName, *, skip_invalid: bool = False, encoding: str | None = None, **options: Any
) -> list[Record]:
    """Read the games of a record or PDN file, and check every move.

    An invalid game raises InputError, unless you set `skip_invalid`. Give an `encoding`, such as
    "cp1250", for a file that is not Unicode. Further keywords are game options for a PDN file.
    Whatever had to be guessed is logged as a warning of the logger "ludotheque".
    """
    checked = check_file(path, options, encoding)
    error = next((entry for entry in checked if isinstance(entry, InputError)), None)
    if error and not skip_invalid:
        raise InputError(f"{checked.diagnosis}. {error}") if checked.diagnosis else error
    if checked.diagnosis:
        _LOGGER.warning(printable(checked.diagnosis))
    return [entry for entry in checked.entries if isinstance(entry, Record)]


class NewFile:
    """A file to be written later. It is checked now, and never replaces what another wrote."""

    def __init__(self, name: PathName) -> None:
        self.path = _as_path(name)
        self._written = b""
        self._check()

    def is_named(self, name: PathName) -> bool:
        """Whether `name` means this file."""
        return os.path.abspath(_as_path(name)) == os.path.abspath(self.path)

    def _check(self) -> None:
        path = self.path
        if os.path.lexists(path) and not self._is_ours():
            raise InputError(f"{path} already exists; remove it, or choose another name")
        if not os.path.isdir(path.parent):
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: its folder is read-only")

    def _is_ours(self) -> bool:
        """Whether it is as we left it. An empty file, as `mktemp` makes, holds nothing to lose."""
        path = self.path
        is_plain = path.is_file() and not path.is_symlink()
        same_size = is_plain and path.stat().st_size == len(self._written)
        return same_size and path.read_bytes() == self._written

    def write(self, data: bytes) -> None:
        """Make `data` its whole content."""
        self._check()
        write_atomically(self.path, data)
        self._written = data


class RecordFile(NewFile):
    """A new file of records, in the format that its suffix names."""

    def __init__(self, name: PathName, game: Game[Any]) -> None:
        super().__init__(name)
        self._format_for(game)

    def _format_for(self, game: Game[Any]) -> Format:
        suffix = self.path.suffix.lower()
        if suffix in game.record_formats:
            return _formats([type(game)])[suffix]
        if any(suffix in kind.record_formats for kind in GAMES.values()):
            raise InputError(
                f"a {suffix} file cannot hold {game.name}; use a name such as games.txt"
            )
        return text_format

    def encode(self, records: Iterable[Record], data: bytearray) -> None:
        """Add records to the bytes of the file, as long as it could be read back."""
        for record in records:
            encoded = self._format_for(record.game).write(record).encode()
            if len(data) + len(encoded) > MAX_BYTES:
                raise InputError(
                    f"{self.path} would pass the limit of {MAX_BYTES:,} bytes; record fewer games"
                )
            data += encoded

    def save(self, records: Iterable[Record]) -> None:
        """Make these records its whole content."""
        data = bytearray()
        self.encode(records, data)
        self.write(bytes(data))
