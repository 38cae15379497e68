"""Agents that do no search of their own."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ludotheque.agents.base import Agent, BuiltInAgent, ask, blame, search_text
from ludotheque.agents.live_games import LiveGames
from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import fractions
from ludotheque.core.game import Game
from ludotheque.jit.compiler import FloatTable, Ints, States
from ludotheque.support.errors import InputError

ActionFunction = Callable[[Any, Any], Any]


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
        self.policy = agent.policy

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


class FunctionAgent(BuiltInAgent):
    """A user's `function(observations, masks) -> actions`. It is shown no secret."""

    def __init__(self, game: Game[Any], name: str, function: ActionFunction) -> None:
        super().__init__(game, name)
        self._function = function

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        chosen = self._function(*arrays.observe(self.game, games.states, rows))
        asked = games.states[rows]
        try:
            actions[rows] = arrays.checked_actions(self.game, asked, chosen, True)
        except InputError as error:
            named = re.match(r"game (\d+):", str(error))
            blame(error, self, arrays.state_at(self.game, asked, named[1] if named else 0))
            raise
