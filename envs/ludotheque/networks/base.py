"""The base class of trained policies, what their values mean, and the scale of their inputs."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ludotheque.core.batch import Batch
from ludotheque.core.game import Game
from ludotheque.support.errors import InputError
from ludotheque.support.files import write_atomically

Tensor = NDArray[np.float32]

ROWS_AT_ONCE = 512  # in one call of a network, so that a convolution's activations stay small
_SAMPLE_GAMES, _SAMPLE_ACTIONS = 8, 256  # of random play, from which inputs are scaled


class NotFiniteError(InputError):
    """A network holds, or gave, an infinity or a NaN."""


class ValueMeaning(NamedTuple):
    """What the value head of a policy was trained to say."""

    predicts_return: bool
    """It estimates what the game has still to pay. A critic of shaped rewards does not: it predicts
    the progress that is still to be made, which is highest when losing."""
    is_one_sided: bool
    """It values only the observer's seat, and has learnt that both on the observer's turn and just
    after the observer's move. Otherwise it has only ever been shown what the mover sees."""
    is_from_search: bool
    """It learnt from a search, so its prior is sharp enough to prune by."""

    @classmethod
    def learnt(cls, game: Game[Any], teacher: str | None, has_opponents: bool = False) -> Self:
        """The meaning of values learnt in `game` from the search `teacher`, or for None by PPO.

        With `has_opponents`, the other seats were played by fixed agents.
        """
        is_forecast = has_opponents or (teacher == "alphabeta" and game.players > 2)
        return cls(
            predicts_return=not game.type.has_shaping,
            is_one_sided=teacher is not None and (game.type.has_secrets or is_forecast),
            is_from_search=teacher is not None,
        )


