"""Observations as boards: planes for convolutions, and rotations and reflections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ludotheque.jit.interpreter import IS_INTERPRETED
from ludotheque.jit.vectors import KINDS, gather_kernel
from ludotheque.support.errors import InputError, RulesError, shorten


@dataclass(frozen=True)
class PlaneLayout:
    """Says where a game's observation entries and actions lie on its board.

    The planes begin with the `boards`. Each other entry of the observation, such as a flag, then
    fills a plane of its own. The last plane has a 1 on each of the `cells`.
    """

    cells: Sequence[tuple[int, int]]
    """The row and column of each cell of the board."""
    boards: Sequence[int]
    """The index at which each board begins in the observation. A board has an entry for each
    cell."""
    actions: Sequence[tuple[int, int] | None]
    """For each action, its channel in a policy head and the index of its cell; or None for an
    action that lies nowhere, such as a pass."""


class Planes:
    """A `layout` worked out for observations of this `size`, and so many `actions`."""

    def __init__(self, layout: PlaneLayout, size: int, actions: int) -> None:
        _check(layout, size, actions)
        rows, columns = np.array(layout.cells).T
        boards = np.add.outer(np.array(layout.boards, np.int64), np.arange(len(rows)))
        flags = np.setdiff1d(np.arange(size), boards)
        shape = len(boards) + len(flags) + 1, rows.max() + 1, columns.max() + 1
        self.entries = np.full(shape, size, np.int64)
        self.entries[: len(boards), rows, columns] = boards
        self.entries[len(boards) : -1] = flags[:, None, None]
        self.entries[-1, rows, columns] = size + 1
        places = [(at[0], *layout.cells[at[1]]) if at else (-1, -1, -1) for at in layout.actions]
        self.action_places = np.array(places, np.int64)
        self.entries.flags.writeable = self.action_places.flags.writeable = False
        self._size, self._shape = size, self.entries.shape
        self._kernels: dict[tuple[Any, Any], Callable[..., None] | None] = {}

    def __call__(self, observations: Any, dtype: DTypeLike | None) -> Any:
        is_tensor = hasattr(observations, "new_ones")
        given = observations if is_tensor else np.ascontiguousarray(observations)
        if given.shape[-1:] != (self._size,):
            raise InputError(
                f"expected observations of {self._size} entries, not shape {tuple(given.shape)}"
            )
        if is_tensor:
            return self._of_tensor(observations if dtype is None else observations.to(dtype))
        out_type = given.dtype if dtype is None else np.dtype(dtype)
        try:
            kernel = self._kernels[given.dtype, out_type]
        except KeyError:
            kernel = self._kernels[given.dtype, out_type] = self._kernel(given.dtype, out_type)
        if kernel is None:
            constants = np.broadcast_to(np.array([0, 1], out_type), (*given.shape[:-1], 2))
            padded = np.concatenate([given.astype(out_type), constants], axis=-1)
            return padded.take(self.entries, axis=-1)
        rows = given if given.ndim == 2 else given.reshape(-1, self._size)
        out = np.empty((len(rows), *self._shape), out_type)
        kernel(rows, out)
        return out if rows is given else out.reshape(given.shape[:-1] + self._shape)

    def _kernel(self, *dtypes: np.dtype[Any]) -> Callable[..., None] | None:
        if not all(each.kind in "biuf" for each in dtypes):
            raise InputError(f"planes are numbers, not {dtypes[0]} as {dtypes[1]}")
        kinds = tuple(map(str, dtypes))
        if IS_INTERPRETED or kinds not in KINDS:
            return None
        return gather_kernel(tuple(self.entries.ravel().tolist()), self._size, *kinds)

    def _of_tensor(self, given: Any) -> Any:
        """Through the tensor's own methods, since this package never imports torch."""
        padded = given.new_ones((*given.shape[:-1], self._size + 2))
        padded[..., : self._size], padded[..., self._size] = given, 0
        return padded[..., self.entries.copy()]


def _check(layout: PlaneLayout, size: int, actions: int) -> None:
    cells, places = len(layout.cells), [tuple(at) for at in layout.actions if at]
    if not cells or len(set(map(tuple, layout.cells))) < cells or np.min(layout.cells) < 0:
        problem = "its cells must be distinct rows and columns, from 0"
    elif not all(0 <= first <= size - cells for first in layout.boards):
        problem = f"each board must lie within the {size} entries of the observation"
    elif len(layout.actions) != actions:
        problem = f"it places {len(layout.actions)} actions, and the game has {actions}"
    elif len(set(places)) < len(places) or not all(k >= 0 and 0 <= c < cells for k, c in places):
        problem = f"each action needs a channel and a cell (0 to {cells - 1}) of its own"
    else:
        return
    raise RulesError(f"the game's plane_layout is wrong: {problem}")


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
