"""The drivers of Gymnasium's two interfaces."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ludotheque.adapters.gym import SeatEnv
from ludotheque.adapters.vector import SeatVectorEnv
from ludotheque.checks.drivers import Driver, Turn, masks_in

LEARNER = "the learner"


class GymDriver(Driver):
    """Plays a `gymnasium.Env`, which has one agent."""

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
        return {LEARNER: self._note(*self.send(action)).reward}

    def _note(
        self, observation: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]
    ) -> Turn:
        masks = masks_in(observation=observation, info=info) | self._masks_on_request()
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
    """Follows the first game of a `VectorEnv`. The others play their lowest legal action."""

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
        return self._note_first(*self.send(concatenate(space, actions, batch))).reward

    def _note_first(
        self, observations: Any, rewards: Any, terminated: Any, truncated: Any, infos: Any
    ) -> Turn:
        self._all_masks = next(iter(masks_in(observation=observations, info=infos).values()), None)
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
