"""The same episodes, recorded by a new Python process. One serves all the environments."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from ludotheque.checks.drivers import driver_for
from ludotheque.checks.episodes import Effort, record
from ludotheque.checks.subjects import Subject
from ludotheque.checks.verdicts import describe

Replay = list[list[str]] | str  # each episode's fingerprints, or what went wrong


def run_module(
    module: str, argument: str, request: object, **variables: str
) -> subprocess.CompletedProcess[str]:
    """Run a `module` with one `argument`, a `request` as JSON input, and more `variables`."""
    return subprocess.run(
        [sys.executable, "-P", "-m", module, argument],
        input=json.dumps(request),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables},
        capture_output=True,
        text=True,
        errors="replace",
    )


def replay_elsewhere(subjects: Sequence[Subject], effort: Effort) -> list[Replay]:
    request = {"subjects": [asdict(subject) for subject in subjects], "effort": asdict(effort)}
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer.json"  # not stdout, where an environment may print
        # Its own hash seed exposes a game that depends on the order of a set.
        process = run_module(__name__, str(answer), request, PYTHONHASHSEED="random")
        if process.returncode or not answer.exists():
            problem = f"it ended with status {process.returncode}. {process.stderr[-300:]}"
            return [problem.strip()] * len(subjects)
        replays: list[Replay] = json.loads(answer.read_text())
        return replays


def _replay(subject: Subject, effort: Effort) -> Replay:
    try:
        with closing(subject.make()) as env:
            return [episode.fingerprints() for episode in record(driver_for(env), effort)]
    except Exception as error:
        return describe(error)


def _answer_request() -> None:
    request = json.load(sys.stdin)
    effort = Effort(**request["effort"])
    replays = [_replay(Subject(**subject), effort) for subject in request["subjects"]]
    Path(sys.argv[1]).write_text(json.dumps(replays))


if __name__ == "__main__":
    _answer_request()
