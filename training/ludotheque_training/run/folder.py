"""The files of a run.

The checkpoint holds everything: the learner's entries, the run's progress and the best policy.
It is replaced atomically, and the best policy and the metrics are then copied out of it. So a run
that is killed at any moment resumes from a consistent state.
"""

import io
import json
import platform
import sys
import time
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from ludotheque.networks import files
from ludotheque.support.errors import InputError, Setting, advice, shorten
from ludotheque.support.files import locked, naming_file, write_atomically
from ludotheque.support.text import format_csv, printable
from ludotheque_training.run.config import config_for_run, game_of
from ludotheque_training.run.config_files import FILE_NAME, config_text, read_config
from ludotheque_training.run.settings import LENGTH_KEYS, MACHINE_KEYS, Config
from ludotheque_training.run.summary import EVALUATION, METRICS_FILE, SUMMARY_FILE, SUMMARY_FORMAT

if TYPE_CHECKING:
    from ludotheque_training.run.learner import Learner

_CHECKPOINT_FORMAT = 4
_PROGRESS_ENTRY = "ludotheque.json"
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
_PICTURE = "learning_curve.png"
_RESULTS = (files.FILE_NAME, METRICS_FILE, SUMMARY_FILE)  # none is written before a checkpoint


@dataclass
class Progress:
    """How far a run has come. A figure is None if the run did not keep it from its start."""

    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float | None = 0.0
    best_steps: int = 0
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
    return json.dumps({"format": SUMMARY_FORMAT, **content}, indent=2) + "\n"


class RunFolder:
    """The run at `path`, with the content of its `best_policy` file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint = path / "checkpoint.zip"
        self.best_policy = b""
        self._locked: set[str] = set()

    def checked(self, config: Config, resume: bool) -> Config:
        """The config with which to train here, or InputError if that would lose something."""
        has_run, elsewhere = (self.path / FILE_NAME).is_file(), "choose another folder"
        if self.path.exists() and not (resume and has_run):
            if not self.path.is_dir():
                raise InputError(f"{self.path} is a file, not a run folder")
            if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                going_on = advice("add {} to go on with its run", Setting("resume", True))
                remedy = f"{going_on}, or {elsewhere}" if has_run else f"; {elsewhere}"
                raise InputError(f"{self.path} is not empty{remedy}")
        if self.checkpoint.exists():
            config = config_for_run(config, read_config(self.path))
            # Until a policy is kept, no evaluation has counted.
            may_differ = [*LENGTH_KEYS, *([] if self._has_kept_policy() else ["evaluation"])]
            remedy = f"to go on with its own config, run: ludotheque train {self.path} --resume"
            check_same(config, self.path, may_differ, remedy)
            return config
        if found := [name for name in _RESULTS if (self.path / name).exists()]:
            raise InputError(
                f"{self.path} has no checkpoint.zip, so it cannot be resumed, and starting again "
                f"would overwrite its {found[0]}; to train on from its policy, {elsewhere} and "
                f"set the key init to {self.path}"
            )
        return config_for_run(config, None)

    def _has_kept_policy(self) -> bool:
        try:
            with zipfile.ZipFile(self.checkpoint) as zipped:
                return zipped.getinfo(files.FILE_NAME).file_size > 0
        except _DAMAGE:
            return True  # `restore` will say what is wrong

    @contextmanager
    def claimed(self, config: Config, resume: bool) -> Iterator[None]:
        """Lock the folder for the block, if `checked` still passes."""
        with locked(self.path / ".lock", f"another training is running in {self.path}"):
            self.checked(config, resume)
            for leftover in self.path.glob("**/.*.partial"):
                leftover.unlink()
            yield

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
        (self.path / SUMMARY_FILE).unlink(missing_ok=True)
        with suppress(PermissionError):  # it may be open in a viewer, and it marks nothing
            (self.path / _PICTURE).unlink(missing_ok=True)

    def conclude(self, progress: Progress, picture: bytes, summary: Mapping[str, Any]) -> None:
        """Write the `picture` of the curves, and last the `summary`, which marks a finished run."""
        if self._locked:
            self.copy_out(progress)
        self._publish(_PICTURE, picture)
        self._publish(SUMMARY_FILE, _json(summary))

    def save(self, learner: "Learner", progress: Progress) -> None:
        """Checkpoint the `learner` and the run's `progress`."""
        own = json.dumps({"format": _CHECKPOINT_FORMAT, **asdict(progress)}).encode()
        entries = {**learner.save(), _PROGRESS_ENTRY: own, files.FILE_NAME: self.best_policy}
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as zipped:
            for name, data in entries.items():
                zipped.writestr(name, data)
        write_atomically(self.checkpoint, archive.getvalue())
        self.copy_out(progress)
        if not self.best_policy:  # so that the folder is an agent even before an evaluation
            self._publish(files.FILE_NAME, learner.policy().to_bytes())

    def copy_out(self, progress: Progress) -> None:
        """Write the best policy, and the metrics of `progress`, as files of their own."""
        if self.best_policy:
            self._publish(files.FILE_NAME, self.best_policy)
        columns = list(dict.fromkeys(name for row in progress.metrics for name in row))
        rows = [[row.get(name, "") for name in columns] for row in progress.metrics]
        self._publish(METRICS_FILE, format_csv([columns, *rows]))

    def restore(self, learner: "Learner") -> Progress:
        """Give the checkpoint to the `learner`, and return how far the run had come."""
        try:
            with zipfile.ZipFile(self.checkpoint) as zipped:
                entries = {name: zipped.read(name) for name in zipped.namelist()}
            progress = _read_progress(entries)
            self.best_policy = entries[files.FILE_NAME]
            learner.restore(entries)
        except _DAMAGE as error:
            raise InputError(
                f"{self.checkpoint} is cut off, or is not a checkpoint of this run ({error})"
            ) from error
        return progress


