"""A trained network as a player."""

from typing import Any

from ludotheque.agents.base import Agent
from ludotheque.core import arrays
from ludotheque.core.chance import fractions
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Ints, States
from ludotheque.networks.base import Tensor, TrainedPolicy


class PolicyAgent(Agent):
    """Plays a policy's likeliest action or, with `sample`, draws one from its probabilities."""

    policy: TrainedPolicy

    def __init__(
        self, game: Game[Any], name: str, policy: TrainedPolicy, sample: bool = False
    ) -> None:
        policy.check_fits(game, name)
        super().__init__(game, name)
        self.policy = policy
        self._sample = sample

    def probabilities(self, observations: Any, masks: Any) -> Tensor:
        """For one observation or a batch; illegal actions get zero."""
        return self.policy.probabilities(observations, masks)

    def values(self, observations: Any) -> Tensor:
        """The critic's estimate of the return, for one observation or a batch."""
        return self.policy.values(observations)

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        observations, masks = arrays.observe(self.game, states, rows)
        if not self._sample:
            actions[rows] = self.policy.logits(observations, masks).argmax(axis=1)
            return
        running = self.probabilities(observations, masks).cumsum(axis=1)
        actions[rows] = (running < fractions(streams, rows)[:, None] * running[:, -1:]).sum(axis=1)
