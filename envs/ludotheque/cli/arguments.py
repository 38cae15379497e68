"""Arguments that several commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ludotheque.agents import BUILT_IN
from ludotheque.agents.entrants import game_for
from ludotheque.cli.pairs import add_pairs, key_values
from ludotheque.core.game import Game
from ludotheque.evaluation.report import Report, Standings
from ludotheque.games import GAMES
from ludotheque.support.options import whole_number

AGENT_HELP = (
    f"{', '.join(BUILT_IN)}, a run folder, a policy file, a MaskablePPO .zip, an .onnx file, "
    "a Python file (bob.py or bob.py:Bot), module:Class or module:function. baseline and master "
    "are the shipped PPO and AlphaZero policies. alphabeta:D looks D moves ahead, and mcts:N runs "
    "N simulations. Add @N to a policy or to heuristic, as in master@200, to make it search N "
    "positions before each action"
)
GAME_HELP = (
    f"{', '.join(GAMES)}, module:Class, a PettingZoo or Gymnasium environment (its id, or "
    "module:factory), or openspiel:NAME"
)
RECORDS_HELP = "a file of recorded games, or a PDN (Portable Draughts Notation) file"


def add_game(parser: argparse.ArgumentParser) -> None:
    """Give a `parser` the game and its options."""
    parser.add_argument("game", metavar="GAME", help=GAME_HELP)
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    add_pairs(parser, "--option", "set an option of the game; `ludotheque list` shows them")


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        action="store_true",
        help="allow a MaskablePPO .zip, and let a stored policy, run or record import the module "
        "that it names. Either can run any code",
    )


def add_encoding(parser: argparse.ArgumentParser) -> None:
    """Give a `parser` the flag `--encoding`, for the file of games that its command reads."""
    parser.add_argument(
        "--encoding", help="read a file that is not Unicode in this encoding, such as cp1250"
    )


def add_agent_settings(parser: argparse.ArgumentParser) -> None:
    """Give a `parser` the flags that say how policies are loaded and played."""
    parser.add_argument(
        "--sample",
        action=argparse.BooleanOptionalAction,
        help="make policies sample their actions, or always play the likeliest (default: a policy "
        "samples in a game with hidden information)",
    )
    add_trust(parser)


def add_move_counts(parser: argparse.ArgumentParser) -> None:
    """Give a `parser` the lengths of a game's random opening and of the whole game."""
    parser.add_argument(
        "--opening-moves",
        metavar="N",
        help="begin each game with N random moves (the default depends on the game)",
    )
    parser.add_argument("--max-moves", metavar="N", help="cut every game off after N moves")


def add_match_settings(parser: argparse.ArgumentParser, games: int, meaning: str) -> None:
    """Give a `parser` a match's arguments. `games` and `meaning` are for `--games`."""
    add_game(parser)
    parser.add_argument("agents", metavar="AGENT", nargs="+", help=AGENT_HELP)
    parser.add_argument("--games", default=games, metavar="N", help=f"{meaning} (default {games})")
    parser.add_argument(
        "--seed", default=0, metavar="S", help="the random seed of the games (default 0)"
    )
    add_move_counts(parser)
    parser.add_argument(
        "--openings",
        default="random",
        metavar="random|balanced|FILE",
        help="how games begin: with random moves, with random moves that leave neither side "
        "ahead, or from a file that holds positions, move sequences or recorded games "
        "(default random)",
    )
    parser.add_argument(
        "--threads",
        default=1,
        metavar="N",
        help="play on N threads, which does not change the result (default 1)",
    )
    add_agent_settings(parser)
    parser.add_argument(
        "--move-time",
        metavar="SECONDS",
        help="run each user's agent in its own process, with this long for each move. An overrun, "
        "an error or an illegal answer then forfeits the game",
    )
    parser.add_argument(
        "--bank",
        metavar="SECONDS",
        help="give each such agent this long in each game for the moves that overrun",
    )


def match_settings(given: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `evaluate` and `tournament`, from the flags of `add_match_settings`."""
    names = ("games", "seed", "opening_moves", "openings", "max_moves", "threads")
    settings = {
        name: getattr(given, name) for name in (*names, "sample", "trust", "move_time", "bank")
    }
    return {**settings, "progress": sys.stderr.isatty()}


def add_ray_settings(parser: argparse.ArgumentParser) -> None:
    """Give a `parser` the flags that choose a Ray."""
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--address", metavar="HOST:PORT", help="run on the Ray cluster at this address"
    )
    where.add_argument("--cpus", metavar="N", help="run on Ray with N cores of this machine")


def ray_cpus(given: argparse.Namespace) -> int | None:
    """The `given` `--cpus`, checked."""
    return None if given.cpus is None else whole_number("--cpus", given.cpus, 1, 1024)


def game_from(name: str, options: Iterable[str], agents: Sequence[str] = ()) -> Game[Any]:
    """The game with the options of the first policy among the agents, unless `--option` differs."""
    return game_for(name, agents, key_values("--option", options))


@contextmanager
def showing_partial(show: Callable[[Any], None]) -> Iterator[None]:
    """If an error or Ctrl-C stops the games, `show` the result of those that had ended."""
    try:
        yield
    except BaseException as error:
        if isinstance(result := getattr(error, "report", None), Report | Standings):
            show(result)
        raise
