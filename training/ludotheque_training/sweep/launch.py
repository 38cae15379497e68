"""Training the runs of a sweep on Ray. Everything travels through Ray, so no disk is shared."""

import contextlib
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import ludotheque_training
from ludotheque.support.text import printable
from ludotheque_training import cluster
from ludotheque_training.compare.plot import draw_comparison
from ludotheque_training.run.folder import say_not_updated, write_unless_open
from ludotheque_training.sweep import folder as sweep_folder
from ludotheque_training.sweep.plan import Run
from ludotheque_training.sweep.results import Results


def _train_remotely(run: Run) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        sweep_folder.write_files(Path(), run.agents)
        ludotheque_training.train(run.config, "run", progress=False)
        return sweep_folder.read_files(Path("run"))


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def _torch_sees_cuda(_: None) -> bool:
    import torch

    return torch.cuda.is_available()


def _can_train_on_gpus() -> bool:
    """Ask a worker that has a GPU. Ray also counts those that `auto` would not use, as Apple's."""
    probe = cluster.Job("the check of a GPU", _torch_sees_cuda, None, gpus=1)
    return cluster.has_gpus() and cluster.values_of([probe])[0]


def _jobs(runs: Sequence[Run]) -> list[cluster.Job]:
    """A run on `auto` reserves a GPU if it can, or all the runs would share the first one."""
    auto_is_cuda = any(run.config.device == "auto" for run in runs) and _can_train_on_gpus()
    jobs = []
    for run in runs:
        device = run.config.device
        gpus = 1 if device.startswith("cuda") or (device == "auto" and auto_is_cuda) else 0
        jobs.append(cluster.Job(run.name, _train_remotely, run, run.config.threads, gpus))
    return jobs


def _train_all(runs: Sequence[Run], folder: Path) -> dict[str, str]:
    """Train the `runs`, and say why any of them failed. One failure does not stop the others."""
    jobs = _jobs(runs)
    failures = {}
    for count, (index, outcome) in enumerate(cluster.run_jobs(jobs), 1):
        run, news = runs[index], "finished"
        if isinstance(outcome, cluster.Failure):
            failures[run.name], news = outcome.reason, f"failed: {outcome.reason}"
        else:
            sweep_folder.store(folder, run, outcome)
        _say(f"[{count}/{len(runs)}] {run.name} {news}")
    return failures


def sweep(runs: Sequence[Run], folder: Path, address: str | None, cpus: int | None) -> Results:
    """Train those `runs` that `folder` lacks, on the cluster at `address` or on so many `cpus`."""
    with sweep_folder.claimed(folder):
        waiting = [run for run in runs if not sweep_folder.is_finished(folder, run)]
        _say(f"{len(waiting)} to train, {len(runs) - len(waiting)} already finished, in {folder}")
        failures = {}
        if waiting:
            try:
                with cluster.connected(address, cpus):
                    failures = _train_all(waiting, folder)
            except KeyboardInterrupt:
                raise KeyboardInterrupt("Finished runs are kept; run it again to go on.") from None
        results = Results.read(folder, runs, failures)
        if results.rows:
            outputs: dict[str, bytes | str] = {
                "results.csv": results.to_csv(),
                "results.png": draw_comparison(results.rows),
            }
            for name, data in outputs.items():
                if not write_unless_open(folder / name, data):
                    say_not_updated(folder / name, "close it, and run this command again")
        sweep_folder.write_record(folder, results.to_dict())
        return results
