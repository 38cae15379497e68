"""The command `train`, which reports a mistake in a config before it loads the compiler."""

import argparse
from itertools import count
from pathlib import Path

from ludotheque.cli import pairs
from ludotheque.support.errors import import_extra


def add_config(parser: argparse.ArgumentParser) -> None:
    """Give a `parser` the config to train, and `--trust`."""
    parser.add_argument(
        "config", metavar="CONFIG", help="a YAML file, a shipped config's name, or a run folder"
    )
    parser.add_argument(
        "--trust",
        action="store_true",
        help="let the config name a MaskablePPO .zip, or a policy that imports a module. Loading "
        "either can run any code",
    )


def configure_train(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its `parser`."""
    add_config(parser)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the run folder (default: a new one in runs/)"
    )
    pairs.add_pairs(parser, "--set", "change a config key, as in ppo.gamma=0.97")
    parser.add_argument(
        "--resume", action="store_true", help="continue a run from its last checkpoint"
    )
    parser.add_argument(
        "--address", metavar="HOST:PORT", help="spread AlphaZero's self-play over this Ray cluster"
    )


def _default_folder(given: str, config: Path, resume: bool) -> Path:
    """The first free one of runs/NAME, runs/NAME-2 and so on; to resume, the last one used."""
    is_in_run = Path(given).expanduser().is_dir() or config.with_name("versions.json").exists()
    if resume and config.name == "config.yaml" and is_in_run:
        return config.parent
    used = None
    for number in count(1):
        folder = Path("runs", config.stem if number == 1 else f"{config.stem}-{number}")
        if not folder.exists():
            break
        used = folder
    return used if resume and used else folder


def run_train(given: argparse.Namespace) -> None:
    """Carry out the command with the `given` arguments."""
    files = import_extra("ludotheque_training.run.config_files", "train")
    path = files.find_config(given.config)
    written = files.read_config(path, pairs.key_values("--set", given.set))
    configs = import_extra("ludotheque_training.run.config", "train")  # this one loads the games
    config = configs.completed(written, path, given.trust)
    trainer = import_extra("ludotheque_training.run.trainer", "train")
    folder = given.out or _default_folder(given.config, path, given.resume)
    print(trainer.train(config, folder, given.resume, address=given.address))
