"""Arguments that several commands share."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from ludotheque.agents import BUILT_IN, stored_policy_path
from ludotheque.core.game import Game
from ludotheque.games import GAMES, game_class
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import whole_number
from ludotheque.support.text import printable

AGENT_HELP = f"{', '.join(BUILT_IN)}, a run folder, a policy file, a .zip or module:callable"


def add_game(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", metavar="GAME", help=", ".join(GAMES))
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    add_pairs(parser, "--option", "a game option; `ludotheque list` shows them")


def add_pairs(parser: argparse.ArgumentParser, flag: str, meaning: str) -> None:
    parser.add_argument(
        flag, action="extend", nargs="+", default=[], metavar="KEY=VALUE", help=meaning
    )


def add_agent_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sample", action="store_true", help="policies draw their actions, not play the likeliest"
    )
    parser.add_argument(
        "--trust", action="store_true", help="allow a MaskablePPO .zip, which can run any code"
    )


def add_match_settings(parser: argparse.ArgumentParser, games: int, meaning: str) -> None:
    add_game(parser)
    parser.add_argument("agents", metavar="AGENT", nargs="+", help=AGENT_HELP)
    parser.add_argument("--games", default=games, metavar="N", help=f"{meaning} (default {games})")
    parser.add_argument("--seed", default=0, metavar="S", help="default 0")
    parser.add_argument(
        "--opening-moves", metavar="N", help="random moves that begin each game (default: by game)"
    )
    add_agent_settings(parser)


def add_ray_settings(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--address", metavar="HOST:PORT", help="run on this Ray cluster")
    where.add_argument("--cpus", metavar="N", help="run on Ray with N cores of this machine")


def ray_cpus(given: argparse.Namespace) -> int | None:
    return None if given.cpus is None else whole_number("--cpus", given.cpus, 1, 1024)


def key_values(flag: str, pairs: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} takes key=value, not {shorten(pair)}")
        if key in values:
            raise InputError(f"{flag} gives {shorten(key)} twice")
        values[key] = value
    return values


def game_from(name: str, options: Iterable[str], agents: Sequence[str] = ()) -> Game[Any]:
    """The game with the options of the first agent's policy file, unless `--option` differs."""
    kind = game_class(name)
    path = stored_policy_path(agents[0]) if agents else None
    trained_on = {}
    if path and path.suffix.lower() != ".zip":
        policy = Policy.load(path)
        trained_on = policy.options if policy.game == kind.name else {}
    return kind(**{**trained_on, **key_values("--option", options)})


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
