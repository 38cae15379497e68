"""Sweeps: a run for each combination of a grid of config values, trained on Ray.

Configs, policy files and finished runs all travel through Ray, so no disk is shared. A run's folder
appears whole, once the run has finished, or not at all.
"""

import contextlib
import hashlib
import json
import math
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import ludotheque_training
from ludotheque.agents import split_budget, stored_policy_path
from ludotheque.agents.files import AgentFile
from ludotheque.networks.files import MAX_FILE_BYTES, read_policy_file
from ludotheque.support.errors import InputError, import_extra, shorten
from ludotheque.support.files import locked, read_bytes, write_atomically
from ludotheque.support.text import printable
from ludotheque.support.threads import uninterrupted
from ludotheque_training import cluster
from ludotheque_training.compare.results import Comparison, draw_comparison, rows_of
from ludotheque_training.compare.runs import FinishedRun
from ludotheque_training.run.config import config_for_run, game_of, initial_policy, load_config
from ludotheque_training.run.config_files import FILE_NAME, FORMAT, blaming, read_config
from ludotheque_training.run.folder import check_same, say_not_updated, write_unless_open
from ludotheque_training.run.settings import Config
from ludotheque_training.run.summary import SUMMARY_FILE

_FORMAT = 1
_RECORD = "sweep.json"
_AGENTS_FOLDER = "agents"
_MOST_RUNS = 10_000
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Run:
    """One combination of the grid."""

    values: dict[str, str]  # of the grid's keys, as typed
    config: Config
    agents: dict[str, bytes]  # the policy files that the config names

    @property
    def name(self) -> str:
        """The name of its folder, which does not depend on the order of the grid's keys."""
        exact = ",".join(f"{key}={value}" for key, value in sorted(self.values.items()))
        safe = re.sub(r"[^A-Za-z0-9_.,=+-]+", "_", exact)[:_LONGEST_NAME]
        return safe if safe == exact else f"{safe}-{_digest(exact.encode())}"

    @property
    def setting(self) -> str:
        """What the runs that differ only in their seed have in common."""
        return " ".join(f"{key}={value}" for key, value in self.values.items() if key != "seed")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


def split_values(key: str, text: str) -> list[str]:
    """Split `text` at the commas outside brackets, so that a value of `key` may be a list."""
    values, depth = [""], 0
    for char in text:
        depth += (char in "[{(") - (char in "]})")
        if char == "," and not depth:
            values.append("")
        else:
            values[-1] += char
    if depth or not all(value.strip() for value in values):
        problem = "brackets that do not match" if depth else "an empty value"
        raise InputError(f"--grid {key} has {problem}: {shorten(text)}")
    return [value.strip() for value in values]


def _packed(spec: str, files: dict[str, bytes]) -> str:
    """Take the policy file that `spec` names into `files`, and name it after its content."""
    if program := AgentFile.named(spec):  # it may import its neighbours, so it stays where it is
        return ":".join(filter(None, [str(program.path), program.attribute]))
    if not (path := stored_policy_path(spec)):
        return spec
    if path.suffix.lower() == ".zip":
        data, suffix = read_bytes(path, MAX_FILE_BYTES), ".zip"
    elif path.suffix.lower() == ".onnx":  # its weights may lie in a second file
        onnx = import_extra("ludotheque.networks.onnx", "onnx")
        data, suffix = onnx.OnnxFile.read(path).model, ".onnx"
    else:
        data, suffix = read_policy_file(path).path.read_bytes(), ".safetensors"
    name = f"{_AGENTS_FOLDER}/{path.stem}-{_digest(data)}{suffix}"
    files[name] = data
    return name + split_budget(spec)[1]


def _pack_agents(config: Config) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for entry in config.agent_entries().values():
        entry.agent = _packed(entry.agent, files)
    if config.init:
        with blaming("init"):
            initial_policy(config, game_of(config))
        config.init = _packed(config.init, files)
    return files


def _check_device(device: str) -> None:
    if re.fullmatch(r"cuda:0*[1-9]\d*", device):
        raise InputError(
            f"device: Ray shows each run only its own GPU, so {device} cannot work; use cuda, "
            "and choose the GPUs with CUDA_VISIBLE_DEVICES"
        )


def plan_runs(
    source: Path, grid: Mapping[str, str], fixed: Mapping[str, str], trust: bool = False
) -> list[Run]:
    """Every combination of `grid` over the config `source`, checked before any of them trains.

    `fixed` changes every run, and `trust` is as in `load_config`.
    """
    if both := sorted(grid.keys() & fixed.keys()):
        raise InputError(f"{both[0]} is given to both --grid and --set")
    axes = {key: split_values(key, text) for key, text in grid.items()}
    if (count := math.prod(map(len, axes.values()))) > _MOST_RUNS:
        raise InputError(f"the grid has {count:,} runs, and the limit is {_MOST_RUNS:,}")
    runs: dict[str, Run] = {}
    for combination in product(*axes.values()):
        values = dict(zip(axes, combination, strict=True))
        config = load_config(source, {**fixed, **values}, trust=trust)
        _check_device(config.device)
        run = Run(values, config, _pack_agents(config))
        # Its repr has the keys of no effect too, which a grid over both teachers may vary.
        identity = repr(config)
        if (twin := runs.setdefault(identity, run)) is not run:
            raise InputError(f"the grid has the same run twice: {twin.name} and {run.name}")
    return list(runs.values())


