"""The public interface, which the package itself hands out on first use."""

from typing import Any

import gymnasium
from numpy.typing import DTypeLike

from ludotheque.adapters.aec import BoardGameEnv, ParallelBoardGameEnv
from ludotheque.adapters.gym import SeatEnv
from ludotheque.adapters.observations import PlaneOrder, make_batch
from ludotheque.adapters.openspiel import openspiel
from ludotheque.agents import make_agent as agent
from ludotheque.agents.analysis import Analysis
from ludotheque.agents.base import Agent
from ludotheque.attacks.exploit import exploit
from ludotheque.checks import check
from ludotheque.core.batch import Batch, Step
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.core.state import State
from ludotheque.evaluation.exam import exam
from ludotheque.evaluation.matches import evaluate
from ludotheque.evaluation.tournaments import tournament
from ludotheque.games import GameSpec, game_class, register
from ludotheque.games import make_game as game
from ludotheque.records.files import read_records
from ludotheque.review.games import analyse
from ludotheque.searches.batched import search
from ludotheque.solving.solver import solve
from ludotheque.support.errors import GaveUpError, IllegalActionError, InputError

__all__ = [
    "Agent",
    "Analysis",
    "Batch",
    "Game",
    "GaveUpError",
    "IllegalActionError",
    "InputError",
    "Record",
    "State",
    "Step",
    "agent",
    "analyse",
    "batch",
    "check",
    "env",
    "evaluate",
    "exam",
    "exploit",
    "game",
    "openspiel",
    "parallel_env",
    "read_records",
    "register",
    "search",
    "solve",
    "tournament",
]
_ENV_SETTINGS = ("illegal_action", "dtype", "planes", "mask", "opponent", "seat")


def env(name: GameSpec, render_mode: str | None = None, **options: Any) -> Any:
    """Make a PettingZoo AEC environment, or a Gymnasium one if the game has one player.

    `name` is as for `game`, and `render_mode` is "ansi", "human" or "rgb_array". It takes the
    game's options as keywords, and also `illegal_action`, `dtype` and `planes`, as `batch` does.
    With `mask="info"`, an observation is a plain array and the action mask is in the info.
    """
    own_options = game_class(name).known_options()
    given = [key for key in _ENV_SETTINGS if key in options and key not in own_options]
    settings = {key: options.pop(key) for key in given}
    made = game(name, **options)
    if not made.solo:
        return BoardGameEnv(made, render_mode, **settings)
    if settings.get("mask") == "info":  # where a Gymnasium environment always has it
        del settings["mask"]
    if made.is_hosted:
        return SeatEnv(made, render_mode, **settings)
    settings |= made.changed_options()
    return gymnasium.make(made.env_id(), render_mode=render_mode, **settings).unwrapped


def parallel_env(name: GameSpec, render_mode: str | None = None, **options: Any) -> Any:
    """Make a PettingZoo Parallel environment. It takes the same arguments as `env`.

    The players still take turns: a step plays only the action of `info["active_agent"]`.
    """
    return ParallelBoardGameEnv(name, render_mode, **options)


def batch(
    name: GameSpec,
    num_envs: int = 1024,
    threads: int = 1,
    *,
    illegal_action: str = "forfeit",
    reuse_buffers: bool = False,
    dtype: DTypeLike | None = None,
    planes: PlaneOrder = False,
    **options: Any,
) -> Batch:
    """Make a `Batch` of many games that are stepped together. You play every seat.

    `name` and `options` are as for `game`. An illegal action loses the game, or raises an error
    with `illegal_action="raise"`. With `reuse_buffers`, every step overwrites and returns the same
    arrays. Observations have the game's own type unless you give a `dtype`. With `planes=True` they
    have the shape `(channels, height, width)`, and with `planes="last"` the channels come last.
    """
    settings = num_envs, threads, illegal_action, reuse_buffers
    return make_batch(game(name, **options), *settings, dtype=dtype, planes=planes)
