"""One seat of many games as a native Stable-Baselines3 `VecEnv`."""

import time
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ludotheque.adapters.common import METADATA, SeatRenderer, flat_actions, seated_games
from ludotheque.adapters.observations import ObservationFormat, PlaneOrder
from ludotheque.arena.seated import Outcome, SeatedGames
from ludotheque.core.arrays import OwnsArrays
from ludotheque.games import GameSpec
from ludotheque.jit.compiler import Ints
from ludotheque.support.errors import InputError


class SeatVecEnv(OwnsArrays, VecEnv):
    """Steps these `games` as a `DummyVecEnv` of `Monitor`s would: one that ends is reset at once.

    The other arguments are those of `make_vec_env`.
    """

    def __init__(
        self,
        games: SeatedGames,
        render_mode: str | None = None,
        dtype: DTypeLike | None = None,
        planes: PlaneOrder = False,
    ) -> None:
        self.games = games
        self.game = games.game
        self._form = ObservationFormat(self.game, dtype, planes)
        self._renderer = SeatRenderer(render_mode, games)
        self.render_mode = self._renderer.mode
        super().__init__(games.count, self._form.space(), spaces.Discrete(self.game.num_actions))
        self.metadata = dict(METADATA)
        self._began = time.time()
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._actions: Any = None

    def reset(self) -> NDArray[Any]:
        """Start every game, with what `seed` and `set_options` have set since the last reset."""
        self._form.check_wrappers()
        self.games.reset(self._seeds[0], list(self._options))
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        """Take one of `actions` for each game, for `step_wait` to play."""
        self._actions = flat_actions(actions)

    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions, and the other seats up to the learner's next turn."""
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
        seconds = round(time.time() - self._began, 6)
        for row, observation, total, length, truncated, forfeited in zip(
            ended.tolist(),
            self._form(self.games.observe(ended)[0]),
            *(column[ended].tolist() for column in columns),
            strict=True,
        ):
            infos[row] = {
                "terminal_observation": observation,
                "TimeLimit.truncated": truncated,
                "episode": {"r": total, "l": length, "t": seconds},
            }
            if forfeited:
                infos[row]["forfeit"] = True

    def _observe(self) -> NDArray[Any]:
        if self.render_mode == "human":
            self._renderer.frames()
        observations, self._masks = self.games.observe()
        return self._form(observations)

    def action_masks(self) -> NDArray[np.int8]:
        """A row for each game, with a one for each legal action."""
        self.games.require_reset()
        return self._masks.copy()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """What `method_name`, "action_masks" or "render", gives for the games at `indices`."""
        results: Any
        if method_name == "action_masks":
            results = self.action_masks()
        elif method_name == "render":
            results = self._renderer.frames()
            results += [None] * (self.num_envs - len(results))
        else:
            raise AttributeError(
                f"these games have no method {method_name!r}, only 'action_masks' and 'render'"
            )
        return (
            list(results) if indices is None else [results[i] for i in self._get_indices(indices)]
        )

    def get_images(self) -> list[Any]:
        """A picture of each game, if `render_mode` is "rgb_array"; `render` tiles them."""
        has_images = self.render_mode == "rgb_array"
        return self._renderer.frames() if has_images else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute `attr_name`, which all games share, once for each of `indices`."""
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Refused, whatever the arguments."""
        raise InputError(f"cannot set {attr_name!r}: options are fixed when the games are made")

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        """True only for `Monitor`, whose work it does, so that SB3 reads each info's `episode`."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()


def make_vec_env(
    game: GameSpec,
    num_envs: int = 512,
    seed: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    planes: PlaneOrder = False,
    render_mode: str | None = None,
    **settings: Any,
) -> VecEnv:
    """Make a `VecEnv` for Stable-Baselines3, in which you play one seat of many games.

    `game` is as for `ludotheque.game`, and game `i` gets the seed `seed + i`. `opponent` is any
    agent, by default "random". `seat` is a number, "random" or by default "rotate".
    `illegal_action`, `dtype`, `planes` and the game's options are as for `ludotheque.batch`.
    `VecNormalize` needs `dtype="float32"`.
    """
    env = SeatVecEnv(seated_games(game, num_envs, **settings), render_mode, dtype, planes)
    if seed is not None:
        env.seed(seed)
    return env
