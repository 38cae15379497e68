"""The files of a run.

The checkpoint is the one truth: SB3's zip, with our own progress and the best policy added. It is
replaced atomically, and the best policy and the metrics are then copied out of it. So a run that
is killed at any moment resumes from a consistent state.
"""

import io
import json
import platform
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
from sb3_contrib import MaskablePPO
from stable_baselines3.common.save_util import load_from_zip_file

from ludotheque.networks import files
from ludotheque.support.errors import InputError
from ludotheque.support.files import write_atomically
from ludotheque.support.text import format_csv
from ludotheque_training.run.config import FILE_NAME, config_text, load_config
from ludotheque_training.run.settings import Config

FORMAT = 1
_PROGRESS_ENTRY = "ludotheque.json"
_PACKAGES = "ludotheque numba numpy gymnasium pettingzoo torch stable-baselines3 sb3-contrib"
_MAY_CHANGE_ON_RESUME = ("total_steps", "device", "threads", "precision")


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    best_steps: int = 0
    best_score: float = -1.0
    snapshots: list[str] = field(default_factory=list)
    opponent_scores: list[float] = field(default_factory=list)
    metrics: list[dict[str, float]] = field(default_factory=list)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint = path / "checkpoint.zip"
        self.policy = path / files.FILE_NAME
        self.snapshots = path / "snapshots"
        self.best_policy = b""

    @contextmanager
    def claimed(self, config: Config, resume: bool) -> Iterator[None]:
        """Make the folder ours, and refuse to overwrite anything in it."""
        has_run = (self.path / FILE_NAME).is_file()
        if self.path.exists() and not (resume and has_run):
            if not self.path.is_dir():
                raise InputError(f"{self.path} is a file, not a run folder")
            if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                advice = "add --resume to go on with it, or " if has_run else ""
                raise InputError(f"{self.path} is not empty; {advice}choose another --out")
        if has_run:
            self._check_same(config)
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another training is running in {self.path}") from None
        try:
            for leftover in self.path.glob("**/.*.partial"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def _check_same(self, config: Config) -> None:
        stored = json.loads(load_config(self.path).model_dump_json())
        for key, value in json.loads(config.model_dump_json()).items():
            if key not in _MAY_CHANGE_ON_RESUME and value != stored[key]:
                raise InputError(
                    f"{self.path} was trained with {key}: {stored[key]}, not {value}; to go on "
                    f"with its own config, run: ludotheque train {self.path} --resume"
                )

    def describe(self, config: Config) -> None:
        write_atomically(self.path / FILE_NAME, config_text(config))
        versions = {name: version(name) for name in _PACKAGES.split()}
        self.write_json("versions.json", {"python": platform.python_version(), **versions})

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        write_atomically(
            self.path / name, json.dumps({"format": FORMAT, **content}, indent=2) + "\n"
        )

    def save(self, model: MaskablePPO, progress: Progress) -> None:
        archive = io.BytesIO()
        model.save(archive, exclude=["_last_obs", "_last_episode_starts", "ep_info_buffer"])
        with zipfile.ZipFile(archive, "a") as entries:
            entries.writestr(_PROGRESS_ENTRY, json.dumps({"format": FORMAT, **asdict(progress)}))
            entries.writestr(files.FILE_NAME, self.best_policy)
        write_atomically(self.checkpoint, archive.getvalue())
        self.copy_out(progress)

    def copy_out(self, progress: Progress) -> None:
        if self.best_policy:
            write_atomically(self.policy, self.best_policy)
        columns = list(dict.fromkeys(name for row in progress.metrics for name in row))
        rows = [[row.get(name, "") for name in columns] for row in progress.metrics]
        write_atomically(self.path / "metrics.csv", format_csv([columns, *rows]))

    def restore(self, model: MaskablePPO) -> Progress:
        """Load the weights and the optimiser, if there is a checkpoint yet."""
        if not self.checkpoint.exists():
            return Progress()
        try:
            with zipfile.ZipFile(self.checkpoint) as entries:
                if damaged := entries.testzip():
                    raise zipfile.BadZipFile(f"its entry {damaged} is damaged")
                stored = json.loads(entries.read(_PROGRESS_ENTRY))
                self.best_policy = entries.read(files.FILE_NAME)
            if (found := stored.pop("format")) != FORMAT:
                raise ValueError(f"it has format {found!r}, and this version reads {FORMAT}")
            progress = Progress(**stored)
            # Without `data`, which is the part that SB3 pickles.
            _, parameters, _ = load_from_zip_file(self.checkpoint, load_data=False)
            model.set_parameters(parameters)
        except (
            zipfile.BadZipFile,
            zlib.error,
            LookupError,
            ValueError,
            TypeError,
            RuntimeError,
        ) as error:
            raise InputError(
                f"{self.checkpoint} is cut off, or is not a checkpoint of this run ({error})"
            ) from error
        model.num_timesteps = progress.steps
        return progress
