"""Solitaire, or one seat of any game, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ludotheque.adapters.common import METADATA, Renderer, action_space, binary_space
from ludotheque.arena.seated import SeatedGames
from ludotheque.core.chance import check_seed
from ludotheque.core.state import State, checked_action
from ludotheque.support.errors import InputError

Observation = NDArray[np.int8]


class SeatEnv(gymnasium.Env[Observation, Any]):
    metadata = METADATA

    def __init__(self, game: str, render_mode: str | None = None, **settings: Any) -> None:
        """`settings` are `opponent`, `seat`, `illegal_action` and the game's options."""
        self._games = SeatedGames.named(game, 1, **settings)
        self.game = self._games.game
        self._renderer = Renderer(render_mode)
        self.render_mode = self._renderer.mode
        self.observation_space = binary_space(self.game.observation_size)
        self.action_space = action_space(self.game)
        self._is_over = False

    @property
    def game_state(self) -> State:
        """A copy of the game in progress, for agents and search."""
        return self._games.state(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._games.reset(seed, options)
        super().reset(seed=None if seed is None else check_seed(seed))
        self._is_over = False
        return self._report()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = checked_action(self.game, action)
        if self._is_over:
            raise InputError("the game is over; call reset()")
        rewards, terminated, truncated, forfeited = self._games.step([action])
        self._is_over = bool(terminated[0] or truncated[0])
        observation, info = self._report()
        if forfeited[0]:
            info["forfeit"] = True
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def _report(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._games.observe()
        return observations[0], {"action_mask": masks[0], "seat": int(self._games.seats[0])}

    def action_masks(self) -> NDArray[np.int8]:
        mask: NDArray[np.int8] = self._games.observe()[1][0]
        return mask

    def render(self) -> Any:
        return self._renderer.render(self.game_state, int(self._games.seats[0]))

    def close(self) -> None:
        self._renderer.close()
