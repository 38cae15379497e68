"""Quicker bookkeeping for SB3's rollouts. It changes no result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer


class CompactBuffer(MaskableRolloutBuffer):
    """A byte for each entry of a mask, where SB3 takes four."""

    def reset(self) -> None:
        super().reset()
        self.action_masks = np.ones(self.action_masks.shape, np.bool_)


class QuickPPO(MaskablePPO):
    def _update_info_buffer(
        self, infos: list[dict[str, Any]], dones: NDArray[Any] | None = None
    ) -> None:
        """Only a game that has ended has anything to report."""
        if dones is not None:
            ended = np.flatnonzero(dones)
            infos, dones = [infos[row] for row in ended], dones[ended]
        super()._update_info_buffer(infos, dones)
