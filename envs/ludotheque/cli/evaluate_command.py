"""Play a match, with one agent for each seat; the last one fills the seats left over."""

import argparse

from ludotheque.cli import arguments, html_output
from ludotheque.evaluation.matches import evaluate


def configure(parser: argparse.ArgumentParser) -> None:
    """Give the `parser` this command's arguments."""
    arguments.add_match_settings(parser, 1000, "games to play")
    parser.add_argument("--fixed-seats", action="store_true", help="do not rotate the seats")
    parser.add_argument(
        "--exact",
        action="store_true",
        help="add blunders wherever the answer is known, and in a small game the best response",
    )
    parser.add_argument("--record", metavar="FILE", help="write the games to a new file")
    parser.add_argument("--json", action="store_true", help="print JSON")
    html_output.add_settings(parser)


def run(given: argparse.Namespace) -> None:
    """Run the command with the `given` arguments."""
    game = arguments.game_from(given.game, given.option, given.agents)
    page = html_output.match_page(given, game)
    report = evaluate(
        game,
        given.agents,
        **arguments.match_settings(given),
        keep=page.keep if page else 0,
        fixed_seats=given.fixed_seats,
        exact=given.exact,
        record=given.record,
    )
    arguments.print_result(report, given.json)
    if page:
        page.write(report)
