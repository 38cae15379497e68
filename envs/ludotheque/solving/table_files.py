"""Solved tables in the cache folder, and the counts of their results.

A file holds a header, with a version and a checksum, and then 16-bit codes. The checksum covers the
table's name, which ends in a digest of the rules that built it. A file appears whole or not at all,
and one that fails its check is built again. So a fault costs time and nothing else.
"""

import contextlib
import hashlib
import logging
import os
import re
import shutil
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol, runtime_checkable

import numpy as np
from numba import types
from numpy.typing import NDArray

from ludotheque.jit.cache import cache_folder
from ludotheque.solving.answers import DRAW, UNKNOWN, WON
from ludotheque.support.errors import InputError
from ludotheque.support.files import locked, write_atomically

Codes = Annotated[NDArray[np.int16], types.int16[::1]]  # of solving.answers

FORMAT = 2  # raise it when the header or the meaning of the codes changes
_HEADER = struct.Struct("<16sqq32s")  # a mark, the format, the number of codes, and their SHA-256
_CODE_BYTES = 2
_MEMORY_FACTOR = 1.5  # building takes the table and the lists of its largest slice
_COUNTED_AT_ONCE = 1 << 22

_log = logging.getLogger(__name__)
_opened: dict[Path, Codes] = {}
_one_builder = threading.RLock()


def table_path(name: str) -> Path:
    """The file of the table called `name`, whether or not it exists."""
    return cache_folder() / "tables" / f"{name}.v{FORMAT}.table"


def file_size(entries: int) -> int:
    """The bytes that a table of so many `entries` takes."""
    return _HEADER.size + _CODE_BYTES * entries


def size_text(size: float) -> str:
    """A `size` in bytes, for people."""
    for unit in ("kB", "MB", "GB", "TB"):
        size /= 1000
        if size < 1000 or unit == "TB":
            break
    return f"{size:,.1f} {unit}"


def _header(name: str, codes: Codes) -> bytes:
    checksum = hashlib.sha256(name.encode())
    checksum.update(codes.data)
    return _HEADER.pack(b"ludotheque table", FORMAT, len(codes), checksum.digest())


def _read(name: str, entries: int) -> Codes | None:
    try:
        content = np.asarray(np.memmap(table_path(name), np.uint8, "r"))
    except (OSError, ValueError):  # the second is for an empty file
        return None
    if len(content) != file_size(entries):
        return None
    codes = content[_HEADER.size :].view(np.int16)
    return codes if content[: _HEADER.size].tobytes() == _header(name, codes) else None


def _free_memory() -> float:
    """The least of what the system and a container say; infinite if neither does."""
    limits = [float("inf")]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with contextlib.suppress(OSError):
        available = re.findall(r"MemAvailable:\s*(\d+) kB", Path("/proc/meminfo").read_text())
        limits += [1024 * int(kilobytes) for kilobytes in available]
    with contextlib.suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def check_room(name: str, entries: int, on_disk: bool = True) -> None:
    """Refuse to build the table `name` if its `entries` do not fit in memory, or `on_disk`."""
    size, folder = file_size(entries), table_path(name).parent
    start = f"the table {name} takes {size_text(size)}"
    if (needed := _MEMORY_FACTOR * size) > (free := _free_memory()):
        raise InputError(
            f"{start}, and {size_text(needed)} of memory to build; {size_text(free)} is free"
        )
    if on_disk:
        folder.mkdir(parents=True, exist_ok=True)
        if size > (free := shutil.disk_usage(folder).free):
            raise InputError(f"{start}; {size_text(free)} is free in {folder}")


@contextlib.contextmanager
def _only_builder(path: Path) -> Iterator[None]:
    """Wait for another process that builds this table. Without a lock, both just build it."""
    waiting = f"waiting for another process to build {path}"
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError, NotImplementedError):
            held.enter_context(locked(path.with_suffix(".lock"), waiting, wait=True))
            for left_by_a_kill in path.parent.glob(f".{path.name}.*.partial"):
                left_by_a_kill.unlink()
        yield


def _build(name: str, entries: int, fill: Callable[[Codes], None], must_keep: bool) -> Codes:
    check_room(name, entries, must_keep)
    if os.path.exists(table_path(name)):
        _log.warning("%s is damaged, and is being built again", table_path(name))
    content = np.zeros(file_size(entries), np.uint8)
    codes = content[_HEADER.size :].view(np.int16)
    fill(codes)
    content[: _HEADER.size] = np.frombuffer(_header(name, codes), np.uint8)
    try:
        write_atomically(table_path(name), content.data)
    except OSError as error:
        if must_keep:
            raise
        _log.warning(
            "the table %s could not be saved, and will be built again next time: %s",
            name,
            error,
        )
        return codes
    mapped = _read(name, entries)
    return codes if mapped is None else mapped


def open_table(
    name: str, entries: int, fill: Callable[[Codes], None], must_keep: bool = False
) -> Codes:
    """The table `name`, memory-mapped. If it is missing or damaged, `fill` writes its `entries`.

    A table that cannot be stored lasts as long as the process; with `must_keep`, that is an error.
    """
    path = table_path(name)
    if path not in _opened:
        with _one_builder:
            codes = _opened[path] if path in _opened else _read(name, entries)
            if codes is None:
                with _only_builder(path):
                    codes = _read(name, entries)
                    if codes is None:
                        codes = _build(name, entries, fill, must_keep)
            _opened[path] = codes
    return _opened[path]


def table_in_memory(name: str, entries: int, fill: Callable[[Codes], None]) -> Codes:
    """As `open_table`, for a table that must not outlive this process."""
    path = table_path(name)
    with _one_builder:
        if path not in _opened:
            check_room(name, entries, on_disk=False)
            codes = np.zeros(entries, np.int16)
            fill(codes)
            _opened[path] = codes
    return _opened[path]


@dataclass(frozen=True)
class Census:
    """Some positions, counted by their result for the side to move, finished ones included."""

    name: str
    positions: int
    wins: int
    draws: int
    losses: int
    longest_win: int | None
    longest_win_from: str | None


def take_census(
    name: str, codes: Codes, parts: Iterable[tuple[range, int]], text_at: Callable[[int], str]
) -> Census:
    """Count `parts` of `codes`: ranges of indices, each with how many times it counts.

    `text_at` gives the position at an index, and `name` is the census's own.
    """
    wins = draws = losses = 0
    slowest, example = WON + 1, None
    for part, weight in parts:
        for first in part[::_COUNTED_AT_ONCE]:
            chunk = codes[first : min(first + _COUNTED_AT_ONCE, part.stop)]
            wins += weight * int(np.count_nonzero(chunk > DRAW))
            draws += weight * int(np.count_nonzero(chunk == DRAW))
            losses += weight * int(np.count_nonzero(chunk < UNKNOWN))
            at = int(np.where(chunk > DRAW, chunk, WON + 1).argmin())
            if DRAW < chunk[at] < slowest:
                slowest, example = int(chunk[at]), first + at
    longest = (None, None) if example is None else (WON - slowest, text_at(example))
    return Census(name, wins + draws + losses, wins, draws, losses, *longest)


@dataclass(frozen=True)
class Survey:
    """A stored table: its file, its contents, and what a reader should know of them."""

    path: Path
    counts: list[Census]
    notes: list[str]


@runtime_checkable
class BuildsTables(Protocol):
    """A solver that keeps a tablebase has this method, which `ludotheque solve` calls."""

    def build_table(self, pieces: int | None, threads: int) -> Survey:
        """Store the table for up to so many `pieces`, or the usual one, using so many `threads`."""
