"""The drivers of PettingZoo's two interfaces."""

from typing import Any

import numpy as np
from pettingzoo.utils.wrappers import BaseWrapper, TerminateIllegalWrapper

from ludotheque.adapters.aec import BoardGameEnv
from ludotheque.checks.drivers import Driver, Turn, allowed_actions, masks_in
from ludotheque.checks.verdicts import Failed


class AecDriver(Driver):
    """Plays an `AECEnv`, whose interface is the model for the others."""

    interface = "pettingzoo"
    reset_code = "env.reset(seed={seed})"
    step_code = "env.last()\nenv.step(action)"
    view_code = "env.agents and (env.agent_selection, env.last())"

    def reset(self, seed: int | None) -> None:
        self.env.reset(seed=seed)

    def turn(self) -> Turn | None:
        if not self.env.agents:
            return None
        observation, reward, terminated, truncated, info = self.env.last()
        masks = masks_in(observation=observation, info=info)
        agent = self.env.agent_selection
        return Turn(agent, observation, masks, float(reward), bool(terminated), bool(truncated))

    def step(self, action: Any) -> dict[Any, float]:
        self.send(action)
        return {agent: float(reward) for agent, reward in self.env.rewards.items()}

    def observation_space(self, agent: Any) -> Any:
        return self.env.observation_space(agent)

    def action_space(self, agent: Any) -> Any:
        return self.env.action_space(agent)

    def reports_forfeit(self) -> bool:
        layer = self.env
        while isinstance(layer, BaseWrapper):
            if isinstance(layer, TerminateIllegalWrapper) and layer._terminated:
                return True
            layer = layer.env
        return any(info.get("forfeit") for info in self.env.infos.values())

    def returns_by_the_rules(self) -> dict[Any, float] | None:
        if not isinstance(self.env, BoardGameEnv):
            return None
        return dict(zip(self.env.possible_agents, self.env.game_state.returns(), strict=True))

    def bystanders_observations(self) -> dict[Any, Any]:
        others = (agent for agent in self.env.agents if agent != self.env.agent_selection)
        return {agent: self.env.observe(agent) for agent in others}


class ParallelDriver(Driver):
    """Plays a `ParallelEnv`. The agents choose one after another, and the last choice steps it."""

    interface = "parallel"

    def reset(self, seed: int | None) -> None:
        self._gone: set[Any] = set()
        observations, infos = self.env.reset(seed=seed)
        nothing = dict.fromkeys(self.env.agents, 0)
        self._note(observations, nothing, nothing, nothing, infos)

    def _note(
        self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any
    ) -> None:
        """Queue a last turn for each agent that has just finished, and then the others' turns."""
        finished = [
            agent for flags in (terminations, truncations) for agent in flags if flags[agent]
        ]
        given = {"observation": observations, "reward": rewards}
        given |= {"termination": terminations, "truncation": truncations}
        self._infos, self._chosen, self._queue = infos, dict[Any, Any](), list[Turn]()
        for agent in dict.fromkeys([*finished, *self.env.agents]):
            if agent in self._gone:
                continue
            if missing := [name for name, by_agent in given.items() if agent not in by_agent]:
                raise Failed(f"{agent} is in the game, but was given no {missing[0]}")
            masks = masks_in(observation=observations[agent], info=infos.get(agent))
            endings = bool(terminations[agent]), bool(truncations[agent])
            self._queue.append(
                Turn(agent, observations[agent], masks, float(rewards[agent]), *endings)
            )
        self._gone.update(finished)
        if any(self._allowed_in(turn) for turn in self._queue if not turn.is_done):
            self._queue = [*map(self._with_a_pass, self._queue)]

    def _with_a_pass(self, turn: Turn) -> Turn:
        """In a turn-based game, those who wait have empty masks. They send the first action."""
        if turn.is_done or turn.mask is None or np.any(turn.mask):
            return turn
        return turn._replace(masks={"a waiting agent's turn": np.arange(len(turn.mask)) == 0})

    def turn(self) -> Turn | None:
        return self._queue[0] if self._queue else None

    def step(self, action: Any) -> dict[Any, float]:
        turn = self._queue.pop(0)
        if turn.is_done:
            return {}
        self._chosen[turn.agent] = action
        return {} if self._queue else self._step_together(self._chosen)

    def _step_together(self, actions: dict[Any, Any]) -> dict[Any, float]:
        observations, rewards, *others = self.send(actions)
        self._note(observations, rewards, *others)
        return {agent: float(reward) for agent, reward in rewards.items()}

    def observation_space(self, agent: Any) -> Any:
        return self.env.observation_space(agent)

    def action_space(self, agent: Any) -> Any:
        return self.env.action_space(agent)

    def reports_forfeit(self) -> bool:
        return any(isinstance(info, dict) and info.get("forfeit") for info in self._infos.values())

    def _allowed_in(self, turn: Turn) -> list[int] | None:
        return allowed_actions(turn, self.action_space(turn.agent))

    def other_actions(self) -> list[Any]:
        return [
            (self._allowed_in(turn) or [self.action_space(turn.agent).sample()])[0]
            for turn in self._queue[1:]
        ]

    def is_allowed(self, sent: Any) -> bool:
        allowed = {turn.agent: self._allowed_in(turn) for turn in self._queue}
        return all(each in (allowed.get(agent) or [each]) for agent, each in sent.items())

    def play_sent(self, sent: Any) -> None:
        self._step_together(sent)
