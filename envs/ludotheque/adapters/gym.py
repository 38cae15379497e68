"""A game for one, or one seat of any game, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray

from ludotheque.adapters.common import METADATA, SeatRenderer, own_seed, seated_games
from ludotheque.adapters.observations import ObservationFormat, PlaneOrder
from ludotheque.core.chance import check_seed
from ludotheque.core.state import State, checked_action
from ludotheque.games import GameSpec
from ludotheque.support.errors import InputError

Observation = NDArray[Any]


class SeatEnv(gymnasium.Env[Observation, Any]):
    """One seat of a `game`, in any form that `ludotheque.game` takes. The others play in `step`.

    `dtype` and `planes` choose the type and the shape of observations, as for `ludotheque.batch`.
    `render_mode` is "ansi", "human" or "rgb_array". `settings` are the game's options, and:

    - `opponent`: the agent in the other seats.
    - `seat`: a number; "rotate", for each in turn from a seeded reset on; or "random", for one
      that the seed draws.
    - `illegal_action`: "forfeit" or "raise".
    """

    metadata = METADATA

    def __init__(
        self,
        game: GameSpec,
        render_mode: str | None = None,
        *,
        dtype: DTypeLike | None = None,
        planes: PlaneOrder = False,
        **settings: Any,
    ) -> None:
        self._games = seated_games(game, 1, **settings)
        self.game = self._games.game
        self._renderer = SeatRenderer(render_mode, self._games)
        self.render_mode = self._renderer.mode
        self._form = ObservationFormat(self.game, dtype, planes)
        self.observation_space = self._form.space()
        self.action_space = spaces.Discrete(self.game.num_actions)
        self._is_over = False

    @property
    def game_state(self) -> State:
        """A copy of the game in progress, for agents and search."""
        return self._games.state(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode, from `options["position"]` if given. With no `seed`, dice carry on."""
        self._form.check_wrappers()
        seed = None if seed is None else check_seed(seed)
        is_first = seed is None and not self._games.is_seeded
        self._games.reset(own_seed(self, self.np_random_seed) if is_first else seed, options)
        super().reset(seed=seed)
        self._is_over = False
        return self._report()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play `action`, and the other seats up to the learner's next turn."""
        action = checked_action(self.game, action)
        if self._is_over:
            raise InputError("the game is over; call reset()")
        rewards, terminated, truncated, forfeited = self._games.step([action])
        self._is_over = bool(terminated[0] or truncated[0])
        observation, info = self._report(bool(forfeited[0]))
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def _report(self, is_forfeited: bool = False) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._games.observe()
        # Every info has the same keys, or tools that store infos, such as Minari, would raise.
        info = {"action_mask": masks[0], "seat": int(self._games.seats[0]), "forfeit": is_forfeited}
        return self._form(observations[0]), info

    def action_masks(self) -> NDArray[np.int8]:
        """A one for each legal action. MaskablePPO looks for this name."""
        mask: NDArray[np.int8] = self._games.observe()[1][0]
        return mask

    def render(self) -> Any:
        """The board as the learner's seat sees it."""
        return self._renderer.frames()[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()
