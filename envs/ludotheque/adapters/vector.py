"""One seat of many games as a native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ludotheque.adapters.common import METADATA, Renderer, action_space, binary_space
from ludotheque.arena.seated import SeatedGames
from ludotheque.core.chance import check_seed
from ludotheque.support.errors import InputError

Array = NDArray[Any]


class SeatVectorEnv(VectorEnv[Array, Array, Array]):
    """A game that ends is reset by the next step, which ignores its action."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self, game: str, num_envs: int = 1, render_mode: str | None = None, **settings: Any
    ) -> None:
        self._games = SeatedGames.named(game, num_envs, **settings)
        self.game, self.num_envs = self._games.game, self._games.count
        self._renderer = Renderer(render_mode)
        self.render_mode = self._renderer.mode
        self.single_observation_space = binary_space(self.game.observation_size)
        self.single_action_space = action_space(self.game)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Game `i` gets `seed + i`. With `options["reset_mask"]`, only those games restart."""
        if options and "reset_mask" in options:
            self._reset_some(np.asarray(options["reset_mask"]), seed, options)
        else:
            self._games.reset(seed, options)
            super().reset(seed=None if seed is None else check_seed(seed))
            self._ended[:] = False
        return self._report(np.zeros(self.num_envs, np.bool_))

    def _reset_some(self, chosen: Array, seed: int | None, options: dict[str, Any]) -> None:
        self._games.require_reset()
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_ or seed is not None:
            raise InputError(f"reset_mask must be {self.num_envs} booleans, and goes with no seed")
        self._games.restart(np.flatnonzero(chosen), self.game.start_template(options))
        self._ended &= ~chosen

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        rewards, terminated, truncated, forfeited = self._games.step(actions)
        if self._ended.any():
            self._games.restart(np.flatnonzero(self._ended))
            for flags in (terminated, truncated, forfeited):
                flags[self._ended] = False
        self._ended = terminated | truncated
        observations, infos = self._report(forfeited)
        return observations, rewards, terminated, truncated, infos

    def _report(self, forfeited: Array) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._games.observe()
        infos = {"action_mask": masks, "seat": self._games.seats.copy()}
        infos |= {f"_{key}": np.ones(self.num_envs, np.bool_) for key in infos}
        if forfeited.any():
            infos |= {"forfeit": forfeited, "_forfeit": forfeited.copy()}
        return observations, infos

    def action_masks(self) -> Array:
        return self._games.observe()[1]

    def render(self) -> Any:
        """A frame for each game; a window shows only the first."""
        shown = range(self.num_envs if self.render_mode not in (None, "human") else 1)
        frames = tuple(
            self._renderer.render(self._games.state(index), int(self._games.seats[index]))
            for index in shown
        )
        return None if frames[0] is None else frames

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()
