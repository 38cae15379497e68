"""The commands for many training runs: `sweep` and `compare`."""

import argparse
from pathlib import Path

from ludotheque.cli import arguments, pairs, printing
from ludotheque.cli.train import add_config
from ludotheque.support.errors import InputError, import_extra, unknown
from ludotheque.support.files import NewFile

_TOURNAMENT_SETTINGS = ("games", "seed", "anchor", "threads")


def configure_sweep(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its `parser`."""
    add_config(parser)
    pairs.add_pairs(parser, "--grid", "try each of these values of a config key, as in seed=0,1,2")
    pairs.add_pairs(parser, "--set", "change a config key for every run")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the sweep's folder (default: sweeps/CONFIG)"
    )
    arguments.add_ray_settings(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run_sweep(given: argparse.Namespace) -> int:
    """Carry out the command with the `given` arguments."""
    grid = pairs.key_values("--grid", given.grid)
    if not grid:
        raise InputError("a sweep needs a --grid, such as --grid seed=0,1,2")
    cpus = arguments.ray_cpus(given)
    files = import_extra("ludotheque_training.run.config_files", "train")
    source = files.find_config(given.config)
    import_extra("ludotheque_training.cluster", "ray")
    sweeps = import_extra("ludotheque_training.sweep", "train")
    runs = sweeps.plan_runs(source, grid, pairs.key_values("--set", given.set), given.trust)
    name = source.resolve().parent.name if source.name == files.FILE_NAME else source.stem
    folder = (given.out or Path("sweeps", name)).expanduser()
    results = sweeps.sweep(runs, folder, given.address, cpus)
    printing.print_result(results, given.json)
    return 1 if results.failures else 0


def configure_compare(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its `parser`."""
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run folder, or a folder of them")
    parser.add_argument(
        "--ignore",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY",
        help="put runs in one group even if they differ in this config key",
    )
    parser.add_argument(
        "--plot",
        metavar="FILE",
        help="draw the final evaluation scores and the learning curves in a new .png, .svg or .pdf",
    )
    output = parser.add_mutually_exclusive_group()
    for name in ("JSON", "CSV", "Markdown", "LaTeX"):
        output.add_argument(f"--{name.lower()}", action="store_true", help=f"print {name}")
    playing = parser.add_argument_group("a tournament among the runs")
    playing.add_argument(
        "--tournament",
        action="store_true",
        help="play the runs against each other, and add their ratings",
    )
    playing.add_argument(
        "--games", metavar="N", help="how many games each pair of runs plays (default 200)"
    )
    playing.add_argument("--seed", metavar="S", help="the random seed of the games (default 0)")
    playing.add_argument(
        "--anchor",
        metavar="AGENT",
        help="add this agent to the tournament, and fix its rating at zero",
    )
    playing.add_argument("--threads", metavar="N", help="play on N threads (default 1)")
    playing.add_argument(
        "--trust", action="store_true", help="allow runs that import a game's or a network's module"
    )


def _picture_kind(path: Path, kinds: tuple[str, ...]) -> str:
    if (kind := path.suffix.lower()[1:]) not in kinds:
        raise unknown("picture suffix", path.suffix, [f".{each}" for each in kinds])
    return kind


def run_compare(given: argparse.Namespace) -> None:
    """Carry out the command with the `given` arguments."""
    results = import_extra("ludotheque_training.compare.results", "train")
    picture = None if given.plot is None else NewFile(given.plot)
    kind = picture and _picture_kind(picture.path, results.PICTURE_FORMATS)
    settings = {name: getattr(given, name) for name in _TOURNAMENT_SETTINGS}
    comparison = results.compare(
        given.runs,
        ignore=given.ignore,
        tournament=given.tournament,
        trust=given.trust,
        **{name: value for name, value in settings.items() if value is not None},
    )
    with printing.even_if_unread():
        if given.json:
            printing.print_json(comparison.to_dict())
        elif given.csv:
            print(comparison.to_csv(), end="")
        elif given.markdown:
            print(comparison.table().to_markdown())
        elif given.latex:
            print(comparison.table().to_latex())
        else:
            print(comparison)
    if picture:
        picture.write(results.draw_comparison(comparison.rows, kind))
    printing.warn(comparison.warnings)
    if comparison.standings:
        printing.warn(comparison.standings.warnings)
