"""Play a match, with one agent for each seat; the last one fills the seats left over."""

import argparse
import json

from ludotheque.cli import arguments
from ludotheque.evaluation.matches import evaluate


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_match_settings(parser, 1000, "games to play")
    parser.add_argument("--fixed-seats", action="store_true", help="do not rotate the seats")
    parser.add_argument(
        "--exact", action="store_true", help="in a solved game, add blunders and the best response"
    )
    parser.add_argument("--record", metavar="FILE", help="write the games to a new file")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(given: argparse.Namespace) -> None:
    report = evaluate(
        arguments.game_from(given.game, given.option, given.agents),
        given.agents,
        given.games,
        given.seed,
        opening_moves=given.opening_moves,
        fixed_seats=given.fixed_seats,
        exact=given.exact,
        sample=given.sample,
        trust=given.trust,
        record=given.record,
    )
    print(json.dumps(report.to_dict(), indent=2) if given.json else report)
    arguments.warn(report.warnings)
