"""Quicker bookkeeping for SB3's rollouts."""

from collections.abc import Generator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer


class CompactBuffer(MaskableRolloutBuffer):
    """It stores a byte for each entry of a mask, where SB3 takes four."""

    def reset(self) -> None:
        super().reset()
        self.action_masks = np.ones(self.action_masks.shape, np.bool_)

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        """Drop a last minibatch of a single step, since its advantage cannot be normalised."""
        whole, left_over = divmod(self.buffer_size * self.n_envs, batch_size or 1)
        yield from islice(super().get(batch_size), whole if whole and left_over == 1 else None)


class QuickPPO(MaskablePPO):
    """It gives the same results as MaskablePPO, with less bookkeeping."""

    def _update_info_buffer(
        self, infos: list[dict[str, Any]], dones: NDArray[Any] | None = None
    ) -> None:
        """Only a game that has ended has anything to report."""
        if dones is not None:
            ended = np.flatnonzero(dones)
            infos, dones = [infos[row] for row in ended], dones[ended]
        super()._update_info_buffer(infos, dones)
