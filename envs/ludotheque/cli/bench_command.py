"""Compare the speed of our environments, searches and training with other libraries."""

import argparse
import json
import os
import platform
import sys
from pathlib import Path

from ludotheque.bench import output, suite
from ludotheque.cli import printing
from ludotheque.support.errors import InputError, import_extra
from ludotheque.support.options import number, one_of, whole_number


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "groups",
        metavar="GROUP",
        nargs="*",
        help=f"run only these of {', '.join(suite.GROUPS)}. limit compares a batch with just "
        "writing its outputs, state times the State API, own times a user's game, mcts times "
        "mcts:N, and search times AGENT@N",
    )
    parser.add_argument(
        "--rounds", default=7, metavar="N", help="time each library N times (default 7)"
    )
    parser.add_argument(
        "--seconds", default=0.2, metavar="S", help="make each round last S seconds (default 0.2)"
    )
    parser.add_argument("--no-memory", action="store_true", help="do not measure peak memory")
    parser.add_argument("--chart", type=Path, metavar="PNG", help="also draw a chart in this file")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(given: argparse.Namespace) -> None:
    groups = [one_of("group", name, suite.GROUPS) for name in given.groups] or suite.GROUPS
    rounds = whole_number("--rounds", given.rounds, 1, 1000)
    seconds = number(0, 0, 60, "").check("--seconds", given.seconds)
    if given.chart:  # fail now, not after the measuring
        import_extra("matplotlib", "bench")
        if not given.chart.parent.is_dir():
            raise InputError(f"the folder {given.chart.parent} does not exist")
    rows = []
    for comparison in suite.comparisons():
        if comparison.group in groups:
            print(f"timing {comparison.group}: {comparison.what}", file=sys.stderr)
            rows.append(suite.measure(comparison, rounds, seconds, not given.no_memory))
    machine = {"platform": platform.platform(), "cores": os.cpu_count()}
    report = {"machine": machine, "rounds": rounds, "seconds": seconds, "results": rows}
    with printing.even_if_unread():
        print(json.dumps(report, indent=2) if given.json else output.table(rows))
    if given.chart:
        output.draw_chart(rows, given.chart)
