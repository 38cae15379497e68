"""The commands that write files for other programs: `export` and `dataset`."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ludotheque.adapters.datasets import Dataset, Episode, episode_of, new_dataset, played_episodes
from ludotheque.agents import make_agent, split_budget
from ludotheque.agents.base import network_of
from ludotheque.agents.searching import SearchAgent
from ludotheque.cli import arguments, pairs, printing
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.evaluation.entrants import agent_warnings, make_agents, names_apart
from ludotheque.evaluation.settings import MAX_GAMES, fill_seats
from ludotheque.games import GAMES
from ludotheque.records.files import NewFile, read_records
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.options import whole_number
from ludotheque.support.text import printable
from ludotheque.support.threads import Threads


def configure_export(parser: argparse.ArgumentParser) -> None:
    """Give the `parser` this command's arguments."""
    arguments.add_game(parser)
    parser.add_argument(
        "agent", metavar="AGENT", help="baseline, master, a run folder, a policy file or a .zip"
    )
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="the .onnx file to write, which must be new"
    )
    parser.add_argument(
        "--trust",
        action="store_true",
        help="allow a MaskablePPO .zip, or a policy that imports a module. Loading either "
        "can run any code",
    )


def run_export(given: argparse.Namespace) -> None:
    """Run the command with the `given` arguments."""
    export = import_extra("ludotheque.networks.onnx.export", "onnx")
    file = NewFile(given.out)
    if file.path.suffix.lower() != ".onnx":
        raise InputError(f"--out must name a file that ends in .onnx, not {file.path}")
    alone, budget = split_budget(given.agent)
    if budget:
        raise InputError(f"an ONNX file holds a network and no search; export {alone} alone")
    game = arguments.game_from(given.game, given.option, [alone])
    agent = make_agent(alone, game, trust=given.trust)
    if not (policy := network_of(agent)):
        raise InputError(f"{agent.name} plays {game.name} with no network, so none can be exported")
    printing.warn(agent_warnings(game, [agent]))
    file.write(export.export_policy(policy, game))
    print(
        printable(
            f"Wrote {file.path}: observation (batch, {game.observation_size}) and action_mask "
            f"(batch, {game.num_actions}) give logits and value."
        )
    )


_DEFAULT_GAMES = 1000
_PATIENCE = 200  # games in a row that add nothing, after which the agents have no more to give
_ONLY_FOR_AGENTS = ("games", "seed", "opening_moves", "max_moves", "sample")


def configure_dataset(parser: argparse.ArgumentParser) -> None:
    """Give the `parser` this command's arguments."""
    parser.add_argument(
        "source",
        metavar="GAME|FILE",
        help=f"{', '.join(GAMES)} or module:Class; or, with no agents, {arguments.RECORDS_HELP}",
    )
    parser.add_argument("agents", metavar="AGENT", nargs="*", help=arguments.AGENT_HELP)
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="the .npz file to write, which must be new"
    )
    arguments.add_options(parser)
    parser.add_argument(
        "--games",
        metavar="N",
        help=f"write N games, not counting dropped repeats (default {_DEFAULT_GAMES})",
    )
    parser.add_argument("--seed", metavar="S", help="the random seed of the games (default 0)")
    parser.add_argument(
        "--opening-moves",
        metavar="N",
        help="begin each game with N random moves (the default depends on the game)",
    )
    parser.add_argument("--max-moves", metavar="N", help="cut every game off after N moves")
    parser.add_argument(
        "--skip-forced", action="store_true", help="leave out actions that were the only legal one"
    )
    parser.add_argument(
        "--keep-repeats", action="store_true", help="keep a game even if it repeats an earlier one"
    )
    parser.add_argument(
        "--threads", default=1, metavar="N", help="let searching agents use N threads (default 1)"
    )
    arguments.add_agent_settings(parser)


def run_dataset(given: argparse.Namespace) -> None:
    """Run the command with the `given` arguments."""
    path = NewFile(given.out).path
    dataset = _from_agents(given, path) if given.agents else _from_records(given, path)
    print(printable(f"Wrote {dataset.rows:,} actions of {dataset.games:,} games to {path}."))
    if dataset.repeats:
        print(f"Left out {dataset.repeats:,} games that repeated an earlier one.")
    if dataset.empty_games:
        print(f"Left out {dataset.empty_games:,} games in which no player chose an action.")


def _from_records(given: argparse.Namespace, path: Path) -> Dataset:
    if not Path(given.source).expanduser().exists():
        raise InputError(f"there is no file {given.source}; to play a game, name its agents too")
    if flags := [name for name in _ONLY_FOR_AGENTS if getattr(given, name) not in (None, False)]:
        raise InputError(f"--{flags[0].replace('_', '-')} is for agents' games, not for a file")
    options: dict[str, Any] = pairs.key_values("--option", given.option)
    records = read_records(given.source, **options)
    return _write(given, path, records[0].game, map(episode_of, records), len(records))


def _from_agents(given: argparse.Namespace, path: Path) -> Dataset:
    game = arguments.game_from(given.source, given.option, given.agents)
    agents = make_agents(given.agents, game, given.sample, given.trust)
    names = names_apart(agents, given.agents)
    printing.warn(agent_warnings(game, agents, names))
    games = whole_number("games", given.games or _DEFAULT_GAMES, 1, MAX_GAMES)
    has_weights = any(isinstance(agent, SearchAgent) for agent in agents)
    with Threads(given.threads) as threads:
        episodes = played_episodes(
            fill_seats(game, agents),
            fill_seats(game, names),
            games,
            check_seed(given.seed or 0),
            given.opening_moves,
            given.max_moves,
            threads,
        )
        dataset = _write(given, path, game, episodes, games, has_weights)
    if dataset.games < games:
        found = f"these agents gave only {dataset.games:,} different games of the {games:,}"
        printing.warn([f"{found}; add --opening-moves, --sample or --keep-repeats"])
    return dataset


def _write(
    given: argparse.Namespace,
    path: Path,
    game: Game[Any],
    episodes: Iterable[Episode],
    games: int,
    has_weights: bool = False,
) -> Dataset:
    """Write so many `games` of the `episodes`. If it is cut short, those so far are written."""
    flags = {"skip_forced": given.skip_forced, "keep_repeats": given.keep_repeats}
    bar = tqdm(total=games, unit=" games", delay=2, leave=False, disable=not sys.stderr.isatty())
    with new_dataset(path, game, has_weights=has_weights, **flags) as dataset, bar:
        fruitless = 0
        try:
            for episode in episodes:
                fruitless = 0 if dataset.add(episode) else fruitless + 1
                bar.update(dataset.games - bar.n)
                if dataset.games == games or (given.agents and fruitless == _PATIENCE):
                    break
        except (Exception, KeyboardInterrupt):
            if given.agents and dataset.games:
                dataset.save()
                printing.warn([f"{path} holds only the first {dataset.games:,} games"])
            raise
        dataset.save()
    return dataset
