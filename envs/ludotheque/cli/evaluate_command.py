"""Play a match and score its agents. The last agent named fills any seats left over."""

import argparse
from functools import partial

from ludotheque.cli import arguments, html_output, printing
from ludotheque.evaluation.matches import evaluate


def configure(parser: argparse.ArgumentParser) -> None:
    """Give the `parser` this command's arguments."""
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


def run(given: argparse.Namespace) -> None:
    """Run the command with the `given` arguments."""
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
    if page:
        page.write(report)
