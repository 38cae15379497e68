"""Reading text as people save it, and writing files that are never left half done."""

import codecs
import os
import secrets
from pathlib import Path

from ludotheque.support.errors import InputError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, max_bytes: int) -> bytes:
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


def _decode(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if b"\0" in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Latin-1 file, with its line ends made uniform."""
    try:
        text = _decode(read_bytes(path, max_bytes))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not a text file, or is cut off ({error.reason})") from error
    if "\0" in text:
        raise InputError(f"{path} is not a text file")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def write_atomically(path: Path, data: bytes | str) -> None:
    """Replace a file whole, or raise OSError and leave it as it was."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if partial.exists():
            partial.unlink()
