"""An optional first phase, in which the learner copies a teacher instead of following rewards.

The learner still plays its own moves, and the teacher says what it would have done in their place
(DAgger). So the learner is taught in the positions that its own mistakes lead to.
"""

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from ludotheque.jit.compiler import Ints
from ludotheque_training.ppo.rollouts import QuickPPO


class TeachablePPO(QuickPPO):
    """PPO that imitates for as long as it is given `lessons`."""

    lessons: list[Ints] | None = None  # shared with the league, which fills it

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
