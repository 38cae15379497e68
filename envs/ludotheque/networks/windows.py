"""What a local network sees of an observation: a window around each action."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.jit.compiler import GAMELESS, ByteTable, Float32Table, Ints, IntTable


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
