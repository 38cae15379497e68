"""The replay buffer: the latest examples, in memory that is reserved once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.game import Game
from ludotheque.support.errors import InputError

_LEVELS = 254
_MOST_BYTES = 8 << 30


class Examples(NamedTuple):
    """Positions with their targets, a row each."""

    observations: NDArray[Any]  # of the game's dtype
    weights: NDArray[np.uint8]  # 0 for an illegal action, else 1 plus its share of 254
    values: NDArray[np.float32]  # counted from the observer's seat

    @staticmethod
    def encode_weights(weights: NDArray[np.float32], masks: NDArray[Any]) -> NDArray[np.uint8]:
        """A byte for each action, which holds its mask too."""
        encoded: NDArray[np.uint8] = (weights * _LEVELS + 0.5).astype(np.uint8) + masks
        return encoded


def joined(parts: Sequence[Any]) -> Any:
    """NamedTuples of arrays, as one with all their rows."""
    return type(parts[0])._make(map(np.concatenate, zip(*parts, strict=True)))


class ReplayBuffer:
    """Keeps the last `capacity` examples of `game`, each with `value_count` values.

    An observation entry takes one bit, unless it has ever been anything but 0 or 1.
    """

    def __init__(self, game: Game[Any], capacity: int, value_count: int) -> None:
        packed = -(-game.observation_size // 8)
        most_reals = game.observation_size * game.rules.real_observations
        size = capacity * (packed + game.num_actions + 4 * (value_count + most_reals))
        if size > _MOST_BYTES:
            raise InputError(
                f"alphazero.buffer would take {size >> 20:,} MB, "
                f"and the limit is {_MOST_BYTES >> 20:,}"
            )
        self._game, self._capacity, self._added = game, capacity, 0
        self._symmetries = len(game.symmetries())
        self._bits = np.empty((capacity, packed), np.uint8)
        self._real_entries = np.zeros(0, np.int64)
        self._reals = np.empty((capacity, 0), np.float32)
        self._weights = np.empty((capacity, game.num_actions), np.uint8)
        self._values = np.empty((capacity, value_count), np.float32)

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def _make_room_for_reals(self, observations: NDArray[Any]) -> None:
        is_real = ((observations != 0) & (observations != 1)).any(axis=0)
        if not len(new := np.setdiff1d(np.flatnonzero(is_real), self._real_entries)):
            return
        filled, known = len(self), len(self._real_entries)
        reals = np.empty((self._capacity, known + len(new)), np.float32)
        reals[:filled, :known] = self._reals[:filled]
        reals[:filled, known:] = np.unpackbits(self._bits[:filled], axis=1)[:, new]
        self._reals, self._real_entries = reals, np.append(self._real_entries, new)

    def add(self, examples: Examples) -> None:
        """Put `examples` in the place of the oldest."""
        observations, weights, values = (np.asarray(it)[-self._capacity :] for it in examples)
        places = (self._added + np.arange(len(values))) % self._capacity
        if self._game.rules.real_observations:
            self._make_room_for_reals(observations)
            self._reals[places] = observations[:, self._real_entries]
        self._bits[places] = np.packbits(observations != 0, axis=1)
        self._weights[places], self._values[places] = weights, values
        self._added += len(values)

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        """`count` examples drawn with `rng`, all under one random symmetry."""
        game, rows = self._game, rng.integers(len(self), size=count)
        bits, weights = self._bits.take(rows, axis=0), self._weights.take(rows, axis=0)
        observations: NDArray[Any] = np.unpackbits(bits, axis=1, count=game.observation_size)
        if game.rules.real_observations:
            observations = observations.astype(np.float32)
            observations[:, self._real_entries] = self._reals[rows]
        if self._symmetries > 1:
            symmetry = int(rng.integers(self._symmetries))
            observations, weights = game.apply_symmetry(symmetry, observations, weights)
        return Examples(observations, weights, self._values.take(rows, axis=0))
