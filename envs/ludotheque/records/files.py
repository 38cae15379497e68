"""Files of records, in our format or in a game's own."""

import importlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, cast

from ludotheque.core.game import Game
from ludotheque.core.record import Fault, Record
from ludotheque.games import GAMES
from ludotheque.records import text_format
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.files import read_text, write_atomically

MAX_BYTES = 100_000_000
MAX_GAMES = 1_000_000
PathName = str | os.PathLike[str]


class Format(Protocol):
    """What `text_format` provides, and each module that a game lists in `record_formats`."""

    def recognises(self, text: str) -> bool: ...

    def read(self, text: str, options: Mapping[str, Any]) -> Iterator[Record | Fault]: ...

    def write(self, record: Record) -> str: ...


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


def check_file(name: PathName, options: Mapping[str, Any]) -> Iterator[Record | InputError]:
    """Each game of a file, replayed: its record, or what is wrong with it."""
    path = _as_path(name)
    text = read_text(path, MAX_BYTES)
    if not text.strip():
        raise InputError(f"{path} is empty")
    others = _formats(GAMES.values())
    candidates: list[Format] = [text_format, *others.values()]
    recognised = (each for each in candidates if each.recognises(text))
    chosen = next(recognised, others.get(path.suffix.lower()))
    number = 0
    for number, entry in enumerate(chosen.read(text, options) if chosen else (), 1):
        if number > MAX_GAMES:
            raise InputError(f"{path} holds more than the limit of {MAX_GAMES:,} games")
        if isinstance(entry, Fault):
            yield InputError(f"{path}, line {entry.line}, game {number}: {entry.cause}")
        else:
            yield entry
    if not number:
        raise InputError(
            f"{path} holds no game: it is neither a record nor a {'/'.join(others)} file"
        )


def read_records(path: PathName, *, skip_invalid: bool = False, **options: Any) -> list[Record]:
    """The games of a record or PDN file, with every move checked.

    An invalid game raises InputError, unless `skip_invalid`. `options` are the game's, for PDN.
    """
    records = []
    for entry in check_file(path, options):
        if isinstance(entry, Record):
            records.append(entry)
        elif not skip_invalid:
            raise entry
    return records


class NewFile:
    """A file to be written later. It is checked now, and never replaces what another wrote."""

    def __init__(self, name: PathName) -> None:
        self.path = _as_path(name)
        self._written = b""
        self._check()

    def is_named(self, name: PathName) -> bool:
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
            data += self._format_for(record.game).write(record).encode()
            if len(data) > MAX_BYTES:
                raise InputError(
                    f"{self.path} would pass the limit of {MAX_BYTES:,} bytes; record fewer games"
                )

    def save(self, records: Iterable[Record]) -> None:
        data = bytearray()
        self.encode(records, data)
        self.write(bytes(data))
