"""Compile a game's code ahead of its first use, for a container image or a cluster."""

import argparse
import contextlib
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium

from ludotheque.agents import make_agent
from ludotheque.cli import arguments
from ludotheque.core.batch import Batch
from ludotheque.core.game import Game
from ludotheque.evaluation.matches import evaluate
from ludotheque.jit.cache import cache_folder
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.text import printable

_AGENTS = (
    "random",
    "heuristic",
    "mcts:2",
    "alphabeta:1",
    "heuristic@2:gumbel",
    "heuristic@2:alphabeta",
    "master@2",
)
_BRIEF_RUN = {
    "total_steps": 1,
    "evaluation": {"against": ["random"], "times": 1, "games": 2, "final_games": 2},
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    arguments.add_game(parser)
    parser.add_argument("--train", action="store_true", help="also compile PPO and AlphaZero")


def _environments(game: Game[Any]) -> None:
    batch = Batch(game, 2)
    batch.reset(seed=0)
    batch.step(batch.random_actions())
    with gymnasium.make(game.env_id(), **game.changed_options()) as env:
        env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    state = game.initial_state(0)
    state.observe()
    state.action_mask()
    state.play(state.legal_moves()[0])


def _agents(game: Game[Any]) -> None:
    agents = []
    for name in _AGENTS:
        with contextlib.suppress(InputError):  # not every agent can play every game
            agents.append(make_agent(name, game))
    for agent in agents:
        evaluate(game, [agent], game.players, keep=1)


def _learners(game: Game[Any]) -> None:
    configs = import_extra("ludotheque_training.run.config", "train")
    trainer = import_extra("ludotheque_training.run.trainer", "train")
    for algorithm in ("ppo", "alphazero"):
        config = configs.config_from({**_BRIEF_RUN, "algorithm": algorithm}, game)
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            trainer.train(config, Path(folder, "run"), progress=False)


def run(given: argparse.Namespace) -> None:
    """Use the game briefly in each of the usual ways, which fills the cache."""
    game = arguments.game_from(given.game, given.option)
    uses: dict[str, Callable[[Game[Any]], None]] = {
        "environments": _environments,
        "agents and matches": _agents,
    }
    if given.train:
        uses["learners"] = _learners
    for name, use in uses.items():
        began = time.perf_counter()
        use(game)
        print(f"{name}: {time.perf_counter() - began:.1f} s", flush=True)
    print(f"The machine code is in {printable(cache_folder())}.")
