"""Turns and mirrors of a board, applied to observations and to whatever goes by action."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ludotheque.support.errors import InputError, shorten


class Symmetry(NamedTuple):
    """A rotation or a reflection of the board.

    It sends observation entry `i` to `observation[i]`, and action `a` to `actions[a]`.
    """

    observation: Sequence[int]
    actions: Sequence[int]


class SymmetryTables:
    """A game's `symmetries` as arrays, with a row for each."""

    def __init__(self, symmetries: Sequence[Symmetry]) -> None:
        self._actions = np.array([each.actions for each in symmetries], np.int64)
        self._action_sources = np.argsort(self._actions)
        self._entry_sources = np.argsort([each.observation for each in symmetries])

    def apply(
        self, which: ArrayLike, observations: ArrayLike, others: Sequence[ArrayLike]
    ) -> tuple[NDArray[Any], ...]:
        """As `Game.apply_symmetry`, with `which` for its `symmetry`, and its `others`."""
        chosen, entries = np.asarray(which), np.asarray(observations)
        (count, size), actions = self._entry_sources.shape, self._actions.shape[1]
        rows = entries.shape[:-1]
        if entries.shape[-1:] != (size,):
            raise InputError(f"expected observations of {size} entries, not shape {entries.shape}")
        if (
            chosen.dtype.kind not in "iu"
            or chosen.shape not in ((), rows)
            or _outside(chosen, count)
        ):
            raise InputError(
                f"symmetry must be an index from 0 to {count - 1}, or one for each observation, "
                f"not {shorten(which, 60)}"
            )
        images = [_gathered(entries, self._entry_sources[chosen])]
        for array in map(np.asarray, others):
            if array.shape == (*rows, actions):
                images.append(_gathered(array, self._action_sources[chosen]))
            elif array.shape == rows and array.dtype.kind == "f":
                images.append(array.copy())
            elif array.shape == rows and array.dtype.kind in "iu" and not _outside(array, actions):
                images.append(self._actions[chosen, array])
            else:
                raise InputError(
                    f"expected masks or targets of shape {(*rows, actions)}, or an action or a "
                    f"value for each observation, not {array.dtype} of shape {array.shape}"
                )
        return tuple(images)


def _outside(indices: NDArray[Any], count: int) -> bool:
    return bool(((indices < 0) | (indices >= count)).any())


def _gathered(array: NDArray[Any], sources: NDArray[Any]) -> NDArray[Any]:
    if sources.ndim == 1:
        return array.take(sources, axis=-1)
    return np.take_along_axis(array, sources, axis=-1)
