"""The spaces and the rendering that all environments share."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ludotheque.core.frames import frame
from ludotheque.core.game import Game
from ludotheque.core.record import Played
from ludotheque.core.state import State
from ludotheque.drawing.scene import Scene
from ludotheque.support.options import one_of
from ludotheque.viewer import require_extra
from ludotheque.viewer.last_move import last_action

if TYPE_CHECKING:
    from ludotheque.viewer.window import Window

RENDER_MODES = ["ansi", "human", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}


def binary_space(size: int) -> spaces.Space[Any]:
    return spaces.Box(0, 1, (size,), np.int8)


def action_space(game: Game[Any]) -> "spaces.Discrete[np.int64]":
    return spaces.Discrete(game.num_actions)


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
        if self.mode == "ansi":
            return state.render(viewer)
        if self.mode == "rgb_array":
            from ludotheque.viewer.painter import pixels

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
        from ludotheque.viewer.window import NoDisplayError, Window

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
        if self._window:
            self._window.close()
            self._window = None
