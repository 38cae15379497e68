"""What every trained policy is, whatever its network, and what its values mean."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ludotheque.core.game import Game
from ludotheque.support.errors import InputError
from ludotheque.support.files import write_atomically


class ValueMeaning(NamedTuple):
    """What the value head of a policy was trained to say."""

    predicts_return: bool
    """It estimates what the game has still to pay. A critic of shaped rewards does not: it predicts
    the progress that is still to be made, which is highest when losing."""
    is_one_sided: bool
    """It values only the observer's seat, and has learnt that both on the observer's turn and just
    after the observer's move. Otherwise it has only ever been shown what the mover sees."""
    is_from_search: bool
    """A search taught it, so its prior is sharp enough to prune by."""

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

    @classmethod
    def before_format_3(cls, game: Game[Any], teacher: str | None) -> Self:
        """As `learnt`, for a file that declares nothing. AlphaZero then ignored payoffs."""
        meaning = cls.learnt(game, teacher)
        is_of_wins_alone = meaning.is_from_search and game.type.has_payoffs
        return meaning._replace(predicts_return=False) if is_of_wins_alone else meaning


Tensor = NDArray[np.float32]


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
    def value_count(self) -> int:
        """How many values it gives. The first is the observer's."""
        return 1

    def value_meaning(self, game: Game[Any]) -> ValueMeaning:
        """What its values mean. `game` is of the class that it was trained on."""
        if self.declared_values:
            return self.declared_values
        trained_on = type(game)(**self.options)
        return ValueMeaning.before_format_3(trained_on, self._undeclared_teacher(trained_on))

    def _undeclared_teacher(self, game: Game[Any]) -> str | None:
        """The search that must have taught a network of this shape in formats 1 and 2, if any."""
        return None

    @cached_property
    def sha256(self) -> str:
        """The SHA-256 of the file that it was read from, or else of the one that it would write."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def read_from(self, path: Path) -> Self:
        """Note that this is the policy in the file at `path`, and return it."""
        with path.open("rb") as file:
            self.__dict__["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
        return self

    @abstractmethod
    def outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        """Logits and values, as `ludotheque.search` takes them. Illegal logits mean nothing."""

    @abstractmethod
    def values(self, observations: Any) -> Tensor:
        """The observer's expected return, for one observation or a batch."""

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


class NotFiniteError(InputError):
    """A network holds, or gave, an infinity or a NaN."""
