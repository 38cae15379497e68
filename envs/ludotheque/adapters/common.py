"""The spaces and the rendering that all environments share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ludotheque.core.game import Game
from ludotheque.core.options import one_of
from ludotheque.core.state import State

RENDER_MODES = ["ansi", "human"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}


def binary_space(size: int) -> spaces.Space[Any]:
    return spaces.Box(0, 1, (size,), np.int8)


def action_space(game: Game[Any]) -> "spaces.Discrete[np.int64]":
    return spaces.Discrete(game.num_actions)


class Renderer:
    """Shows states in one render mode."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)

    def render(self, state: State, viewer: int) -> Any:
        if self.mode is None:
            return None
        text = state.render(viewer)
        if self.mode == "ansi":
            return text
        print(text)
        return None

    def close(self) -> None:
        """Text needs no closing."""
