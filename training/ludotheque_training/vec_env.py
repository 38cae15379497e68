"""One seat of many games as a native Stable-Baselines3 `VecEnv`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ludotheque.adapters.common import action_space, binary_space
from ludotheque.arena.seated import Outcome, SeatedGames
from ludotheque.jit.compiler import Ints
from ludotheque.support.errors import InputError


class SeatVecEnv(VecEnv):
    """A game that ends is reset in the same step. Its info has `episode`, as `VecMonitor` gives."""

    def __init__(self, games: SeatedGames) -> None:
        self.games = games
        self.game = games.game
        self.render_mode = None
        super().__init__(
            games.count, binary_space(self.game.observation_size), action_space(self.game)
        )
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._actions: Any = None

    def reset(self) -> NDArray[np.int8]:
        """Game `i` gets the first seed plus `i`, and every game gets the first options."""
        self.games.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        outcome = self.games.step(self._actions)
        self._returns += outcome.rewards
        self._lengths += 1
        dones = outcome.terminated | outcome.truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = np.flatnonzero(dones)
        if len(ended):
            self._describe_endings(ended, outcome, infos)
            self._returns[ended] = self._lengths[ended] = 0
            self.games.restart(ended)
        return self._observe(), outcome.rewards.astype(np.float32), dones, infos

    def _describe_endings(self, ended: Ints, outcome: Outcome, infos: list[dict[str, Any]]) -> None:
        columns = (self._returns, self._lengths, outcome.truncated, outcome.forfeited)
        for row, observation, total, length, truncated, forfeited in zip(
            ended.tolist(),
            self.games.observe(ended)[0],
            *(column[ended].tolist() for column in columns),
            strict=True,
        ):
            infos[row] = {
                "terminal_observation": observation,
                "TimeLimit.truncated": truncated,
                "episode": {"r": total, "l": length},
            }
            if forfeited:
                infos[row]["forfeit"] = True

    def _observe(self) -> NDArray[np.int8]:
        observations, self._masks = self.games.observe()
        return observations

    def action_masks(self) -> NDArray[np.int8]:
        self.games.require_reset()
        return self._masks.copy()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"these games have no method {method_name!r}, only 'action_masks'")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"cannot set {attr_name!r}: options are fixed when the games are made")

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """The games hold no resource."""


def make_vec_env(
    game: str, num_envs: int = 512, seed: int | None = None, **settings: Any
) -> VecEnv:
    """`settings` are `opponent`, `seat`, `illegal_action` and the game's options."""
    env = SeatVecEnv(SeatedGames.named(game, num_envs, **settings))
    if seed is not None:
        env.seed(seed)
    return env
