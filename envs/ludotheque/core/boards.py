"""Observations as boards: planes for convolutions, and rotations and reflections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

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
    stride: int = 1
    """How far apart the entries of one board lie. With the channels last, it is their number."""


class Planes:
    """A `layout` as index tables, for observations of this `size` and this many `actions`."""

    def __init__(self, layout: PlaneLayout, size: int, actions: int) -> None:
        _check(layout, size, actions)
        rows, columns = np.array(layout.cells).T
        boards = np.add.outer(
            np.array(layout.boards, np.int64), np.arange(len(rows)) * layout.stride
        )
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
    elif not all(0 <= first < size - (cells - 1) * layout.stride for first in layout.boards):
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


class BoardHooks:
    """Where a game's observations and actions lie on its board, for the networks that use that."""

    name: ClassVar[str]
    observation_size: int
    num_actions: int

    def plane_layout(self) -> PlaneLayout | None:
        """Return where observation entries and actions lie on the board, or None for no board."""
        return None

    def symmetries(self) -> list[Symmetry]:
        """Return the board's rotations and reflections, or nothing if it has none.

        They must form a whole group, including the identity.
        """
        return []

    def windows(self) -> list[list[int]]:
        """Return, for each action, the observation indices of the cells around its target.

        They are the input of a learner's `local` network, which all the actions share. So all the
        lists need the same length and order. Indices for constants are as in `plane_entries`.
        """
        return []

    @cached_property
    def _planes(self) -> Planes:
        if (layout := self.plane_layout()) is None:
            raise InputError(f"{self.name} has no planes, since it has no board or no plane_layout")
        return Planes(layout, self.observation_size, self.num_actions)

    @property
    def has_planes(self) -> bool:
        """Whether the game can lay its observations out as boards, with `planes`."""
        return self.plane_layout() is not None

    def planes(self, observations: Any, dtype: DTypeLike | None = None) -> Any:
        """Lay observations of shape `(n, entries)` out as `(n, channels, height, width)`.

        It also takes a single observation, and torch tensors. The result keeps the input's dtype
        unless you give another.
        """
        return self._planes(observations, dtype)

    @property
    def plane_shape(self) -> tuple[int, ...]:
        """The channels, height and width of `planes`."""
        return self.plane_entries.shape

    @property
    def plane_entries(self) -> NDArray[np.int64]:
        """For each place of the planes, the index of the observation entry that it shows.

        A place that is always 0 has the index `observation_size`, and one that is always 1 the
        next.
        """
        return self._planes.entries

    @property
    def action_places(self) -> NDArray[np.int64]:
        """For each action, its channel, row and column in a convolutional policy head.

        All three are -1 for an action that lies nowhere on the board, such as a pass.
        """
        return self._planes.action_places

    @cached_property
    def _symmetry_tables(self) -> SymmetryTables:
        identity = Symmetry(range(self.observation_size), range(self.num_actions))
        return SymmetryTables(self.symmetries() or [identity])

    def apply_symmetry(
        self, symmetry: ArrayLike, observations: ArrayLike, *others: ArrayLike
    ) -> tuple[NDArray[Any], ...]:
        """Return the observations and the other arrays as they are on a turned or mirrored board.

        `symmetry` is an index into `symmetries()`, or an array with an index for each row. For a
        game with no symmetries, pass 0. Each of the `others` has a row for each observation. A row
        may have an entry for every action (a mask, a target or logits), or be one action, or be one
        float such as a value, which is left as it is.
        """
        return self._symmetry_tables.apply(symmetry, observations, others)
