"""The seats, the actions and the rendering that all environments share."""

import contextlib
import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.entrants import agent_warnings
from ludotheque.agents.live_games import HIDDEN_MOVE, History, seen_move
from ludotheque.arena.seated import SeatedGames
from ludotheque.core.state import State
from ludotheque.games import GameSpec, make_game
from ludotheque.jit.compiler import Ints
from ludotheque.render import require_extra
from ludotheque.render.frames import frame
from ludotheque.render.scene import Scene
from ludotheque.support.options import one_of

if TYPE_CHECKING:
    from ludotheque.render.window import Window

RENDER_MODES = ["ansi", "human", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}


def seated_games(
    game: GameSpec,
    count: int,
    opponent: AgentSpec = "random",
    seat: int | str = "rotate",
    illegal_action: str = "forfeit",
    **options: Any,
) -> SeatedGames:
    """Make an environment's games, and log a warning if the `opponent` is not at its best there."""
    made = make_game(game, **options)
    opponents = [make_agent(opponent, made)]
    for warning in agent_warnings(made, opponents):
        logging.getLogger("ludotheque").warning(warning)
    return SeatedGames(made, count, opponents, seat, illegal_action)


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


def _scene(state: State, viewer: int, history: History | None) -> Scene:
    """The picture of `state`, with the last move of its `history` if `viewer` may know it."""
    moves = history.played() if history and not state.is_forfeited else []
    is_shown = moves and seen_move(moves[-1], viewer) != HIDDEN_MOVE
    return frame(state, viewer, moves[-1] if is_shown else None)


class Renderer:
    """Shows states in one render mode. A copy opens a window of its own when it needs one."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)
        self.needs_history = self.mode in ("human", "rgb_array")  # a picture marks the last move
        if self.needs_history:
            require_extra()
        self._window: Window | None = None
        self._dismissed = self._lacks_display = False

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_window": None}

    def render(self, state: State, viewer: int, history: History | None) -> Any:
        """`state` as seat `viewer` sees it: text, pixels, or None once a window has shown it."""
        if self.mode == "ansi":
            return state.render(viewer)
        if self.mode == "rgb_array":
            from ludotheque.render.pixels import pixels

            return pixels(_scene(state, viewer, history))
        if self.mode == "human" and not self._dismissed:
            self._show(state, viewer, history)
        return None

    def _show(self, state: State, viewer: int, history: History | None) -> None:
        from ludotheque.render.window import NoDisplayError, Window

        if not (self._window or self._lacks_display):
            try:
                self._window = Window(state.game.name)
            except NoDisplayError:
                self._lacks_display = True
        if not self._window:
            print(state.render(viewer))
            return
        self._window.show(_scene(state, viewer, history))
        self._window.linger(1 / METADATA["render_fps"])
        if self._window.was_closed():
            self.close()
            self._dismissed = True

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window:
            self._window.close()
            self._window = None


class SeatRenderer(Renderer):
    """Shows each of some `seated` games as the learner sees it. Make it before they start."""

    def __init__(self, mode: str | None, seated: SeatedGames) -> None:
        super().__init__(mode)
        self._seated = seated
        if self.needs_history and seated.games.histories is None:
            seated.games.histories = {}

    def frames(self) -> list[Any]:
        """What `render` gives for each game. A window shows only the first."""
        seated, histories = self._seated, self._seated.games.histories or {}
        rows = range(1 if self.mode in (None, "human") else seated.count)
        return [
            self.render(seated.state(row), int(seated.seats[row]), histories.get(row))
            for row in rows
        ]
