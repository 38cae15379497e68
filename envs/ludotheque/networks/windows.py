"""What a local network sees of an observation: a window around each action."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.jit.compiler import (
    GAMELESS,
    Bytes,
    ByteTable,
    Float32Table,
    Ints,
    IntTable,
    rule,
    unsigned_range,
)

_ENTRY_BITS = 32


def _copy_windows(
    observations: ByteTable, windows: IntTable, rows: Ints, actions: Ints, out: Float32Table
) -> None:
    for pair in range(len(rows)):
        observation, window = observations[rows[pair]], windows[actions[pair]]
        for entry in range(len(window)):
            out[pair, entry] = observation[np.uint64(window[entry])]


def look_around(
    observations: Any, windows: IntTable, rows: Ints, actions: Ints
) -> NDArray[np.float32]:
    """A line for each row and action. Past its last entry, an observation reads a 0, then a 1."""
    extended = np.empty((len(observations), observations.shape[1] + 2), np.int8)
    extended[:, :-2], extended[:, -2:] = observations, (0, 1)
    out = np.empty((len(rows), windows.shape[1]), np.float32)
    GAMELESS[_copy_windows](extended, windows, rows, actions, out)
    return out


def without_constants(windows: IntTable, entries: int) -> IntTable:
    """The `windows` for `list_ones`, which need not look outside an observation of these `entries`.

    A row begins with the number of its inputs. Each of them then has its index in the window as the
    high bits, and its entry in the observation as the low ones.
    """
    table = np.zeros((len(windows), 1 + windows.shape[1]), np.int64)
    for row, window in zip(table, windows, strict=True):
        inputs = np.flatnonzero(window < entries)
        row[: 1 + len(inputs)] = len(inputs), *(inputs << _ENTRY_BITS | window[inputs])
    return table


@rule
def list_ones(window: Ints, observations: Bytes, start: int, out: Ints, at: int) -> int:
    """List the inputs that are 1 in the observation at `start`, and give their number.

    `window` is a row of `without_constants`.
    """
    count = 0
    for index in unsigned_range(1, window[0] + 1):
        out[np.uint64(at + count)] = window[index] >> _ENTRY_BITS
        count += observations[np.uint64(start + (window[index] & (1 << _ENTRY_BITS) - 1))]
    return count
