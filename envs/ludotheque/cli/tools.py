"""The commands about the installation: `list`, `compile` and `bench`."""

import argparse
import contextlib
import json
import os
import platform
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ludotheque.adapters.gym import SeatEnv
from ludotheque.agents import make_agent
from ludotheque.bench import suite
from ludotheque.cli import arguments, printing
from ludotheque.core.batch import Batch
from ludotheque.core.game import Game
from ludotheque.evaluation.matches import evaluate
from ludotheque.games import GAMES, load_installed
from ludotheque.jit.cache import cache_folder
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.files import NewFile, shipped_configs
from ludotheque.support.options import number, one_of, whole_number
from ludotheque.support.text import format_table, printable

_AGENTS = {
    "random": "random",
    "heuristic": "heuristic",
    "alphabeta:D": "alphabeta:1",
    "mcts:N": "mcts:1",
    "perfect": "perfect",
    "baseline": "baseline",
    "master": "master",
    "AGENT@N": "heuristic@1",
}
_COMPILED_AGENTS = (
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


def configure_list(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def _agents_for(name: str) -> list[str]:
    usable = []
    for label, spec in _AGENTS.items():
        try:
            make_agent(spec, GAMES[name]())
        except InputError:
            continue
        usable.append(label)
    return usable


def run_list(given: argparse.Namespace) -> None:
    load_installed()
    for name, kind in GAMES.items():
        rows = [
            [f"  {option}", str(about.default).lower(), f"{about.meaning} ({about.accepts})"]
            for option, about in kind.known_options().items()
        ]
        print(f"{name}  {kind.env_id()}\n  agents: {', '.join(_agents_for(name))}")
        print(format_table(["  option", "default", "meaning"], rows, left=3), end="\n\n")
    print(
        "Your own games: module:Class, or module:factory for a PettingZoo or Gymnasium environment"
    )
    print("Other libraries' games: ids such as classic/connect_four_v3, Taxi-v4 and openspiel:hex")
    print(
        "Your own agents: a run folder, a policy, .zip or .py file, module:callable, module:Class"
    )
    print(f"Configs for `ludotheque train`: {', '.join(shipped_configs())}")


def configure_compile(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    arguments.add_game(parser)
    parser.add_argument("--train", action="store_true", help="also compile PPO and AlphaZero")


def _environments(game: Game[Any]) -> None:
    batch = Batch(game, 2)
    batch.reset(seed=0)
    batch.step(batch.random_actions())
    with SeatEnv(game) as env:
        env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    state = game.initial_state(0)
    state.observe()
    state.action_mask()
    state.play(state.legal_moves()[0])


def _agents(game: Game[Any]) -> None:
    agents = []
    for name in _COMPILED_AGENTS:
        with contextlib.suppress(InputError):  # not every agent can play every game
            agents.append(make_agent(name, game))
    for agent in agents:
        evaluate(game, [agent], game.players, keep=1)


def _learners(game: Game[Any]) -> None:
    configs = import_extra("ludotheque_training.run.config", "train")
    trainer = import_extra("ludotheque_training.run.trainer", "train")
    for algorithm in ("ppo", "alphazero") if game.type.can_search else ("ppo",):
        config = configs.config_from({**_BRIEF_RUN, "algorithm": algorithm}, game)
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            trainer.train(config, Path(folder, "run"), progress=False)


def run_compile(given: argparse.Namespace) -> None:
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
    if game.is_hosted:
        print("Its rules run in their own library. This code serves hosted games of a like length.")
    print(f"The machine code is in {printable(cache_folder())}.")


def configure_bench(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "groups",
        metavar="GROUP",
        nargs="*",
        help=f"run only these of {', '.join(suite.GROUPS)}. limit compares a batch with just "
        "writing its outputs, state times the State API, own times a user's game, hosted "
        "times an OpenSpiel game, mcts times mcts:N, and search times AGENT@N",
    )
    parser.add_argument(
        "--rounds", default=7, metavar="N", help="time each library N times (default 7)"
    )
    parser.add_argument(
        "--seconds", default=0.2, metavar="S", help="make each round last S seconds (default 0.2)"
    )
    parser.add_argument("--no-memory", action="store_true", help="do not measure peak memory")
    parser.add_argument("--chart", type=Path, metavar="PNG", help="also draw a chart in this file")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run_bench(given: argparse.Namespace) -> None:
    groups = [one_of("group", name, suite.GROUPS) for name in given.groups] or suite.GROUPS
    rounds = whole_number("--rounds", given.rounds, 1, 1000)
    seconds = number(0, 0, 60, "").check("--seconds", given.seconds)
    chart = NewFile(given.chart) if given.chart else None
    if chart:  # fail now, not after the measuring
        import_extra("matplotlib", "bench")
    rows = []
    for comparison in suite.comparisons():
        if comparison.group in groups:
            print(f"timing {comparison.group}: {comparison.what}", file=sys.stderr)
            rows.append(suite.measure(comparison, rounds, seconds, not given.no_memory))
    machine = {"platform": platform.platform(), "cores": os.cpu_count()}
    report = {"machine": machine, "rounds": rounds, "seconds": seconds, "results": rows}
    with printing.even_if_unread():
        print(json.dumps(report, indent=2) if given.json else suite.table(rows))
    if chart:
        chart.write(suite.chart(rows))
