"""Train a run for every combination of some config values, on Ray, and compare the results."""

import argparse
import json
from pathlib import Path

from ludotheque.cli import arguments, pairs
from ludotheque.cli.train_command import CONFIG_TRUST_HELP
from ludotheque.support.errors import InputError, import_extra


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "config", metavar="CONFIG", help="a YAML file, a shipped config's name, or a run folder"
    )
    pairs.add_pairs(parser, "--grid", "try each of these values of a config key, as in seed=0,1,2")
    pairs.add_pairs(parser, "--set", "change a config key for every run")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the sweep's folder (default: sweeps/CONFIG)"
    )
    arguments.add_ray_settings(parser)
    parser.add_argument(
        "--trust",
        action="store_true",
        help=CONFIG_TRUST_HELP,
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(given: argparse.Namespace) -> int:
    grid = pairs.key_values("--grid", given.grid)
    if not grid:
        raise InputError("a sweep needs a --grid, such as --grid seed=0,1,2")
    cpus = arguments.ray_cpus(given)
    files = import_extra("ludotheque_training.run.config_files", "train")
    source = files.find_config(given.config)
    runs = import_extra("ludotheque_training.sweep.plan", "train").plan_runs(
        source, grid, pairs.key_values("--set", given.set), given.trust
    )
    import_extra("ludotheque_training.cluster", "ray")
    name = source.resolve().parent.name if source.name == files.FILE_NAME else source.stem
    folder = (given.out or Path("sweeps", name)).expanduser()
    sweeps = import_extra("ludotheque_training.sweep.launch", "train")
    results = sweeps.sweep(runs, folder, given.address, cpus)
    print(json.dumps(results.to_dict(), indent=2) if given.json else results)
    return 1 if results.failures else 0
