"""Ask an agent for its move in solved positions, and count how often it is right."""

import argparse
import json

from ludotheque.cli import arguments, printing
from ludotheque.evaluation.exam import POSITIONS, exam


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    arguments.add_game(parser)
    parser.add_argument("agent", metavar="AGENT", help=arguments.AGENT_HELP)
    parser.add_argument(
        "--positions",
        default=POSITIONS,
        metavar="N",
        help=f"how many positions to ask about (default {POSITIONS})",
    )
    parser.add_argument(
        "--seed",
        default=0,
        metavar="S",
        help="the random seed that chooses the positions (default 0)",
    )
    arguments.add_agent_settings(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(given: argparse.Namespace) -> None:
    """Hold the exam that the `given` arguments describe, and print its report."""
    report = exam(
        arguments.game_from(given.game, given.option, [given.agent]),
        given.agent,
        given.positions,
        given.seed,
        sample=given.sample,
        trust=given.trust,
    )
    print(json.dumps(report.to_dict(), indent=2) if given.json else report)
    printing.warn(report.warnings)