@dataclass(frozen=True)
class SweepResults(Comparison):
    """`failures` says why each run failed that did."""

    failures: dict[str, str]

    @classmethod
    def read(cls, folder: Path, runs: Sequence[Run], failures: dict[str, str]) -> "SweepResults":
        """The `runs` in a sweep's `folder`, but for its `failures`, grouped as its grid says."""
        groups = defaultdict(list)
        for run in runs:
            if run.name not in failures:
                finished = FinishedRun.read(folder / run.name, run.name)
                groups[run.setting or run.config.game].append(finished)
        return cls(rows_of(groups), failures)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints, and `sweep.json` holds."""
        return {"results": super().to_dict()["results"], "failures": self.failures}

    def __str__(self) -> str:
        failed = [printable(f"{name} failed: {why}") for name, why in self.failures.items()]
        return "\n".join([super().__str__(), *failed])


def sweep(runs: Sequence[Run], folder: Path, address: str | None, cpus: int | None) -> SweepResults:
    """Train those `runs` that `folder` lacks, on the cluster at `address` or on so many `cpus`."""
    if folder.exists() and not (folder / _RECORD).is_file():
        if not folder.is_dir():
            raise InputError(f"{folder} is a file, not a sweep's folder")
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"{folder} is not empty, and holds no sweep; choose another --out")
    with locked(folder / ".lock", f"another sweep is running in {folder}"):
        if not (folder / _RECORD).exists():
            _write_record(folder, {})
        runs = _with_former_defaults(runs, folder)
        waiting = [run for run in runs if not _is_finished(folder, run)]
        _say(f"{len(waiting)} to train, {len(runs) - len(waiting)} already finished, in {folder}")
        failures = {}
        if waiting:
            try:
                with cluster.connected(address, cpus):
                    failures = _train_all(waiting, folder)
            except KeyboardInterrupt:
                raise KeyboardInterrupt("Finished runs are kept; run it again to go on.") from None
        results = SweepResults.read(folder, runs, failures)
        if results.rows:
            outputs: dict[str, bytes | str] = {
                "results.csv": results.to_csv(),
                "results.png": draw_comparison(results.rows),
            }
            for name, data in outputs.items():
                if not write_unless_open(folder / name, data):
                    say_not_updated(folder / name, "close it, and run this command again")
        _write_record(folder, results.to_dict())
        return results


def _with_former_defaults(runs: Sequence[Run], folder: Path) -> list[Run]:
    """A sweep that an earlier release began goes on with that release's defaults."""
    stored = {path.parent.name: read_config(path) for path in folder.glob(f"[!.]*/{FILE_NAME}")}
    earlier = {name: config for name, config in stored.items() if config.format < FORMAT}
    alike = {(config.algorithm, config.game): config for config in earlier.values()}

    def continued(run: Run) -> Run:
        model = earlier.get(run.name) or alike.get((run.config.algorithm, run.config.game))
        return replace(run, config=config_for_run(run.config, model)) if model else run

    return list(map(continued, runs))


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def _train_all(runs: Sequence[Run], folder: Path) -> dict[str, str]:
    """Train the `runs`, and say why any of them failed. One failure does not stop the others."""
    jobs = _jobs(runs)
    failures = {}
    for count, (index, outcome) in enumerate(cluster.run_jobs(jobs), 1):
        run, news = runs[index], "finished"
        if isinstance(outcome, cluster.JobFailure):
            failures[run.name], news = outcome.reason, f"failed: {outcome.reason}"
        else:
            with uninterrupted():
                _store(folder, run, outcome)
        _say(f"[{count}/{len(runs)}] {run.name} {news}")
    return failures


def _train_remotely(run: Run) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        _write_files(Path(), run.agents)
        ludotheque_training.train(run.config, "run", progress=False)
        return _read_files(Path("run"))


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


def _write_record(folder: Path, content: Mapping[str, object]) -> None:
    """Write `content` as the `sweep.json` of `folder`."""
    write_atomically(folder / _RECORD, json.dumps({"format": _FORMAT, **content}, indent=2) + "\n")


def _is_finished(folder: Path, run: Run) -> bool:
    """Whether `folder` holds `run`. It refuses one of that name which holds something else."""
    path = folder / run.name
    if not path.exists():
        return False
    if not all((path / name).is_file() for name in (FILE_NAME, SUMMARY_FILE)):
        raise InputError(f"{path} is not a finished run; move it away to train that run again")
    check_same(run.config, path, (), "choose another --out")
    return True


def _read_files(folder: Path) -> dict[str, bytes]:
    """The content of `folder`, by relative path, without its hidden files."""
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files`, by relative path, under `folder`."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, data)


def _store(folder: Path, run: Run, files: Mapping[str, bytes]) -> None:
    """Put the `files` of a finished `run` in the sweep's `folder`."""
    partial = folder / f".{run.name}.partial"
    shutil.rmtree(partial, ignore_errors=True)  # left by a sweep that was killed just here
    _write_files(partial, files)
    _write_files(folder, run.agents)
    partial.rename(folder / run.name)
