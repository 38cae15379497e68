"""From a config and a grid to the runs of a sweep, each complete enough to send to a worker."""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ludotheque.agents import split_budget, stored_policy_path
from ludotheque.networks.files import MAX_FILE_BYTES, read_policy_file
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError, import_extra, shorten
from ludotheque.support.files import read_bytes
from ludotheque_training.run.config import game_of, load_config
from ludotheque_training.run.config_errors import blaming
from ludotheque_training.run.players import initial_policy
from ludotheque_training.run.settings import SELF, Config, Imitation, Matchup, Opponent
from ludotheque_training.run.stored_config import config_text

MAX_RUNS = 10_000
AGENTS_FOLDER = "agents"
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
    if spec == SELF or not (path := stored_policy_path(spec)):
        return spec
    if path.suffix.lower() == ".zip":
        data, suffix = read_bytes(path, MAX_FILE_BYTES), ".zip"
    elif path.suffix.lower() == ".onnx":  # its weights may lie in a second file
        model = import_extra("ludotheque.networks.onnx.metadata", "onnx").read_model(path)
        data, suffix = model.SerializeToString(), ".onnx"
    else:
        file, suffix = read_policy_file(path), ".safetensors"
        is_module = "module" in file.header
        data = file.path.read_bytes() if is_module else Policy.from_file(file).to_bytes()
    name = f"{AGENTS_FOLDER}/{path.stem}-{_digest(data)}{suffix}"
    files[name] = data
    return name + split_budget(spec)[1]


def _pack_agents(config: Config) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    entries: list[Imitation | Matchup | Opponent] = [config.imitation]
    entries += [*config.opponents, *config.evaluation.against]
    for entry in entries:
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
    if (count := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise InputError(f"the grid has {count:,} runs, and the limit is {MAX_RUNS:,}")
    runs: dict[str, Run] = {}
    for combination in product(*axes.values()):
        values = dict(zip(axes, combination, strict=True))
        config = load_config(source, {**fixed, **values}, trust=trust)
        _check_device(config.device)
        run = Run(values, config, _pack_agents(config))
        # A grid over both teachers may vary a key that only one of them reads.
        identity = config_text(config) + config.alphazero.model_dump_json()
        if (twin := runs.setdefault(identity, run)) is not run:
            raise InputError(f"the grid has the same run twice: {twin.name} and {run.name}")
    return list(runs.values())
