"""Kills small training runs at random moments, and checks that each resumes with nothing lost.

python -m tests.kills [--kills 100] [--algorithms ppo alphazero] [--seed 0]

Each attempt is forked from this process once it is warm, so it needs Linux. Checkpoints come far
more often than in a real run, so that many kills land in the middle of one.
"""

import argparse
import csv
import hashlib
import json
import os
import random
import signal
import tempfile
import time
import traceback
from contextlib import closing
from itertools import count, pairwise
from pathlib import Path
from typing import NoReturn

from ludotheque.networks.policy import load_policy
from ludotheque_training import load_config, train
from ludotheque_training.run import trainer
from ludotheque_training.run.folder import Progress, RunFolder
from ludotheque_training.run.learner import Learner, make_learner
from ludotheque_training.run.settings import Config

EVALUATIONS = 6
SHARED = {
    "game": "dames",
    "threads": 1,
    "total_steps": 12_288,
    "evaluation": {"against": "random", "times": EVALUATIONS, "games": 10, "final_games": 10},
}
OWN = {
    "ppo": {
        "num_envs": 32,
        "network": {"policy": 32, "value": 16},
        "ppo": {"n_steps": 16, "batch_size": 256, "n_epochs": 1},
        "opponents": ["random", "self"],
    },
    "alphazero": {"alphazero": {"games": 32, "horizon": 16, "nodes": 8, "batch_size": 256}},
}


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise SystemExit(f"lost: {complaint}")


def digest(learner: Learner) -> str:
    return hashlib.sha256(learner.policy().to_bytes()).hexdigest()


def train_in_child(config: Config, folder: Path, notes: int) -> NoReturn:
    """Around each checkpoint, it writes to `notes` what it is about to save, and that it has."""
    save = RunFolder.save

    def noted_save(self: RunFolder, learner: Learner, progress: Progress) -> None:
        os.write(notes, f"{progress.steps} {digest(learner)}\n".encode())
        save(self, learner, progress)
        os.write(notes, f"{progress.steps} saved\n".encode())

    RunFolder.save = noted_save  # type: ignore[method-assign]
    try:
        train(config, folder, resume=True, progress=False)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def attempt(config: Config, folder: Path, notes: Path, seconds: float) -> bool:
    """Train for at most so many `seconds`, and say whether the run was killed."""
    with notes.open("ab") as file:
        if not (child := os.fork()):
            train_in_child(config, folder, file.fileno())
    deadline = time.monotonic() + seconds
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if time.monotonic() > deadline:
            os.kill(child, signal.SIGKILL)
            ended = os.waitpid(child, 0)
            break
        time.sleep(0.001)
    status = os.waitstatus_to_exitcode(ended[1])
    require(status in (0, -signal.SIGKILL), "the run did not resume")
    return status != 0


def inspect(config: Config, path: Path, notes: Path, before: Progress) -> Progress:
    """What a resumed run would start from, checked against the `notes` and the last look."""
    folder, lines = RunFolder(path), [line.split() for line in notes.read_text().splitlines()]
    saved = max((int(steps) for steps, word in lines if word == "saved"), default=0)
    if not folder.checkpoint.exists():
        require(not saved, "the checkpoint")
        return before
    with closing(make_learner(config, path)) as learner:
        now = folder.restore(learner)
        require([str(now.steps), digest(learner)] in lines, "the weights that were saved")
    require(now.steps >= max(saved, before.steps), "steps that were saved")
    require(now.best_steps >= before.best_steps, "the best policy")
    for old, new in zip(before.metrics, now.metrics, strict=False):
        kept = {name: value for name, value in old.items() if not name.endswith("seconds")}
        require(kept.items() <= new.items(), "a row of metrics")
    if (path / "policy.safetensors").exists():
        load_policy(path)
    return now


def check_finished(path: Path, progress: Progress) -> None:
    rows = list(csv.DictReader((path / "metrics.csv").read_text("utf-8").splitlines()))
    steps = [int(row["steps"]) for row in rows]
    require(steps == [row["steps"] for row in progress.metrics], "rows of metrics.csv")
    require(all(early < late for early, late in pairwise(steps)), "the order of the metrics")
    require(sum(bool(row["eval/random"]) for row in rows) == EVALUATIONS, "an evaluation")
    summary = json.loads((path / "summary.json").read_text("utf-8"))
    require(summary["steps"] == steps[-1], "the summary")
    require(not list(path.glob("**/.*.partial")), "tidiness: a partial file is left")


def torment(algorithm: str, kills: int, chance: random.Random, scratch: Path) -> int:
    """Kill runs of `algorithm` so many times, let each finish, and say how many runs that took."""
    (scratch / "small.yaml").write_text(
        json.dumps({"algorithm": algorithm} | SHARED | OWN[algorithm])
    )
    config = load_config(scratch / "small.yaml")
    train(config, scratch / "cold", progress=False)
    began = time.monotonic()
    train(config, scratch / "warm", progress=False)
    longest = 0.6 * (time.monotonic() - began)
    for run in count(1):
        folder, notes, progress = scratch / f"{run}", scratch / f"{run}.txt", Progress()
        is_killed = True
        while is_killed:
            is_killed = attempt(config, folder, notes, chance.uniform(0, longest) if kills else 600)
            require(kills or not is_killed, "the run hangs")
            kills -= is_killed
            progress = inspect(config, folder, notes, progress)
        check_finished(folder, progress)
        if not kills:
            break
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="for each algorithm")
    parser.add_argument("--algorithms", nargs="+", choices=OWN, default=list(OWN))
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    trainer.CHECKPOINT_SECONDS = 0.02
    for algorithm in given.algorithms:
        with tempfile.TemporaryDirectory() as scratch:
            runs = torment(algorithm, given.kills, random.Random(given.seed), Path(scratch))
        print(f"{algorithm}: {given.kills} kills in {runs} runs, and nothing lost", flush=True)


if __name__ == "__main__":
    main()
