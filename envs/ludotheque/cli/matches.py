"""The commands that play matches: `evaluate` and `tournament`."""

import argparse
import os
import sys
from functools import partial

from ludotheque.cli import arguments, html_output, printing
from ludotheque.evaluation.matches import evaluate
from ludotheque.evaluation.report import Report, Standings
from ludotheque.evaluation.tournaments import Spread, tournament
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.files import expand_pattern
from ludotheque.support.text import printable

_LOG_LINES = 30


def _show_faults(result: Report | Standings) -> None:
    """Where no folder keeps the logs, print how those of the agents that forfeited begin."""
    for agent in {each.name: each for each in result.agents if any(each.faults.values())}.values():
        lines = [f"the log of {agent.name} begins:", *agent.log.splitlines()[:_LOG_LINES]]
        print("\n  ".join(map(printable, lines)), file=sys.stderr)


def configure_evaluate(parser: argparse.ArgumentParser) -> None:
    arguments.add_match_settings(parser, 1000, "how many games to play")
    parser.add_argument(
        "--fixed-seats",
        action="store_true",
        help="keep each agent in its seat, instead of rotating the seats",
    )
    parser.add_argument(
        "--sprt",
        nargs=2,
        metavar=("ELO0", "ELO1"),
        help="stop as soon as a sequential test decides whether the first agent leads by ELO0 or "
        "by ELO1 Elo points. --games is then the most that are played",
    )
    parser.add_argument(
        "--exact",
        action="store_true",
        help="count blunders wherever a solver knows the best move; in a small game, also try "
        "every line of play against each agent in turn",
    )
    parser.add_argument("--record", metavar="FILE", help="write the games to a new file")
    parser.add_argument("--json", action="store_true", help="print JSON")
    html_output.add_settings(parser)


def run_evaluate(given: argparse.Namespace) -> None:
    game = arguments.game_from(given.game, given.option, given.agents)
    page = html_output.match_page(given, game)
    show = partial(printing.print_result, as_json=given.json)
    with arguments.showing_partial(show):
        report = evaluate(
            game,
            given.agents,
            **arguments.match_settings(given),
            keep=page.keep if page else 0,
            fixed_seats=given.fixed_seats,
            sprt=given.sprt,
            exact=given.exact,
            record=given.record,
        )
    with printing.even_if_unread():
        show(report)
    _show_faults(report)
    if page:
        page.write(report)


def configure_tournament(parser: argparse.ArgumentParser) -> None:
    arguments.add_match_settings(parser, 200, "how many games each pair of agents plays")
    parser.add_argument(
        "--out",
        metavar="FOLDER",
        help="keep a league in this folder, with a leaderboard and a log for each entry. Matches "
        "that it holds already are not played again",
    )
    parser.add_argument(
        "--anchor",
        metavar="AGENT",
        help="fix this agent's rating at zero, and add it to the tournament if need be",
    )
    arguments.add_ray_settings(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--csv", action="store_true", help="print CSV")
    html_output.add_settings(parser)


def _spread(given: argparse.Namespace) -> Spread:
    if given.address is None and given.cpus is None:
        return map
    if str(given.threads) != "1":
        raise InputError("--threads plays on this machine, so give it without --cpus or --address")
    cluster = import_extra("ludotheque_training.cluster", "ray")
    return partial(cluster.spread, address=given.address, cpus=arguments.ray_cpus(given))


def _show(given: argparse.Namespace, standings: Standings) -> None:
    if given.csv:
        print(standings.to_csv(), end="")
        printing.warn(standings.warnings)
    else:
        printing.print_result(standings, given.json)


def run_tournament(given: argparse.Namespace) -> None:
    given.agents = [name for pattern in given.agents for name in expand_pattern(pattern)]
    game = arguments.game_from(given.game, given.option, given.agents)
    page = html_output.match_page(given, game)
    with arguments.showing_partial(partial(_show, given)):
        standings = tournament(
            game,
            given.agents,
            **arguments.match_settings(given),
            keep=page.keep if page else 0,
            anchor=given.anchor,
            out=given.out,
            spread=_spread(given),
        )
    with printing.even_if_unread():
        _show(given, standings)
    if given.out is None:
        _show_faults(standings)
    else:
        print(f"wrote {printable(os.path.join(given.out, 'index.html'))}", file=sys.stderr)
    if page:
        page.write(standings)
