"""The seats, the actions and the rendering that all environments share."""

import contextlib
import logging
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ludotheque.adapters.last_move import last_action
from ludotheque.adapters.observations import make_batch as make_batch
from ludotheque.arena.seated import SeatedGames
from ludotheque.core.game import Game
from ludotheque.core.record import Played
from ludotheque.core.state import State
from ludotheque.evaluation.entrants import agent_warnings
from ludotheque.games import GameSpec
from ludotheque.jit.compiler import Ints
from ludotheque.render import require_extra
from ludotheque.render.frames import frame
from ludotheque.render.scene import Scene
from ludotheque.support.options import one_of

if TYPE_CHECKING:
    from ludotheque.render.window import Window

RENDER_MODES = ["ansi", "human", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}


def action_space(game: Game[Any]) -> "spaces.Discrete[np.int64]":
    """The space of a game's actions."""
    return spaces.Discrete(game.num_actions)


def seated_games(game: GameSpec, count: int, **settings: Any) -> SeatedGames:
    """`SeatedGames.named`, with a warning in the log if the opponent is not at its best there."""
    games = SeatedGames.named(game, count, **settings)
    opponents = games.table.agents
    for warning in agent_warnings(games.game, opponents, [agent.name for agent in opponents]):
        logging.getLogger("ludotheque").warning(warning)
    return games


def own_seed(env: Any, seed: int | None) -> int:
    """The seed for a first reset that gives none, which is the `seed` that Gymnasium reports.

    Gymnasium reports -1 if the user gave `env` a generator, which then draws the seed.
    """
    return int(env.np_random.integers(2**63)) if seed is None or seed < 0 else seed


def flat_actions(actions: Any, ignored: Ints | None = None) -> Any:
    """A column of `actions` as a row, with 0 for whatever stands in the `ignored` places."""
    with contextlib.suppress(ValueError, IndexError):  # the games say what is wrong with them
        array = np.asarray(actions)
        array = array[:, 0] if array.shape[1:] == (1,) else array
        if ignored is None or not len(ignored):
            return array
        if array.dtype.kind in "iu":
            array = array.copy()
            array[ignored] = 0
            return array
        array = np.array(actions, object).reshape(array.shape)  # a None or a NaN among integers
        array[ignored] = 0
        return array.tolist()
    return actions


class Renderer:
    """Shows states in one render mode. A copy opens a window of its own when it needs one."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)
        if self.mode in ("human", "rgb_array"):
            require_extra()
        self._previous: State | None = None
        self._last: Played | None = None
        self._window: Window | None = None
        self._dismissed = self._lacks_display = False

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_window": None}

    def render(self, state: State, viewer: int) -> Any:
        """`state` as seat `viewer` sees it: text, pixels, or None once a window has shown it."""
        if self.mode == "ansi":
            return state.render(viewer)
        if self.mode == "rgb_array":
            from ludotheque.render.pixels import pixels

            return pixels(self._scene(state, viewer))
        if self.mode == "human" and not self._dismissed:
            self._show(state, viewer)
        return None

    def _scene(self, state: State, viewer: int) -> Scene:
        previous = self._previous
        if previous is not None and previous.data.tobytes() != state.data.tobytes():
            self._last = last_action(previous, state)
        self._previous = state.clone()
        return frame(state, viewer, self._last)

    def _show(self, state: State, viewer: int) -> None:
        from ludotheque.render.window import NoDisplayError, Window

        if not (self._window or self._lacks_display):
            try:
                self._window = Window(state.game.name)
            except NoDisplayError:
                self._lacks_display = True
        if not self._window:
            print(state.render(viewer))
            return
        self._window.show(self._scene(state, viewer))
        self._window.linger(1 / METADATA["render_fps"])
        if self._window.was_closed():
            self.close()
            self._dismissed = True

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window:
            self._window.close()
            self._window = None


class Renderers:
    """Shows many `games` in one render `mode`, each with its own last move."""

    def __init__(self, mode: str | None, games: SeatedGames) -> None:
        self._games, self._each = games, [Renderer(mode)]
        self.mode = self._each[0].mode

    def render(self) -> list[Any]:
        """What `Renderer.render` gives for each game; a window shows only the first."""
        games = self._games
        if self.mode not in (None, "human"):
            self._each += [Renderer(self.mode) for _ in range(games.count - len(self._each))]
        return [
            renderer.render(games.state(row), int(games.seats[row]))
            for row, renderer in enumerate(self._each)
        ]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._each[0].close()
