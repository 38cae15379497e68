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

    observations: NDArray[np.uint8]  # eight entries to a byte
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
    """Keeps the last `capacity` examples of `game`, each with `value_count` values."""

    def __init__(self, game: Game[Any], capacity: int, value_count: int) -> None:
        packed = -(-game.observation_size // 8)
        if (size := capacity * (packed + game.num_actions + 4 * value_count)) > _MOST_BYTES:
            raise InputError(
                f"alphazero.buffer would take {size >> 20:,} MB, "
                f"and the limit is {_MOST_BYTES >> 20:,}"
            )
        self._game, self._capacity, self._added = game, capacity, 0
        self._symmetries = len(game.symmetries())
        self._rows: list[NDArray[Any]] = [
            np.empty((capacity, packed), np.uint8),
            np.empty((capacity, game.num_actions), np.uint8),
            np.empty((capacity, value_count), np.float32),
        ]

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, examples: Examples) -> None:
        """Put `examples` in the place of the oldest."""
        count = min(len(examples.values), self._capacity)
        places = (self._added + np.arange(count)) % self._capacity
        for kept, new in zip(self._rows, map(np.asarray, examples), strict=True):
            kept[places] = new[len(new) - count :]
        self._added += count

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        """`count` examples drawn with `rng`, unpacked, and all under one symmetry."""
        rows = rng.integers(len(self), size=count)
        packed, weights, values = (column.take(rows, axis=0) for column in self._rows)
        observations = np.unpackbits(packed, axis=1, count=self._game.observation_size)
        if self._symmetries > 1:
            symmetry = int(rng.integers(self._symmetries))
            observations, weights = self._game.apply_symmetry(symmetry, observations, weights)
        return Examples(observations, weights, values)
