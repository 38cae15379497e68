"""Small PettingZoo and Gymnasium environments, each with a habit that real ones have."""

import random

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Pile(AECEnv):
    """Three players take one or two counters, and are paid for each. Taking two moves again.

    Whoever has four leaves the game. The mask is in the info, and the actions are 1 and 2.
    """

    metadata = {"name": "pile"}
    possible_agents = ["ann", "bob", "cy"]

    def __init__(self, counters=11, fails_at=None, failure=ZeroDivisionError):
        self.counters, self.fails_at, self.failure = counters, fails_at, failure

    def observation_space(self, agent):
        return spaces.Dict(left=spaces.Box(0, 100, (1,)), held=spaces.MultiDiscrete([6, 6, 6]))

    def action_space(self, agent):
        return spaces.Discrete(2, start=1)

    def reset(self, seed=None, options=None):
        self.agents, self.left = [*self.possible_agents], self.counters
        self.held = dict.fromkeys(self.agents, 0)
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.agent_selection = "ann"
        self._write_masks()

    def _write_masks(self):
        mask = np.array([1, self.left > 1], np.int8)
        self.infos = {agent: {"action_mask": mask} for agent in self.agents}

    def observe(self, agent):
        return {"left": np.array([self.left / 3]), "held": np.array([*self.held.values()])}

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent]:
            return self._was_dead_step(action)
        if FAILING and self.left == self.fails_at:
            raise self.failure("the pile fell over")
        self._cumulative_rewards[agent] = 0
        self.left -= action
        self.held[agent] += action
        self.rewards = {each: action / 4 * (each == agent) for each in self.agents}
        self._accumulate_rewards()
        self.terminations = {each: self.held[each] >= 4 or not self.left for each in self.agents}
        if action == 1 or self.terminations[agent]:
            self.agent_selection = self.agents[(self.agents.index(agent) + 1) % len(self.agents)]
        self._write_masks()
        self._deads_step_first()


FAILING = []  # it makes a pile fail, once its trials are over


class Pennies(ParallelEnv):
    """Matching pennies, twice. Each round's coins are shown when both have been chosen."""

    metadata = {"name": "pennies"}
    possible_agents = ["even", "odd"]

    def observation_space(self, agent):
        return spaces.Discrete(5)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.rounds = [*self.possible_agents], 0
        return dict.fromkeys(self.agents, 4), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.rounds += 1
        gain, agents = (1 if actions["even"] == actions["odd"] else -1), self.agents
        self.agents = agents if self.rounds < 2 else []
        return (
            dict.fromkeys(agents, 2 * actions["even"] + actions["odd"]),
            {"even": gain, "odd": -gain},
            dict.fromkeys(agents, not self.agents),
            dict.fromkeys(agents, False),
            {agent: {} for agent in agents},
        )


class Walk(gymnasium.Env):
    """A walk that never ends, with two choices in each step. `noise` is the source of its wind."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.MultiDiscrete([2, 3])

    def __init__(self, noise=None):
        self.noise = noise

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        if self.noise == "global":
            random.seed(seed)
        self.place = np.zeros(2, np.float32)
        return self.place, {}

    def step(self, action):
        source = {"own": self.np_random, "global": random, "unseeded": random.SystemRandom()}
        self.place += action  # in place, so an observation that is kept would change
        self.place[0] += source[self.noise].random() if self.noise else 0
        return self.place, float(action[1]), False, False, {}
