"""The files of a run.

The checkpoint is the one truth: the learner's entries, the run's progress and the best policy. It
is replaced atomically, and the best policy and the metrics are then copied out of it. So a run that
is killed at any moment resumes from a consistent state.
"""

import io
import json
import platform
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

from ludotheque.networks import files
from ludotheque.support.errors import InputError
from ludotheque.support.files import write_atomically
from ludotheque.support.text import format_csv
from ludotheque_training.run.config import FILE_NAME, config_text, load_config
from ludotheque_training.run.learner import Learner
from ludotheque_training.run.settings import MACHINE_KEYS, Config

FORMAT = 1
_CHECKPOINT_FORMAT = 2
PROGRESS_ENTRY = "ludotheque.json"
_PACKAGES = "ludotheque numba numpy gymnasium pettingzoo torch stable-baselines3 sb3-contrib"
_MAY_CHANGE_ON_RESUME = ("total_steps", "max_minutes", *MACHINE_KEYS)


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    best_steps: int = 0
    best_score: float = -1.0
    is_evaluation_due: bool = False
    metrics: list[dict[str, float]] = field(default_factory=list)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint = path / "checkpoint.zip"
        self.policy = path / files.FILE_NAME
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
            if key not in _MAY_CHANGE_ON_RESUME and value != stored.get(key):
                raise InputError(
                    f"{self.path} was trained with {key}: {stored.get(key)}, not {value}; to go on "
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

    def save(self, learner: Learner, progress: Progress) -> None:
        """Checkpoint the `learner` and the run's `progress`."""
        own = json.dumps({"format": _CHECKPOINT_FORMAT, **asdict(progress)}).encode()
        entries = {**learner.save(), PROGRESS_ENTRY: own, files.FILE_NAME: self.best_policy}
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as zipped:
            for name, data in entries.items():
                zipped.writestr(name, data)
        write_atomically(self.checkpoint, archive.getvalue())
        self.copy_out(progress)

    def copy_out(self, progress: Progress) -> None:
        """Write the best policy, and the metrics of `progress`, as files of their own."""
        if self.best_policy:
            write_atomically(self.policy, self.best_policy)
        columns = list(dict.fromkeys(name for row in progress.metrics for name in row))
        rows = [[row.get(name, "") for name in columns] for row in progress.metrics]
        write_atomically(self.path / "metrics.csv", format_csv([columns, *rows]))

    def restore(self, learner: Learner) -> Progress:
        """Give the checkpoint to the `learner`, and return how far the run had come."""
        try:
            with zipfile.ZipFile(self.checkpoint) as zipped:
                entries = {name: zipped.read(name) for name in zipped.namelist()}
            stored = json.loads(entries[PROGRESS_ENTRY])
            if (found := stored.pop("format")) not in (1, _CHECKPOINT_FORMAT):
                raise ValueError(f"it has format {found!r}, and this version reads 1 and 2")
            # Format 1 kept the learner's own state here too.
            known = {each.name for each in fields(Progress)}
            progress = Progress(**{key: stored[key] for key in known & stored.keys()})
            self.best_policy = entries[files.FILE_NAME]
            learner.restore(entries)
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
        return progress
