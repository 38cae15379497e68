"""Reading files as people save them, writing them without losing anything, and locking them.

An output that the user named is a `NewFile`. A file in a folder that the program owns, such as a
run folder or the cache, is replaced with `write_atomically`.
"""

import codecs
import contextlib
import glob
import hashlib
import logging
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import BinaryIO

from ludotheque.support.errors import InputError, shorten
from ludotheque.support.threads import uninterrupted

PathName = str | os.PathLike[str]

_LOGGER = logging.getLogger("ludotheque")
_PACKAGE = Path(__file__).parent.parent
_USUAL_ENCODING = "cp1252"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def as_path(name: PathName) -> Path:
    """The path of a file that the user named, with `~` expanded."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name) or "\0" in os.fspath(name):
        raise InputError(f"expected the name of a file, not {shorten(name)}")
    return Path(os.path.expanduser(name))


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Read a whole file. Raise InputError if it cannot be read or is larger than `max_bytes`."""
    try:
        with path.open("rb") as file:
            # A pipe has no size, and a sized file must not make us reserve the whole limit.
            size = os.fstat(file.fileno()).st_size or max_bytes
            data = file.read(size + 1) if size <= max_bytes else None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if data is None or len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    return data


def _checked_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"unknown encoding {shorten(name)}; give one such as cp1250") from None
    return name


def _decode(data: bytes, encoding: str | None) -> tuple[str, str | None]:
    """Give the text, and also the encoding if it had to be guessed."""
    for mark, marked in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(marked), None
    if encoding and (data.isascii() or "\n".encode(encoding) != b"\n"):
        return data.decode(encoding), None
    if b"\0" in data[:2]:
        guessed = "utf-16-le" if data[0] else "utf-16-be"
        return data.decode(guessed), guessed
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig"), None

    def decode_line(line: bytes) -> str:  # collections are joined from files of many origins
        try:
            return line.decode("utf-8-sig")
        except UnicodeDecodeError:
            return line.decode(encoding or _USUAL_ENCODING, "strict" if encoding else "replace")

    text = "".join(map(decode_line, data.splitlines(keepends=True)))
    return text, None if encoding else _USUAL_ENCODING


def read_text(
    path: Path,
    max_bytes: int,
    encoding: str | None = None,
    on_guess: Callable[[str], None] | None = None,
) -> str:
    """Read a file of at most `max_bytes`, as `decode_text` does."""
    return decode_text(read_bytes(path, max_bytes), path, encoding, on_guess)


def decode_text(
    data: bytes,
    path: Path,
    encoding: str | None = None,
    on_guess: Callable[[str], None] | None = None,
) -> str:
    """The text in `data`, which came from `path`, with its line ends made uniform.

    Unicode is recognised. Other lines are read in `encoding`, or else as Windows-1252, which
    includes Latin-1. `on_guess` is given the name of an encoding that was only guessed.
    """
    encoding = None if encoding is None else _checked_encoding(encoding)
    try:
        text, guessed = _decode(data, encoding)
    except UnicodeError as error:
        kind = f"{encoding} text" if encoding else "text"
        reason = getattr(error, "reason", error)
        raise InputError(f"{path} is not a {kind} file, or is cut off ({reason})") from error
    if "\0" in text:
        raise InputError(f"{path} is not a text file")
    if guessed and on_guess:
        on_guess(guessed)
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


@contextlib.contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Make an OSError from the block name `path`. That of a full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextlib.contextmanager
def _partial_beside(path: Path) -> Iterator[Path]:
    """A hidden name in the folder of `path`. Whatever still has it after the block is removed."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with naming_file(path):
            yield partial
    finally:
        if partial.exists():
            partial.unlink()


@contextlib.contextmanager
def _synced(path: Path) -> Iterator[BinaryIO]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: Path, data: bytes | memoryview | str) -> None:
    """Replace a file whole, or raise OSError and leave it as it was."""
    with _partial_beside(path) as partial:
        with _synced(partial) as file:
            file.write(data.encode() if isinstance(data, str) else data)
        partial.replace(path)


def _digest(path: Path) -> bytes | None:
    """A hash of the content of a plain file, or None for anything else."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _create(path: Path) -> bool:
    """Create an empty file, unless the name is taken. Of several processes, only one succeeds."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def check_folder_of(path: Path) -> None:
    """Raise InputError unless a file can be written at `path`, as far as its folder goes."""
    if not os.path.isdir(path.parent):
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: its folder is read-only")


class NewFile:
    """An output that the user named. The name is checked now, and the file is written later.

    It is written whole or not at all, and never over what somebody else wrote. If the file has
    appeared or changed meanwhile, the output goes to a free name beside it, such as `games-2.txt`,
    with a warning. So read `path` after writing. With `exists`, the file is there already, and its
    present content may be replaced.
    """

    def __init__(self, name: PathName, *, exists: bool = False) -> None:
        self.path = self._named = path = as_path(name)
        # An empty file, as `mktemp` makes, holds nothing to lose.
        is_ours = exists or (os.path.isfile(path) and not os.path.getsize(path))
        self._digest = _digest(path) if is_ours else None
        if os.path.lexists(path) and not self._digest:
            raise InputError(f"{path} already exists; remove it, or choose another name")
        check_folder_of(path)

    def is_named(self, name: PathName) -> bool:
        """Whether `name` means this file."""
        return os.path.realpath(as_path(name)) == os.path.realpath(self.path)

    @contextlib.contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """Open a file that becomes the whole output if the block ends well."""
        with _partial_beside(self.path) as partial:
            with _synced(partial) as file:
                yield file
            digest = _digest(partial)
            with uninterrupted():
                self._claim_name()
                with contextlib.suppress(OSError):  # some file systems have no permissions
                    shutil.copymode(self.path, partial)
                partial.replace(self.path)
                self._digest = digest

    def write(self, data: bytes | str) -> None:
        """Make `data` the whole output. A first Ctrl-C waits until that is done."""
        with uninterrupted(), self.writing() as file:
            file.write(data.encode() if isinstance(data, str) else data)

    def _claim_name(self) -> None:
        if (self._digest and self._digest == _digest(self.path)) or _create(self.path):
            return
        names = (self._named.with_stem(f"{self._named.stem}-{number}") for number in count(2))
        taken, self.path = self.path, next(filter(_create, names))
        _LOGGER.warning("something else has written %s, so this goes to %s", taken, self.path)


@contextlib.contextmanager
def locked(lock_file: Path, if_held: str, *, wait: bool = False) -> Iterator[None]:
    """Hold a lock between processes for the block. A process that dies releases it.

    If another process holds it, this raises InputError with the message `if_held`. With `wait`, it
    logs that message and waits.
    """
    import filelock  # slow to import, and seldom needed

    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        if not wait:
            raise InputError(if_held) from None
        _LOGGER.warning(if_held)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def expand_pattern(name: PathName) -> list[str]:
    """The paths that `name` matches, in order. If it exists or matches none, it stays as it is."""
    text = os.fspath(name)
    pattern = os.path.expanduser(text)
    return [text] if os.path.lexists(pattern) else sorted(glob.glob(pattern)) or [text]


def shipped_folder(name: str) -> Path:
    """The folder of this `name`: inside the package in a wheel, and in the clone otherwise."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent.parent / name


def shipped_configs() -> dict[str, Path]:
    """Each config's file, by its name."""
    return {path.stem: path for path in sorted(shipped_folder("configs").glob("*.yaml"))}