class InputRange(NamedTuple):
    """The `lowest` and the `highest` value of each input of a network.

    A learner trains on `(inputs - offsets) * factors`, which lies between -1 and 1 whatever the
    game's units. Zeros and ones stay as they are.
    """

    lowest: Tensor
    highest: Tensor

    @staticmethod
    @lru_cache(maxsize=16)
    def of(game: Game[Any]) -> "InputRange":
        """The range of each observation entry of `game`, in some seeded random games."""
        if not game.rules.real_observations:
            zeros = np.zeros(game.observation_size, np.float32)
            return InputRange(zeros, zeros + 1)
        batch = Batch(game, _SAMPLE_GAMES)
        seen = batch.reset(seed=0).observation
        lowest, highest = seen.min(axis=0), seen.max(axis=0)
        for _ in range(_SAMPLE_ACTIONS):
            seen = batch.step(batch.random_actions()).observation
            lowest, highest = np.minimum(lowest, seen.min(0)), np.maximum(highest, seen.max(0))
        if len(wrong := np.flatnonzero(~np.isfinite(highest - lowest))):
            raise InputError(
                f"entry {wrong[0]} of the observations of {game.name} can be NaN or infinite, "
                "so no network can learn from it"
            )
        return InputRange(lowest, highest)

    @property
    def offsets(self) -> Tensor:
        """The point of each range that is nearest to zero, so that sparse inputs stay sparse."""
        return np.clip(np.zeros_like(self.lowest), self.lowest, self.highest)

    @property
    def factors(self) -> Tensor:
        """One over each input's greatest distance from its offset, or over a constant's size."""
        reach = np.maximum(self.highest - self.offsets, self.offsets - self.lowest)
        reach = np.where(reach > 0, reach, np.abs(self.offsets))
        return (1 / np.where(reach > 0, reach, 1)).astype(np.float32)

    def folded(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """Turn a layer that takes scaled inputs into one that takes them as they are."""
        weight = weight * self.factors
        return weight, bias - weight @ self.offsets

    def unfolded(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The inverse of `folded`."""
        return weight / self.factors, bias + weight @ self.offsets


@dataclass(frozen=True)
class TrainedPolicy(ABC):
    """A network, and the name, options and version of the game that it was trained on."""

    game: str
    options: dict[str, Any]
    env_version: int
    declared_values: ValueMeaning | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """How many observation entries it takes, and how many actions it scores."""

    @property
    def samples(self) -> bool | None:
        """Whether its file says to draw actions from the probabilities. None if it does not say."""
        return None

    @property
    def value_count(self) -> int:
        """How many values it gives. The first is the observer's."""
        return 1

    def value_meaning(self, game: Game[Any]) -> ValueMeaning:
        """What its values mean. `game` is the one it was trained on, under any options."""
        if self.declared_values:
            return self.declared_values
        is_same = self.options == game.changed_options()
        return self._assumed_meaning(game if is_same else type(game)(**self.options))

    def _assumed_meaning(self, game: Game[Any]) -> ValueMeaning:
        """A policy that declares nothing is taken to have an ordinary critic, as PPO's is."""
        return ValueMeaning.learnt(game, None)

    @cached_property
    def sha256(self) -> str:
        """The SHA-256 of the file that it was read from, or else of the one that it would write."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def read_from(self, path: Path) -> Self:
        """Take the policy's `sha256` from the file at `path`, and return the policy."""
        with path.open("rb") as file:
            self.__dict__["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
        return self

    @abstractmethod
    def outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        """Logits and values, as `ludotheque.search` takes them. Illegal logits mean nothing."""

    def values(self, observations: Any) -> Tensor:
        """The observer's expected return, for one observation or a batch."""
        masks = np.ones((*np.shape(observations)[:-1], self.shape[1]), np.bool_)
        values = self.outputs(observations, masks)[1]
        return values[..., 0] if self.value_count > 1 else values

    @abstractmethod
    def to_bytes(self, dtype: DTypeLike = np.float32) -> bytes:
        """The content of its policy file, with weights of this `dtype`."""

    def logits(self, observations: Any, masks: Any) -> Tensor:
        """The logits of one observation or a batch. Those of illegal actions are minus infinity."""
        expected = (*np.shape(observations)[:-1], self.shape[1])
        if np.shape(masks) != expected:
            raise InputError(f"expected masks of shape {expected}, not {np.shape(masks)}")
        with np.errstate(over="ignore", invalid="ignore"):
            logits = self._raw_logits(observations, masks)
        if not np.isfinite(logits[np.asarray(masks, np.bool_)]).all():
            raise NotFiniteError("the network's outputs are not finite")
        return np.where(masks, logits, np.float32(-np.inf))

    def _as_floats(self, observations: Any) -> Tensor:
        floats = np.asarray(observations, np.float32)
        if floats.shape[-1:] != self.shape[:1]:
            raise InputError(
                f"expected observations of {self.shape[0]} entries, not of shape {floats.shape}"
            )
        return floats

    def _raw_logits(self, observations: Any, masks: Any) -> Tensor:
        return self.outputs(observations, masks)[0]

    def probabilities(self, observations: Any, masks: Any) -> Tensor:
        """As `logits`, after a softmax. A finished game's empty mask gives all zeros."""
        logits = self.logits(observations, masks)
        highest = logits.max(axis=-1, keepdims=True)
        weights: Tensor = np.exp(logits - np.where(np.isfinite(highest), highest, 0))
        weights /= np.maximum(weights.sum(axis=-1, keepdims=True), 1)
        return weights

    def check_fits(self, game: Game[Any], name: str) -> None:
        """Refuse a `game` of another name, version or shape. `name` is for the message."""
        if (self.game, self.env_version) != (game.name, game.version):
            raise InputError(
                f"{name} was made for {self.game} v{self.env_version}, "
                f"not for {game.name} v{game.version}"
            )
        if self.shape != (game.observation_size, game.num_actions):
            raise InputError(
                f"{name} was made for {self.shape[0]} observation entries and {self.shape[1]} "
                f"actions (options {self.options}), but {game!r} has {game.observation_size} and "
                f"{game.num_actions}"
            )

    def save(self, path: Path, dtype: DTypeLike = np.float32) -> None:
        """Write its policy file at `path`, with weights of this `dtype`."""
        write_atomically(path, self.to_bytes(dtype))
