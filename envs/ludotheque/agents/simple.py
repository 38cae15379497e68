"""The agents `random` and `heuristic`, and random slips added to any agent."""

from typing import Any

import numpy as np

from ludotheque.agents.base import Agent, BuiltInAgent, ask, is_sampled, search_text
from ludotheque.agents.live_games import LiveGames
from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import fractions
from ludotheque.jit.compiler import FloatTable, Ints, States


def _choose_at_random(states: States, rows: Ints, rngs: Ints, actions: Ints) -> None:
    for row in rows:
        actions[row] = flow.random_action(states[row], rngs, row)


def _choose_preferred(states: States, rows: Ints, rngs: Ints, actions: Ints) -> None:
    for row in rows:
        actions[row] = flow.preferred_action(states[row], rngs, row)


def _write_preferences(states: States, rows: Ints, scores: FloatTable) -> None:
    for index in range(len(rows)):
        state = states[rows[index]]
        action = flow.next_legal(state, flow.NO_ACTION)
        while action != flow.NO_ACTION:
            scores[index, action] = rules.prefer(state, action)
            action = flow.next_legal(state, action)


def _evenly_among(flags: Any) -> FloatTable:
    chances: FloatTable = flags / flags.sum(axis=1, keepdims=True)
    return chances


class RandomAgent(BuiltInAgent):
    """Draws uniformly among the legal actions."""

    concurrency = "batches"

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        self.game.kernels[_choose_at_random](games.states, rows, games.rngs, actions)

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable:
        return _evenly_among(arrays.observe(self.game, games.states, rows)[1])


class HeuristicAgent(BuiltInAgent):
    """Plays the action that the game's `prefer` likes best."""

    concurrency = "batches"

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        self.game.kernels[_choose_preferred](games.states, rows, games.rngs, actions)

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable:
        scores = np.full((len(rows), self.game.num_actions), -np.inf)
        self.game.kernels[_write_preferences](games.states, rows, scores)
        return _evenly_among(scores >= scores.max(axis=1, keepdims=True) - flow.SAME_SCORE)


class NoisyAgent(BuiltInAgent):
    """Plays as `agent` does, but at random for a share `noise` of its actions."""

    def __init__(self, agent: Agent, noise: float) -> None:
        super().__init__(agent.game, agent.name)
        self._agent, self._noise = agent, noise
        self._random = RandomAgent(agent.game, "random")
        self.concurrency, self.search_text = agent.concurrency, search_text(agent)
        self.policy, self.samples = agent.policy, is_sampled(agent)

    def with_sampling(self, sample: bool) -> Agent:
        if not isinstance(self._agent, BuiltInAgent) or self.samples in (None, sample):
            return self
        return NoisyAgent(self._agent.with_sampling(sample), self._noise)

    @property
    def reads_history(self) -> bool:
        """Whether the agent that it follows does."""
        return self._agent.reads_history

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        slips = fractions(games.rngs, rows) < self._noise
        for agent, its_rows in ((self._random, rows[slips]), (self._agent, rows[~slips])):
            if len(its_rows):
                ask(agent, games, its_rows, actions)


def with_noise(agent: Agent, noise: float) -> Agent:
    """The `agent`, which plays at random for a share `noise` of its actions."""
    return NoisyAgent(agent, noise) if noise else agent
