"""Play every agent against every other, and rate them."""

import argparse
import json
from functools import partial

from ludotheque.cli import arguments
from ludotheque.evaluation.ratings import Spread, tournament
from ludotheque.support.errors import import_extra


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_match_settings(parser, 200, "games for each pairing")
    arguments.add_ray_settings(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--csv", action="store_true", help="print CSV")


def _spread(given: argparse.Namespace) -> Spread:
    if given.address is None and given.cpus is None:
        return map
    cluster = import_extra("ludotheque_training.cluster", "ray")
    return partial(cluster.spread, address=given.address, cpus=arguments.ray_cpus(given))


def run(given: argparse.Namespace) -> None:
    standings = tournament(
        arguments.game_from(given.game, given.option, given.agents),
        given.agents,
        given.games,
        given.seed,
        opening_moves=given.opening_moves,
        sample=given.sample,
        trust=given.trust,
        spread=_spread(given),
    )
    if given.csv:
        print(standings.to_csv(), end="")
    else:
        print(json.dumps(standings.to_dict(), indent=2) if given.json else standings)
    arguments.warn(standings.warnings)
