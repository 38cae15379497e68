"""One way to play all three interfaces: as a series of turns, like PettingZoo's."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import BaseWrapper, TerminateIllegalWrapper

from ludotheque.adapters.aec import BoardGameEnv
from ludotheque.adapters.gym import SeatEnv
from ludotheque.adapters.vector import SeatVectorEnv
from ludotheque.support.errors import InputError

LEARNER = "the learner"


class Turn(NamedTuple):
    """What an agent is told. In its last turn it is done, and its action is None."""

    agent: Any
    observation: Any
    masks: dict[str, Any]  # by where each was found
    reward: float
    terminated: bool
    truncated: bool

    @property
    def is_done(self) -> bool:
        return self.terminated or self.truncated

    @property
    def mask(self) -> Any:
        return next(iter(self.masks.values()), None)


def _masks_in(**holders: Any) -> dict[str, Any]:
    return {
        f"the {name}": holder["action_mask"]
        for name, holder in holders.items()
        if isinstance(holder, dict) and "action_mask" in holder
    }


class Driver(ABC):
    interface: ClassVar[str]

    def __init__(self, env: Any) -> None:
        self.env = env

    @abstractmethod
    def reset(self, seed: int | None) -> None: ...

    @abstractmethod
    def turn(self) -> Turn | None:
        """None once every agent has left."""

    @abstractmethod
    def step(self, action: Any) -> dict[Any, float]:
        """Play, and give the rewards that the environment announces for it."""

    @abstractmethod
    def observation_space(self, agent: Any) -> spaces.Space[Any]: ...

    @abstractmethod
    def action_space(self, agent: Any) -> spaces.Space[Any]: ...

    @abstractmethod
    def reports_forfeit(self) -> bool:
        """Whether the environment says that the last action was illegal."""

    @abstractmethod
    def returns_by_the_rules(self) -> dict[Any, float] | None:
        """What each agent has earned, if the game is ours and no wrapper can have changed it."""

    def bystanders_observations(self) -> dict[Any, Any]:
        return {}

    def branch(self) -> Self:
        """A copy that shares the spaces, which take longer to copy than a game does."""
        shared = [
            space
            for value in vars(self.env.unwrapped).values()
            for space in (value.values() if isinstance(value, dict) else [value])
            if isinstance(space, spaces.Space | gymnasium.envs.registration.EnvSpec)
        ]
        return copy.deepcopy(self, {id(space): space for space in shared})


class AecDriver(Driver):
    interface = "pettingzoo"

    def reset(self, seed: int | None) -> None:
        self.env.reset(seed=seed)

    def turn(self) -> Turn | None:
        if not self.env.agents:
            return None
        observation, reward, terminated, truncated, info = self.env.last()
        masks = _masks_in(observation=observation, info=info)
        agent = self.env.agent_selection
        return Turn(agent, observation, masks, float(reward), bool(terminated), bool(truncated))

    def step(self, action: Any) -> dict[Any, float]:
        self.env.step(action)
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


class GymDriver(Driver):
    interface = "gymnasium"
    _turn: Turn | None
    _info: dict[str, Any]

    def reset(self, seed: int | None) -> None:
        observation, info = self.env.reset(seed=seed)
        self._note(observation, 0.0, False, False, info)

    def turn(self) -> Turn | None:
        return self._turn

    def step(self, action: Any) -> dict[Any, float]:
        if action is None:
            self._turn = None
            return {}
        return {LEARNER: self._note(*self.env.step(action)).reward}

    def _note(
        self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]
    ) -> Turn:
        masks = _masks_in(observation=observation, info=info) | self._masks_on_request()
        self._info = info
        self._turn = Turn(
            LEARNER, observation, masks, float(reward), bool(terminated), bool(truncated)
        )
        return self._turn

    def _masks_on_request(self) -> dict[str, Any]:
        if not self.env.has_wrapper_attr("action_masks"):
            return {}
        return {"action_masks()": self.env.get_wrapper_attr("action_masks")()}

    def observation_space(self, agent: Any) -> Any:
        return self.env.observation_space

    def action_space(self, agent: Any) -> Any:
        return self.env.action_space

    def reports_forfeit(self) -> bool:
        return bool(self._info.get("forfeit"))

    def returns_by_the_rules(self) -> dict[Any, float] | None:
        env = self.env
        while isinstance(env, OrderEnforcing | PassiveEnvChecker):  # those of gymnasium.make
            env = env.env
        if not isinstance(env, SeatEnv):
            return None
        return {LEARNER: env.game_state.returns()[self._info["seat"]]}


class VectorDriver(GymDriver):
    """Follows the first game. The others play their lowest legal action."""

    interface = "vector"

    def reset(self, seed: int | None) -> None:
        observations, infos = self.env.reset(seed=seed)
        zeros = np.zeros(self.env.num_envs)
        self._note_first(observations, zeros, zeros, zeros, infos)

    def step(self, action: Any) -> dict[Any, float]:
        if action is not None:
            return {LEARNER: self._step_all(action)}
        # The step that restarts the game must not pay for it again.
        mode = self.env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        paid = self._step_all(self._spare_action(0)) if mode == AutoresetMode.NEXT_STEP else 0.0
        self._turn = None
        return {LEARNER: paid}

    def _spare_action(self, index: int) -> Any:
        space = self.env.single_action_space
        if self._all_masks is None or not isinstance(space, spaces.Discrete):
            space.seed(index)
            return space.sample()
        return space.start + np.argmax(self._all_masks[index])

    def _step_all(self, action: Any) -> float:
        space, count = self.env.single_action_space, self.env.num_envs
        actions = [action, *map(self._spare_action, range(1, count))]
        batch: Any = create_empty_array(space, count)
        return self._note_first(*self.env.step(concatenate(space, actions, batch))).reward

    def _note_first(
        self, observations: Any, rewards: Any, terminated: Any, truncated: Any, infos: Any
    ) -> Turn:
        self._all_masks = next(iter(_masks_in(observation=observations, info=infos).values()), None)
        observation = next(iterate(self.env.observation_space, observations))
        info = {key: infos[key][0] for key in ("action_mask", "forfeit", "seat") if key in infos}
        return self._note(observation, rewards[0], terminated[0], truncated[0], info)

    def _masks_on_request(self) -> dict[str, Any]:
        if not hasattr(self.env, "action_masks"):
            return {}
        return {"action_masks()": self.env.action_masks()[0]}

    def observation_space(self, agent: Any) -> Any:
        return self.env.single_observation_space

    def action_space(self, agent: Any) -> Any:
        return self.env.single_action_space

    def returns_by_the_rules(self) -> dict[Any, float] | None:
        if not isinstance(self.env, SeatVectorEnv):
            return None
        return {LEARNER: self.env._games.state(0).returns()[self._info["seat"]]}


def driver_for(env: Any) -> Driver:
    if isinstance(env, AECEnv):
        return AecDriver(env)
    if isinstance(env, gymnasium.Env):
        return GymDriver(env)
    if isinstance(env, VectorEnv):
        return VectorDriver(env)
    raise InputError(
        f"expected a PettingZoo AECEnv or a Gymnasium Env or VectorEnv, not {type(env).__name__}"
    )
