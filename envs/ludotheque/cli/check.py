"""The command `check`."""

import argparse
import faulthandler
import os
import sys

from ludotheque.checks import EPISODES, MAX_STEPS, check_all
from ludotheque.cli import pairs, printing
from ludotheque.support.yaml_files import parse_yaml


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
    report = check_all(
        list(dict.fromkeys(given.targets)),
        pairs.key_values("--option", given.option),
        given.episodes,
        given.max_steps,
        given.seed,
        [name for names in given.waive for name in names.split(",")],
        progress=sys.stderr.isatty(),
        read=lambda name, text: parse_yaml(text, f"--option {name}"),
    )
    if given.json:
        printing.print_json(report.to_dict())
    else:
        print(report)
    return 0 if report.ok else 1
