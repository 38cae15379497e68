"""Finding files, reading text as people save it, and writing files that are never half done."""

import codecs
import contextlib
import glob
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from ludotheque.support.errors import InputError, shorten

_USUAL_ENCODING = "cp1252"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    """The text of a file of at most `max_bytes`, with its line ends made uniform.

    Unicode is recognised. Other lines are read in `encoding`, or else as Windows-1252, which
    includes Latin-1. `on_guess` is given the name of an encoding that was only guessed.
    """
    encoding = None if encoding is None else _checked_encoding(encoding)
    try:
        text, guessed = _decode(read_bytes(path, max_bytes), encoding)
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
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` if the block ends well, and is removed if not."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with naming_file(path):
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        if partial.exists():
            partial.unlink()


def write_atomically(path: Path, data: bytes | memoryview | str) -> None:
    """Replace a file whole, or raise OSError and leave it as it was."""
    with replacing(path) as file:
        file.write(data.encode() if isinstance(data, str) else data)


def expand_pattern(name: str | os.PathLike[str]) -> list[str]:
    """The paths that `name` matches, in order. If it exists or matches none, it stays as it is."""
    text = os.fspath(name)
    pattern = os.path.expanduser(text)
    return [text] if os.path.lexists(pattern) else sorted(glob.glob(pattern)) or [text]


_PACKAGE = Path(__file__).parent.parent


def shipped_folder(name: str) -> Path:
    """The folder of this `name`: inside the package in a wheel, and in the clone otherwise."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent.parent / name


def shipped_configs() -> dict[str, Path]:
    """Each config's file, by its name."""
    return {path.stem: path for path in sorted(shipped_folder("configs").glob("*.yaml"))}
