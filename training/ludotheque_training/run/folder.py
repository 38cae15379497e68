"""The files of a run.

The checkpoint holds everything: the learner's entries, the run's progress and the best policy.
It is replaced atomically, and the best policy and the metrics are then copied out of it. So a run
that is killed at any moment resumes from a consistent state.
"""

import io
import json
import platform
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

from ludotheque.networks import files
from ludotheque.support.errors import InputError
from ludotheque.support.files import write_atomically
from ludotheque.support.text import format_csv, printable
from ludotheque_training.run.config_files import FILE_NAME
from ludotheque_training.run.learner import Learner
from ludotheque_training.run.settings import Config
from ludotheque_training.run.stored_config import check_same, config_text
from ludotheque_training.run.summary import EVALUATION

FORMAT = 1
_CHECKPOINT_FORMAT = 3
PROGRESS_ENTRY = "ludotheque.json"
_PACKAGES = "ludotheque numba numpy gymnasium pettingzoo torch stable-baselines3 sb3-contrib"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    AttributeError,
    LookupError,
    ValueError,
    TypeError,
    RuntimeError,
)
_SUMMARY, _PICTURE = "summary.json", "learning_curve.png"
_RESULTS = (files.FILE_NAME, "metrics.csv", _SUMMARY)  # none is written before a checkpoint


@dataclass
class Progress:
    """How far a run has come. One begun in format 1 goes on with no CPU time and no rating."""

    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float | None = 0.0
    best_steps: int = 0
    best_score: float = -1.0  # the merit of the kept policy, once there is one
    best_rating: float | None = 0.0
    is_evaluation_due: bool = False
    metrics: list[dict[str, float]] = field(default_factory=list)

    def counters(self) -> dict[str, float]:
        """The first columns of a row of metrics."""
        cpu = {} if self.cpu_seconds is None else {"cpu_seconds": self.cpu_seconds}
        return {"steps": self.steps, "seconds": self.seconds, **cpu}

    @property
    def was_just_evaluated(self) -> bool:
        """Whether the last update has its evaluation."""
        return any(name.startswith(EVALUATION) for row in self.metrics[-1:] for name in row)


def write_unless_open(path: Path, data: bytes | str) -> bool:
    """Write `data` at `path`, unless another program has locked that file, as on Windows."""
    try:
        write_atomically(path, data)
    except PermissionError:
        if not path.exists():
            raise
        return False
    return True


def say_not_updated(path: Path, remedy: str) -> None:
    """Tell the user that `path` is out of date, and the `remedy`."""
    message = f"{path} cannot be replaced, and may be open in another program; {remedy}"
    print(printable(message), file=sys.stderr)


def _json(content: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **content}, indent=2) + "\n"


class RunFolder:
    """The run at `path`, with the content of its `best_policy` file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint = path / "checkpoint.zip"
        self.best_policy = b""
        self._locked: set[str] = set()

    def check(self, config: Config, resume: bool) -> None:
        """Refuse a folder in which to train `config`, or to `resume` it, would lose something."""
        has_run = (self.path / FILE_NAME).is_file()
        if self.path.exists() and not (resume and has_run):
            if not self.path.is_dir():
                raise InputError(f"{self.path} is a file, not a run folder")
            if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                advice = "add --resume to go on with it, or " if has_run else ""
                raise InputError(f"{self.path} is not empty; {advice}choose another --out")
        found = [name for name in _RESULTS if (self.path / name).exists()]
        if self.checkpoint.exists():
            # Until a policy is kept, no evaluation has counted.
            may_differ = ["total_steps", "max_minutes"]
            may_differ += [] if self._has_kept_policy() else ["evaluation"]
            advice = f"to go on with its own config, run: ludotheque train {self.path} --resume"
            check_same(config, self.path, may_differ, advice)
        elif found:
            raise InputError(
                f"{self.path} has no checkpoint.zip, so it cannot be resumed, and starting again "
                f"would overwrite its {found[0]}; to train on from its policy, choose another "
                f"--out and add --set init={self.path}"
            )

    def _has_kept_policy(self) -> bool:
        try:
            with zipfile.ZipFile(self.checkpoint) as zipped:
                return zipped.getinfo(files.FILE_NAME).file_size > 0
        except _DAMAGE:
            return True  # `restore` will say what is wrong

    @contextmanager
    def claimed(self, config: Config, resume: bool) -> Iterator[None]:
        """Lock the folder for the block, if `check` still passes."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another training is running in {self.path}") from None
        try:
            self.check(config, resume)
            for leftover in self.path.glob("**/.*.partial"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def describe(self, config: Config, machine: Mapping[str, str]) -> None:
        """Write down `config`, the packages' versions, and the `machine`'s device and precision."""
        write_atomically(self.path / FILE_NAME, config_text(config))
        versions = {name: version(name) for name in _PACKAGES.split()}
        content = {"python": platform.python_version(), **versions, **machine}
        self._publish("versions.json", _json(content))

    def _publish(self, name: str, data: bytes | str) -> None:
        """Write a file that can be made again from the checkpoint, unless it is locked."""
        if write_unless_open(self.path / name, data):
            self._locked.discard(name)
        elif name not in self._locked:
            self._locked.add(name)
            remedy = "nothing is lost, and the next checkpoint or --resume brings it up to date"
            say_not_updated(self.path / name, remedy)

    def reopen(self) -> None:
        """Remove what marks the run as finished, since it is about to go on."""
        (self.path / _SUMMARY).unlink(missing_ok=True)
        with suppress(PermissionError):  # it may be open in a viewer, and it marks nothing
            (self.path / _PICTURE).unlink(missing_ok=True)

    def conclude(self, progress: Progress, picture: bytes, summary: Mapping[str, Any]) -> None:
        """Write the `picture` of the curves, and last the `summary`, which marks a finished run."""
        if self._locked:
            self.copy_out(progress)
        self._publish(_PICTURE, picture)
        self._publish(_SUMMARY, _json(summary))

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
            self._publish(files.FILE_NAME, self.best_policy)
        columns = list(dict.fromkeys(name for row in progress.metrics for name in row))
        rows = [[row.get(name, "") for name in columns] for row in progress.metrics]
        self._publish("metrics.csv", format_csv([columns, *rows]))

    def restore(self, learner: Learner) -> Progress:
        """Give the checkpoint to the `learner`, and return how far the run had come."""
        try:
            with zipfile.ZipFile(self.checkpoint) as zipped:
                entries = {name: zipped.read(name) for name in zipped.namelist()}
            stored = json.loads(entries[PROGRESS_ENTRY])
            if (found := stored.pop("format")) not in range(1, _CHECKPOINT_FORMAT + 1):
                raise ValueError(
                    f"it has format {found!r}, and this version reads 1 to {_CHECKPOINT_FORMAT}"
                )
            if found == 1:  # it kept the learner's own state here too
                known = {each.name for each in fields(Progress)} & stored.keys()
                stored = {
                    "cpu_seconds": None,
                    "best_rating": None,
                    **{key: stored[key] for key in known},
                }
            progress = Progress(**stored)
            self.best_policy = entries[files.FILE_NAME]
            learner.restore(entries)
        except _DAMAGE as error:
            raise InputError(
                f"{self.checkpoint} is cut off, or is not a checkpoint of this run ({error})"
            ) from error
        return progress
