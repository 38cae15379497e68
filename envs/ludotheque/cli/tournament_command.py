"""Play every agent against every other, and rate them."""

import argparse
import json

from ludotheque.cli import arguments
from ludotheque.evaluation.ratings import tournament


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_match_settings(parser, 200, "games for each pairing")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--csv", action="store_true", help="print CSV")


def run(given: argparse.Namespace) -> None:
    standings = tournament(
        arguments.game_from(given.game, given.option, given.agents),
        given.agents,
        given.games,
        given.seed,
        opening_moves=given.opening_moves,
        sample=given.sample,
        trust=given.trust,
    )
    if given.csv:
        print(standings.to_csv(), end="")
    else:
        print(json.dumps(standings.to_dict(), indent=2) if given.json else standings)
    arguments.warn(standings.warnings)
