"""The files of a sweep. A run's folder appears whole, once the run has finished, or not at all."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock

from ludotheque.support.errors import InputError
from ludotheque.support.files import write_atomically
from ludotheque_training.run.config_files import FILE_NAME
from ludotheque_training.run.stored_config import check_same
from ludotheque_training.sweep.plan import Run

FORMAT = 1
RECORD = "sweep.json"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Lock the folder for the block, unless it holds anything but a sweep."""
    if folder.exists() and not (folder / RECORD).is_file():
        if not folder.is_dir():
            raise InputError(f"{folder} is a file, not a sweep's folder")
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"{folder} is not empty, and holds no sweep; choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another sweep is running in {folder}") from None
    try:
        if not (folder / RECORD).exists():
            write_record(folder, {})
        yield
    finally:
        lock.release()


def write_record(folder: Path, content: Mapping[str, object]) -> None:
    """Write `content` as the `sweep.json` of `folder`."""
    write_atomically(folder / RECORD, json.dumps({"format": FORMAT, **content}, indent=2) + "\n")


def is_finished(folder: Path, run: Run) -> bool:
    """Whether `folder` holds `run`. It refuses one of that name which holds something else."""
    path = folder / run.name
    if not path.exists():
        return False
    if not all((path / name).is_file() for name in (FILE_NAME, "summary.json")):
        raise InputError(f"{path} is not a finished run; move it away to train that run again")
    check_same(run.config, path, (), "choose another --out")
    return True


def read_files(folder: Path) -> dict[str, bytes]:
    """The content of `folder`, by relative path, without its hidden files."""
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files`, by relative path, under `folder`."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, data)


def store(folder: Path, run: Run, files: Mapping[str, bytes]) -> None:
    """Put the `files` of a finished `run` in the sweep's `folder`."""
    partial = folder / f".{run.name}.partial"
    shutil.rmtree(partial, ignore_errors=True)  # left by a sweep that was killed just here
    write_files(partial, files)
    write_files(folder, run.agents)
    partial.rename(folder / run.name)