def _read_progress(entries: dict[str, bytes]) -> Progress:
    """The progress in a checkpoint of any format. It brings the learner's `entries` up to date."""
    stored = json.loads(entries[_PROGRESS_ENTRY])
    if (found := stored["format"]) not in range(1, _CHECKPOINT_FORMAT + 1):
        raise ValueError(
            f"it has format {found!r}, and this version reads 1 to {_CHECKPOINT_FORMAT}"
        )
    if found == 1:  # it kept PPO's league here too
        entries["league.json"] = entries[_PROGRESS_ENTRY]
        stored = {"cpu_seconds": None, "best_rating": None, **stored}
    return Progress(**{it.name: stored[it.name] for it in fields(Progress) if it.name in stored})


def check_same(config: Config, folder: Path, may_differ: Collection[str], remedy: str) -> None:
    """Refuse a run in `folder` that had another `config`, and give the `remedy`.

    Keys about the machine and those in `may_differ` do not count. A key that the run lacks has its
    default. Nothing that the run's own config names is imported.
    """
    stored = read_config(folder)
    if stored.game == config.game:
        stored.options = game_of(config.model_copy(update={"options": stored.options})).options
    ignored = {"format", *MACHINE_KEYS, *may_differ}
    theirs, ours = (each.model_dump(mode="json", exclude=ignored) for each in (stored, config))
    for key, old, new in _differences(theirs, ours):
        raise InputError(
            f"{folder} was trained with {key}: {shorten(old)}, not {shorten(new)}; {remedy}"
        )


def _differences(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in new | old:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key, old, new


class EventLog:
    """A new event file in `folder`, which replaces whatever older ones have from `first_step` on.

    TensorBoard's own writer runs in a thread, where a full disk ends in a traceback.
    """

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time():.6f}"
        self._unwritten = io.BytesIO()
        self._add(file_version="brain.Event:2")
        self._add(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def _add(self, **content: object) -> None:
        event = Event(wall_time=time.time(), **content)
        RecordWriter(self._unwritten).write(event.SerializeToString())

    def add(self, step: int, metrics: Mapping[str, float]) -> None:
        """Note the `metrics` of this `step`, for `flush` to write."""
        for name, value in metrics.items():
            self._add(step=step, summary=Summary(value=[{"tag": name, "simple_value": value}]))

    def flush(self) -> None:
        """Append to the file all that has been noted since the last call."""
        self._path.parent.mkdir(exist_ok=True)
        with naming_file(self._path), self._path.open("ab") as file:
            file.write(self._unwritten.getvalue())
        self._unwritten = io.BytesIO()
