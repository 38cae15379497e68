"""What we change in SB3's MaskablePPO: lighter rollouts, and a first phase of imitation.

Checkpoints pickle `CompactBuffer` by name, so it cannot move.
"""

from collections.abc import Generator
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from ludotheque.jit.compiler import Ints


class CompactBuffer(MaskableRolloutBuffer):
    """It stores a byte for each entry of a mask, where SB3 takes four."""

    def reset(self) -> None:
        super().reset()
        self.action_masks = np.ones(self.action_masks.shape, np.bool_)

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        """Drop a last minibatch of a single step, since its advantage cannot be normalised."""
        whole, left_over = divmod(self.buffer_size * self.n_envs, batch_size or 1)
        yield from islice(super().get(batch_size), whole if whole and left_over == 1 else None)


class TeachablePPO(MaskablePPO):
    """MaskablePPO, which imitates a teacher for as long as it is given `lessons`.

    The learner still plays its own moves, and the teacher says what it would have done in their
    place (DAgger). So the learner is taught in the positions that its own mistakes lead to.
    """

    lessons: list[Ints] | None = None  # shared with the league, which fills it

    def _update_info_buffer(
        self, infos: list[dict[str, Any]], dones: NDArray[Any] | None = None
    ) -> None:
        """Only a game that has ended has anything to report."""
        if dones is not None:
            ended = np.flatnonzero(dones)
            infos, dones = [infos[row] for row in ended], dones[ended]
        super()._update_info_buffer(infos, dones)

    def train(self) -> None:
        """Imitate if the teacher has labelled this rollout, and otherwise make PPO's update."""
        if self.lessons:
            self.rollout_buffer.actions[:, :, 0] = np.array(self.lessons)
            self.lessons.clear()
            self._imitate(self.policy)
        else:
            super().train()

    def _imitate(self, policy: MaskableActorCriticPolicy) -> None:
        self._update_learning_rate(policy.optimizer)
        for _ in range(self.n_epochs):
            for batch in self.rollout_buffer.get(self.batch_size):
                values, log_chances, _ = policy.evaluate_actions(
                    batch.observations, batch.actions.long().flatten(), batch.action_masks
                )
                # The critic learns as usual, so that it is ready when PPO takes over.
                value_loss = torch.nn.functional.mse_loss(values.flatten(), batch.returns)
                loss = self.vf_coef * value_loss - log_chances.mean()
                policy.optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(policy.parameters(), self.max_grad_norm)
                policy.optimizer.step()
        self.logger.record("train/loss", loss.item())
        self.logger.record("train/value_loss", value_loss.item())
