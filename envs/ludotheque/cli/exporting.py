"""The commands that write files for other programs: `export` and `dataset`."""

import argparse
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from ludotheque.adapters.datasets import Dataset, Episode, episode_of, played_episodes
from ludotheque.agents import make_agent, split_budget
from ludotheque.agents.base import is_sampled, network_of
from ludotheque.agents.entrants import agent_warnings, names_apart
from ludotheque.agents.policy import SearchAgent
from ludotheque.cli import arguments, pairs, printing
from ludotheque.core.chance import check_seed
from ludotheque.evaluation.settings import MAX_GAMES, fill_seats
from ludotheque.games import game_class
from ludotheque.records.files import read_records
from ludotheque.support.errors import InputError, Setting, needing_extra
from ludotheque.support.files import NewFile, as_path
from ludotheque.support.options import whole_number
from ludotheque.support.progress import progress_bar
from ludotheque.support.text import printable
from ludotheque.support.threads import Threads

_DEFAULT_GAMES = 1000
_ONLY_FOR_AGENTS = ("games", "seed", "opening_moves", "max_moves", "sample")
_ONLY_FOR_FILES = ("encoding", "game")


def configure_export(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    parser.add_argument(
        "agent", metavar="AGENT", help="baseline, master, a run folder, a policy file or a .zip"
    )
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="the .onnx file to write, which must be new"
    )
    arguments.add_agent_settings(parser)


def run_export(given: argparse.Namespace) -> None:
    with needing_extra("onnx"):
        from ludotheque.networks.onnx import export_policy
    file = NewFile(given.out)
    if file.path.suffix.lower() != ".onnx":
        raise InputError(f"--out must name a file that ends in .onnx, not {file.path}")
    alone, budget = split_budget(given.agent)
    if budget:
        raise InputError(f"an ONNX file holds a network and no search; export {alone} alone")
    game = arguments.game_from(given.game, given.option, [alone])
    agent = make_agent(alone, game, sample=given.sample, trust=given.trust)
    if not (policy := network_of(agent)):
        raise InputError(f"{agent.name} plays {game.name} with no network, so none can be exported")
    printing.warn(agent_warnings(game, [agent]))
    samples = bool(is_sampled(agent))
    file.write(export_policy(policy, game, samples))
    print(
        f"Wrote {printable(file.path)}: observation (batch, {game.observation_size}) and "
        f"action_mask (batch, {game.num_actions}) give logits, value and probabilities."
    )
    if samples:
        print("Draw each action from the probabilities; always the likeliest can be exploited.")
    else:
        print("The policy plays the action of the highest logit.")


def configure_dataset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="GAME|FILE",
        help=f"{arguments.GAME_HELP}; or, with no agents, {arguments.RECORDS_HELP}",
    )
    parser.add_argument("agents", metavar="AGENT", nargs="*", help=arguments.AGENT_HELP)
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="the .npz file to write, which must be new"
    )
    arguments.add_options(parser)
    parser.add_argument("--games", metavar="N", help=f"play N games (default {_DEFAULT_GAMES})")
    parser.add_argument("--seed", metavar="S", help="the random seed of the games (default 0)")
    arguments.add_move_counts(parser)
    parser.add_argument(
        "--skip-forced", action="store_true", help="leave out actions that were the only legal one"
    )
    parser.add_argument("--keep-repeats", action="store_true", help=argparse.SUPPRESS)  # always so
    parser.add_argument(
        "--threads", default=1, metavar="N", help="let searching agents use N threads (default 1)"
    )
    arguments.add_agent_settings(parser)
    arguments.add_encoding(parser)
    parser.add_argument(
        "--game", metavar="module:Class", help="read a file of a game whose rules you wrote"
    )


def run_dataset(given: argparse.Namespace) -> None:
    file = NewFile(given.out)
    dataset = _from_agents(given, file) if given.agents else _from_records(given, file)
    games, distinct = dataset.games, dataset.distinct_games
    print(printable(f"Wrote {dataset.rows:,} actions of {games:,} games to {file.path}."))
    if distinct < games:
        print(f"{distinct:,} of the games are distinct. Equal games have the same `group`.")
    if dataset.empty_games:
        print(f"Left out {dataset.empty_games:,} games in which no player chose an action.")


def _refuse_flags(given: argparse.Namespace, names: Iterable[str], reason: str) -> None:
    for name in names:
        if getattr(given, name) is not None:
            raise InputError(f"{Setting(name)} is {reason}")


def _from_records(given: argparse.Namespace, file: NewFile) -> Dataset:
    if not as_path(given.source).exists():
        raise InputError(f"there is no file {given.source}; to play a game, name its agents too")
    _refuse_flags(given, _ONLY_FOR_AGENTS, "for agents' games, not for a file")
    if given.game:
        game_class(given.game)  # which registers it, so that records can name it
    options: dict[str, Any] = pairs.key_values("--option", given.option)
    records = read_records(given.source, encoding=given.encoding, trust=given.trust, **options)
    game = records[0].game
    for record in records:
        if not record.game.has_rules_of(game):
            raise InputError(f"a dataset holds one game, not both {game!r} and {record.game!r}")
    dataset = Dataset(file, game, skip_forced=given.skip_forced, has_weights=False)
    return _filled(dataset, map(episode_of, records), len(records))


def _from_agents(given: argparse.Namespace, file: NewFile) -> Dataset:
    _refuse_flags(given, _ONLY_FOR_FILES, "for a file, not for agents' games")
    game = arguments.game_from(given.source, given.option, given.agents)
    agents = [make_agent(it, game, sample=given.sample, trust=given.trust) for it in given.agents]
    names = names_apart(agents, given.agents)
    printing.warn(agent_warnings(game, agents))
    games = whole_number("games", given.games or _DEFAULT_GAMES, 1, MAX_GAMES)
    has_weights = any(isinstance(agent, SearchAgent) for agent in agents)
    dataset = Dataset(file, game, skip_forced=given.skip_forced, has_weights=has_weights)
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
        return _filled(dataset, episodes, games)


def _filled(dataset: Dataset, episodes: Iterable[Episode], games: int) -> Dataset:
    """Add and save the `episodes`, of which there are `games`. Finished games survive any error."""
    with closing(dataset):
        try:
            for episode in progress_bar(episodes, total=games, unit=" games"):
                dataset.add(episode)
        finally:
            _save_so_far(dataset, games)
    if not dataset.games:
        raise InputError("no game has an action that a player chose, so nothing was written")
    return dataset


def _save_so_far(dataset: Dataset, planned: int) -> None:
    try:
        dataset.save()
    finally:
        if dataset.is_saved and dataset.games + dataset.empty_games < planned:
            printing.warn([f"{dataset.file.path} holds only the first {dataset.games:,} games"])
