"""Observations in the type and shape that a user asks for, in every environment and in batches."""

import inspect
import traceback
import warnings
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray
from pettingzoo import AECEnv, ParallelEnv

from ludotheque.core.batch import Batch, Step
from ludotheque.core.game import Game
from ludotheque.support import options
from ludotheque.support.errors import InputError, shorten

PlaneOrder = bool | Literal["last"]  # True puts the channels first


def _checked_dtype(game: Game[Any], dtype: DTypeLike | None) -> np.dtype[Any]:
    try:
        checked = np.dtype(game.observation_dtype if dtype is None else dtype)
    except (TypeError, ValueError, SyntaxError):
        checked = None
    if checked is None or checked.kind not in "iuf":
        raise InputError(
            f"dtype must be a NumPy type of number, such as 'float32', not {shorten(dtype)}"
        )
    if game.rules.real_observations and checked.kind != "f":
        raise InputError(f"{game.name} observes real numbers, which the dtype {checked} would cut")
    return checked


def _resetting_wrappers() -> Iterator[Any]:
    """The environments whose `reset` has led to this call, since no library lists them."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name == "reset" and "self" in frame.f_locals:
            yield frame.f_locals["self"]


class ObservationFormat:
    """Observations of `game` as this `dtype`, by default the game's own.

    With `planes` they are shaped as `game.planes` gives them. With "last", the channels come last.
    """

    def __init__(
        self, game: Game[Any], dtype: DTypeLike | None = None, planes: PlaneOrder = False
    ) -> None:
        self._game = game
        self.dtype = _checked_dtype(game, dtype)
        self._channels_last = planes == "last"
        self._planes = self._channels_last or options.flag(False, "").check("planes", planes)
        shape = tuple(game.plane_shape) if self._planes else (game.observation_size,)
        self.shape = (*shape[1:], shape[0]) if self._channels_last else shape
        self._channel_axis = -1 if self._channels_last else 0
        self.is_plain = not self._planes and self.dtype == game.observation_dtype
        self._are_wrappers_checked = False

    def space(self, copies: int = 1) -> spaces.Box:
        """The space of one observation, or of several `copies` as `joined` gives them."""
        low, high = (-np.inf, np.inf) if self._game.rules.real_observations else (0, 1)
        shape = list(self.shape)
        shape[self._channel_axis] *= copies
        return spaces.Box(low, high, shape, self.dtype.type)

    def joined(self, observations: list[NDArray[Any]]) -> NDArray[Any]:
        """Several flat observations in this form, joined end to end or by their channels."""
        return np.concatenate([*map(self, observations)], axis=self._channel_axis)

    def __call__(self, observations: NDArray[Any]) -> NDArray[Any]:
        """One of the game's flat observations, or a batch of them, in this form."""
        if not self._planes:
            return observations if self.is_plain else observations.astype(self.dtype)
        planes: NDArray[Any] = self._game.planes(observations, self.dtype)
        return np.moveaxis(planes, -3, -1).copy() if self._channels_last else planes

    def check_wrappers(self) -> None:
        """At an environment's first reset, look for a wrapper that would spoil this form."""
        if self._are_wrappers_checked:
            return
        wrappers = list(_resetting_wrappers())
        is_normalised = any(getattr(each, "norm_obs", False) for each in wrappers)
        if is_normalised and self.dtype.kind != "f":
            raise InputError(
                "Stable-Baselines3 would cut the observations that VecNormalize has normalised "
                f"back to {self.dtype}; make the environment with dtype='float32'"
            )
        if self._planes and not self._channels_last and any(map(self._is_widened_by, wrappers)):
            warnings.warn(
                "a wrapper has added to the width of the board, since it expects the channels to "
                "come last; make the environment with planes='last'",
                stacklevel=3,
            )
        self._are_wrappers_checked = True

    def _is_widened_by(self, wrapper: Any) -> bool:
        space = getattr(wrapper, "observation_space", None)
        if isinstance(wrapper, AECEnv | ParallelEnv):
            space = wrapper.observation_space(wrapper.possible_agents[0])
        shape: tuple[int, ...] = getattr(space, "shape", None) or ()
        return len(shape) == 3 and shape[:2] == self.shape[:2] and shape[2] > self.shape[2]


class _FormattedBatch(Batch):
    form: ObservationFormat

    def _formatted(self, step: Step) -> Step:
        return step._replace(observation=self.form(step.observation))

    def observe(self) -> Step:
        return self._formatted(super().observe())

    def step(self, actions: Any) -> Step:
        return self._formatted(super().step(actions))

    def final_observation(self, index: int, player: int) -> NDArray[Any]:
        return self.form(super().final_observation(index, player))


def make_batch(
    game: Game[Any], *settings: Any, dtype: DTypeLike | None, planes: PlaneOrder
) -> Batch:
    """`Batch(game, *settings)`, with observations of this `dtype`, and perhaps as `planes`."""
    form = ObservationFormat(game, dtype, planes)
    if form.is_plain:
        return Batch(game, *settings)
    batch = _FormattedBatch(game, *settings)
    batch.form = form
    return batch
