"""The form in which an environment hands out its observations."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray

from ludotheque.core.batch import Batch, Step
from ludotheque.core.game import Game
from ludotheque.support import options
from ludotheque.support.errors import InputError, shorten


def _checked_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    try:
        checked = None if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        checked = None
    if checked is None or checked.kind not in "iuf":
        raise InputError(
            f"dtype must be a NumPy type of number, such as 'float32', not {shorten(dtype)}"
        )
    return checked


class ObservationFormat:
    """Observations of `game` as this `dtype`; with `planes`, shaped as `game.planes` gives them."""

    def __init__(self, game: Game[Any], dtype: DTypeLike = "int8", planes: bool = False) -> None:
        self._game = game
        self.dtype = _checked_dtype(dtype)
        self._planes = options.flag(False, "").check("planes", planes)
        self.shape = tuple(game.plane_shape) if self._planes else (game.observation_size,)
        self.is_plain = not self._planes and self.dtype == np.int8

    def space(self, copies: int = 1) -> spaces.Box:
        """The space of one observation, or of several `copies` joined end to end."""
        return spaces.Box(0, 1, (copies * self.shape[0], *self.shape[1:]), self.dtype.type)

    def __call__(self, observations: NDArray[np.int8]) -> NDArray[Any]:
        """One of the game's flat observations, or a batch of them, in this form."""
        if self._planes:
            planes: NDArray[Any] = self._game.planes(observations, self.dtype)
            return planes
        return observations if self.is_plain else observations.astype(self.dtype)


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


def make_batch(game: Game[Any], *settings: Any, dtype: DTypeLike, planes: bool) -> Batch:
    """`Batch(game, *settings)`, with observations of this `dtype`, and perhaps as `planes`."""
    form = ObservationFormat(game, dtype, planes)
    if form.is_plain:
        return Batch(game, *settings)
    batch = _FormattedBatch(game, *settings)
    batch.form = form
    return batch
