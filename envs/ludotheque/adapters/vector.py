"""One seat of many games as a native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike, NDArray

from ludotheque.adapters.common import METADATA, SeatRenderer, flat_actions, own_seed, seated_games
from ludotheque.adapters.observations import ObservationFormat, PlaneOrder
from ludotheque.core.arrays import OwnsArrays
from ludotheque.core.chance import check_seed
from ludotheque.games import GameSpec
from ludotheque.support.errors import InputError
from ludotheque.support.options import one_of, whole_number

Array = NDArray[Any]
_NO_LIMIT = -1  # as `gymnasium.make` takes it


class SeatVectorEnv(OwnsArrays, VectorEnv[Array, Array, Array]):
    """One seat of `num_envs` games, which behave as they would in a `SyncVectorEnv`.

    An episode is truncated after `max_episode_steps`, as by `TimeLimit`. `autoreset_mode` is one of
    Gymnasium's `AutoresetMode`; by default a game that ends is reset by the next step, which
    ignores its action. The other arguments are those of `SeatEnv`.
    """

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        game: GameSpec,
        num_envs: int = 1,
        render_mode: str | None = None,
        *,
        dtype: DTypeLike | None = None,
        planes: PlaneOrder = False,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        self._games = seated_games(game, num_envs, **settings)
        self.game, self.num_envs = self._games.game, self._games.count
        self._form = ObservationFormat(self.game, dtype, planes)
        self._renderer = SeatRenderer(render_mode, self._games)
        self.render_mode = self._renderer.mode
        name = getattr(autoreset_mode, "value", autoreset_mode)
        modes = [mode.value for mode in AutoresetMode]
        self.autoreset_mode = AutoresetMode(one_of("autoreset_mode", name, modes))
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._limit = None
        if max_episode_steps not in (None, _NO_LIMIT):
            self._limit = whole_number("max_episode_steps", max_episode_steps, 1, None)
        self.single_observation_space = self._form.space()
        self.single_action_space = spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, np.bool_)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._own_seeds: dict[int, int] = {}  # of the games that were seeded one by one

    @property
    def np_random_seed(self) -> Any:
        """What `reset` takes to replay these games: a seed, or one each if they were given so."""
        first = super().np_random_seed
        if not self._own_seeds or first is None:
            return first
        return tuple(self._own_seeds.get(row, first + row) for row in range(self.num_envs))

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Start every game, or those that `options["reset_mask"]` flags.

        Game `i` gets `seed + i`, or `seed[i]` of a list; with None, its dice carry on.
        `options["position"]` is where they start.
        """
        self._form.check_wrappers()
        self.game.start_template(options)  # refuses a bad one before anything has changed
        rows = self._rows_to_reset(options)
        is_list = isinstance(seed, list | tuple) or np.ndim(seed) > 0  # type: ignore[arg-type]
        seeds = self._games.checked_seeds(seed) if is_list or len(rows) < self.num_envs else None
        if seed is not None and seeds is None:
            first = check_seed(seed)
            super().reset(seed=first)
            self._games.seed(first)
            self._own_seeds = {}
        elif not self._games.is_seeded:
            self._games.seed(own_seed(self, super().np_random_seed))
        if seeds:
            given = {row: each for row in rows.tolist() if (each := seeds[row]) is not None}
            self._games.seed_some(given)
            self._own_seeds |= given
        self._games.start(rows, [options])
        self._ended[rows], self._lengths[rows] = False, 0
        return self._report(np.zeros(self.num_envs, np.bool_))

    def _rows_to_reset(self, options: dict[str, Any] | None) -> Array:
        if not options or "reset_mask" not in options:
            return self._games.games.rows
        chosen = np.asarray(options["reset_mask"])
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        if not chosen.all():
            self._games.require_reset()
        return np.flatnonzero(chosen)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play one of `actions` in each game, and the other seats up to the learner's next turn."""
        games, waiting = self._games, np.flatnonzero(self._ended)
        if len(waiting):
            if self.autoreset_mode == AutoresetMode.DISABLED:
                raise InputError(f"game {waiting[0]} is over; reset it with the option reset_mask")
            if self._limit:
                games.games.cut_off(waiting, despite_clock=True)
        rewards, terminated, truncated, forfeited = games.step(flat_actions(actions, waiting))
        if self._limit:
            self._lengths += 1
            truncated |= self._lengths >= self._limit
        if len(waiting):
            self._restart(waiting)
            terminated[waiting] = truncated[waiting] = forfeited[waiting] = False
        self._ended = terminated | truncated
        endings: dict[str, Any] = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._ended.any():
            endings, forfeited = self._final_infos(forfeited), np.zeros_like(forfeited)
            self._restart(np.flatnonzero(self._ended))
        observations, infos = self._report(forfeited)
        return observations, rewards, terminated, truncated, infos | endings

    def _restart(self, rows: Array) -> None:
        self._games.restart(rows)
        self._ended[rows], self._lengths[rows] = False, 0

    def _final_infos(self, forfeited: Array) -> dict[str, Any]:
        ended, finals = self._ended, np.full(self.num_envs, None, object)
        rows = np.flatnonzero(ended)
        observations, their_masks = self._games.observe(rows)
        for row, observation in zip(rows, self._form(observations), strict=True):
            finals[row] = observation
        masks = np.zeros((self.num_envs, self.game.num_actions), np.int8)
        masks[rows] = their_masks
        last = {"action_mask": masks, "seat": self._games.seats * ended, "forfeit": forfeited}
        return _with_flags({"final_obs": finals, "final_info": _with_flags(last, ended)}, ended)

    def _report(self, forfeited: Array) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._games.observe()
        infos = {"action_mask": masks, "seat": self._games.seats.copy(), "forfeit": forfeited}
        return self._form(observations), _with_flags(infos, np.ones(self.num_envs, np.bool_))

    def action_masks(self) -> Array:
        """A row for each game, with a one for each legal action."""
        return self._games.observe()[1]

    def render(self) -> Any:
        """A frame for each game; a window shows only the first."""
        frames = tuple(self._renderer.frames())
        return None if frames[0] is None else frames

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window, if there is one."""
        self._renderer.close()


def _with_flags(infos: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with one that says which games have it."""
    return infos | {f"_{key}": present.copy() for key in infos}
