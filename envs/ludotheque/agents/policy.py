"""A trained network as a player."""

from typing import Any

import numpy as np

from ludotheque.agents.analysis import Analysis, line_of
from ludotheque.agents.base import BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.core import arrays, rules
from ludotheque.core.batch import check_state
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import FloatTable, Ints, States
from ludotheque.networks.base import Tensor, TrainedPolicy
from ludotheque.searches.base import Returns, within_bounds


def _evaluate(states: States) -> float:
    return rules.evaluate(states[0], states[0].player)


def _bounded(states: States, value: float, returns: Returns) -> float:
    return within_bounds(value, states[0], states[0].player, returns)


def samples_by_default(game: Game[Any]) -> bool:
    """Whether a policy for `game` is played by its probabilities, unless the user says otherwise.

    With hidden information, good play is mixed, and its likeliest action alone is easy to beat.
    """
    return game.type.has_secrets and not game.solo


class PolicyAgent(BuiltInAgent):
    """Draws from a policy's probabilities or plays its likeliest action, as `sample` says."""

    policy: TrainedPolicy
    concurrency = "batches"

    def __init__(
        self, game: Game[Any], name: str, policy: TrainedPolicy, sample: bool | None = None
    ) -> None:
        policy.check_fits(game, name)
        super().__init__(game, name)
        self.policy = policy
        sample = policy.samples if sample is None else sample  # an exported file may say
        self.samples: bool = samples_by_default(game) if sample is None else bool(sample)

    def probabilities(self, observations: Any, masks: Any) -> Tensor:
        """The policy's probabilities, for one observation or a batch. Illegal actions get zero."""
        return self.policy.probabilities(observations, masks)

    def values(self, observations: Any) -> Tensor:
        """The critic's estimate of the return, for one observation or a batch."""
        return self.policy.values(observations)

    def analyse(self, state: State) -> Analysis:
        """The policy's probabilities, and the value that a search would take from it."""
        check_state(self.game, state)

        def chances(position: State) -> Tensor:
            return self.probabilities(position.observe(), position.action_mask())

        weights = chances(state)
        action = int(weights.argmax())
        if self.policy.value_meaning(self.game).predicts_return:
            value = self.game.kernels[_bounded](
                state.data, float(self.values(state.observe())), Returns.of(self.game)
            )
        else:
            world = state.resample_hidden(state.current_player, 0)
            value = self.game.kernels[_evaluate](world.data)
        line = line_of(state, [action], lambda position: int(chances(position).argmax()))
        return Analysis(action, value, weights, line, 1, state.clone())

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        observations, masks = arrays.observe(self.game, games.states, rows)
        if self.samples:
            chances = self.probabilities(observations, masks)
            actions[rows] = weighted_choice(chances, fractions(games.rngs, rows))
        else:
            actions[rows] = self.policy.logits(observations, masks).argmax(axis=1)

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable:
        logits = self.policy.logits(*arrays.observe(self.game, games.states, rows))
        if not self.samples:
            certain: FloatTable = np.eye(logits.shape[1]).take(logits.argmax(axis=1), axis=0)
            return certain
        weights: FloatTable = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights
