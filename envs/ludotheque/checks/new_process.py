"""The same episodes, recorded by a new Python process. One serves all the environments."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gymnasium.vector.utils import CloudpickleWrapper

from ludotheque.checks.episodes import Effort, record
from ludotheque.checks.subjects import Subject
from ludotheque.checks.verdicts import describe

# Each episode's fingerprints; or what went wrong; or None if the factory could not be sent.
Replay = list[list[str]] | str | None


def packed(value: Any) -> bytes:
    """A `value` for a process of our own. It may hold lambdas, and classes from a notebook."""
    return pickle.dumps(CloudpickleWrapper(value))


def unpacked(data: bytes) -> Any:
    """The value that `packed` was given."""
    return pickle.loads(data).fn


def run_module(module: str, argument: str, request: object, **variables: str) -> tuple[int, str]:
    """Run a `module` with one `argument`, a packed `request` as its input, and more `variables`.

    It gives the exit status and the error output.
    """
    process = subprocess.run(
        [sys.executable, "-P", "-m", module, argument],
        input=packed(request),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables},
        capture_output=True,
    )
    return process.returncode, process.stderr.decode(errors="replace")


def _packed_if_possible(subject: Subject) -> bytes:
    try:
        return packed(subject)
    except Exception:
        return b""


def replay_elsewhere(subjects: Sequence[Subject], effort: Effort) -> list[Replay]:
    """What a new process makes of each of the `subjects`."""
    request = [_packed_if_possible(subject) for subject in subjects], effort
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer.json"  # not stdout, where an environment may print
        # Its own hash seed exposes a game that depends on the order of a set.
        status, errors = run_module(__name__, str(answer), request, PYTHONHASHSEED="random")
        if status or not answer.exists():
            return [f"it ended with status {status}. {errors[-300:]}".strip()] * len(subjects)
        replays: list[Replay] = json.loads(answer.read_text())
        return replays


def _replay(data: bytes, effort: Effort) -> Replay:
    try:
        subject = unpacked(data)
        subject.new_driver().env.close()
    except Exception:  # it needs something that only the first process has, such as a registration
        return None
    try:
        return [episode.fingerprints for episode in record(subject.new_driver, effort)]
    except Exception as error:
        return describe(error)


def _answer_request() -> None:
    subjects, effort = unpacked(sys.stdin.buffer.read())
    Path(sys.argv[1]).write_text(json.dumps([_replay(data, effort) for data in subjects]))


if __name__ == "__main__":
    _answer_request()
