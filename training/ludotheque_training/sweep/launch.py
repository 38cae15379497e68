"""Training the runs of a sweep on Ray. Everything travels through Ray, so no disk is shared."""

import contextlib
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import ludotheque_training
from ludotheque.support.files import write_atomically
from ludotheque.support.text import printable
from ludotheque_training import cluster
from ludotheque_training.sweep import folder as sweep_folder
from ludotheque_training.sweep.plan import Run
from ludotheque_training.sweep.plot import draw_sweep
from ludotheque_training.sweep.results import Results


def _train_remotely(run: Run) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        sweep_folder.write_files(Path(), run.agents)
        ludotheque_training.train(run.config, "run", progress=False)
        return sweep_folder.read_files(Path("run"))


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def _train_all(runs: Sequence[Run], folder: Path) -> dict[str, str]:
    """Why each run failed that did. One failure does not stop the others."""
    jobs = [
        cluster.Job(
            run.name, _train_remotely, run, run.config.threads, int("cuda" in run.config.device)
        )
        for run in runs
    ]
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
            write_atomically(folder / "results.csv", results.to_csv())
            write_atomically(folder / "results.png", draw_sweep(results.rows))
        sweep_folder.write_record(folder, results.to_dict())
        return results
