"""Any game as a PettingZoo Parallel environment, in which the players still take turns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from ludotheque.adapters.aec import BoardGameEnv
from ludotheque.core.state import State
from ludotheque.support.errors import InputError, shorten

ByAgent = dict[str, Any]


class ParallelBoardGameEnv(ParallelEnv):  # type: ignore[misc]
    """Every seat of a `game`, with the `settings` that `BoardGameEnv` takes.

    A step plays the action of the agent whose turn it is, which every info names as
    "active_agent". The other agents' actions are ignored, and their masks are all zeros.
    """

    def __init__(self, game: str, render_mode: str | None = None, **settings: Any) -> None:
        # PettingZoo's own conversion refuses turn-based games, and its tests refuse the variant
        # that takes them.
        self._env = env = BoardGameEnv(game, render_mode, **settings)
        self.game, self.render_mode = env.game, env.render_mode
        self.metadata = {**env.metadata, "is_parallelizable": True}
        self.possible_agents, self.state_space = env.possible_agents, env.state_space
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The space of an `agent`'s observations."""
        return self._env.observation_space(agent)

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        """The space of an `agent`'s actions."""
        return self._env.action_space(agent)

    @property
    def game_state(self) -> State:
        """A copy of the game in progress, for agents and search."""
        return self._env.game_state

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a game, from `options["position"]` if given. With no `seed`, the dice carry on."""
        self._env.reset(seed, options)
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Play the active agent's entry of `actions`. The other agents need have none."""
        env = self._env
        if not self.agents:
            raise InputError("no game is in progress; call reset()")
        if not isinstance(actions, Mapping) or env.agent_selection not in actions:
            raise InputError(
                f"expected a dictionary with an action for {env.agent_selection}, "
                f"not {shorten(actions)}"
            )
        env.step(actions[env.agent_selection])
        terminations, truncations = dict(env.terminations), dict(env.truncations)
        self.agents = [it for it in self.agents if not (terminations[it] or truncations[it])]
        return self._observations(), dict(env.rewards), terminations, truncations, self._infos()

    def _observations(self) -> ByAgent:
        return {agent: self._env.observe(agent) for agent in self.possible_agents}

    def _infos(self) -> ByAgent:
        active = {"active_agent": self._env.agent_selection} if self.agents else {}
        return {agent: info | active for agent, info in self._env.infos.items()}

    def state(self) -> NDArray[Any]:
        """Every player's observation, in turn order."""
        return self._env.state()

    def render(self) -> Any:
        """The board as the active agent sees it."""
        return self._env.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._env.close()
