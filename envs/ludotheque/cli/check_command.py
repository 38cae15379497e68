"""Check a game's rules, and that environments keep to their interfaces, masks and seeds."""

import argparse
import sys

from ludotheque.cli import arguments
from ludotheque.core.chance import check_seed
from ludotheque.support.options import whole_number
from ludotheque.support.text import printable

_EPISODES = 3
_MAX_STEPS = 20_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        metavar="GAME",
        nargs="*",
        help="a game, module:Class, or module:factory for any environment (default: every game)",
    )
    arguments.add_pairs(parser, "--option", "a game option, or an argument of the factory")
    parser.add_argument(
        "--episodes", default=_EPISODES, metavar="N", help=f"games to play (default {_EPISODES})"
    )
    parser.add_argument(
        "--max-steps",
        default=_MAX_STEPS,
        metavar="N",
        help=f"steps within which a game must end (default {_MAX_STEPS})",
    )
    parser.add_argument("--seed", default=0, metavar="S", help="of the first game (default 0)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(given: argparse.Namespace) -> int:
    # Imported here, so that the other commands start without the libraries' checkers.
    from ludotheque.checks import episodes, report, running, subjects

    effort = episodes.Effort(
        check_seed(given.seed),
        whole_number("--episodes", given.episodes, 1, 10_000),
        whole_number("--max-steps", given.max_steps, 1, 10_000_000),
    )
    chosen = subjects.subjects_for(given.targets, arguments.key_values("--option", given.option))
    found = []
    total = len(chosen) + len({subject.name for subject in chosen if subject.is_ours})
    for checked in running.run_checks(chosen, effort):
        found.append(checked)
        if sys.stderr.isatty() and len(chosen) > 1:
            name = printable(checked.environment)
            print(f"[{len(found)}/{total}] {name} ({checked.interface})", file=sys.stderr)
    print(report.as_json(found) if given.json else report.as_text(found))
    return 1 if report.totals(found)[report.FAILED] else 0
