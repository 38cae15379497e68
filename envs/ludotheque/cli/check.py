"""The command `check`."""

import argparse
import faulthandler
import os
import sys
from functools import partial

from ludotheque.checks import EPISODES, MAX_STEPS, MINUTES, check_all, checked_effort
from ludotheque.checks.report import FAILED
from ludotheque.cli import pairs, printing
from ludotheque.support.text import printable

_SOME_FAILED, _SOME_CUT = 1, 3  # exit statuses


def configure_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        metavar="TARGET",
        nargs="*",
        help="a game, an environment's id, module:Class or module:factory (default: every game)",
    )
    pairs.add_pairs(
        parser,
        "--option",
        "set an option of the game, or an argument of the function that makes the environment",
    )
    parser.add_argument(
        "--episodes",
        default=EPISODES,
        metavar="N",
        help=f"play at least N random games (default {EPISODES})",
    )
    parser.add_argument(
        "--max-steps",
        default=MAX_STEPS,
        metavar="N",
        help=f"require each game to end within N steps (default {MAX_STEPS})",
    )
    parser.add_argument(
        "--minutes",
        default=MINUTES,
        metavar="M",
        help=f"cut the checks of an environment that take over M minutes (default {MINUTES})",
    )
    parser.add_argument(
        "--seed", default=0, metavar="S", help="the random seed of the first game (default 0)"
    )
    parser.add_argument(
        "--waive",
        action="append",
        default=[],
        metavar="CHECK",
        help="skip this check; give the flag again to skip another",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run_check(given: argparse.Namespace) -> int:
    if not faulthandler.is_enabled():  # a crash in C code must show, though output is hidden
        faulthandler.enable(os.dup(2))
    announce = partial(print, flush=True, file=sys.stderr if given.json else sys.stdout)
    report = check_all(
        list(dict.fromkeys(given.targets)),
        pairs.key_values("--option", given.option),
        checked_effort(given.seed, given.episodes, given.max_steps, given.minutes),
        [name for names in given.waive for name in names.split(",")],
        announce if sys.stderr.isatty() or not given.json else None,
    )
    if given.json:
        printing.print_json(report.to_dict())
    else:
        print("", *map(printable, report.table().notes), sep="\n")
    if any(each.count(FAILED) for each in report.environments):
        return _SOME_FAILED
    return 0 if report.ok else _SOME_CUT
