"""From a config and a grid to the runs of a sweep, each complete enough to send to a worker."""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ludotheque.agents import stored_policy_path
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError, shorten
from ludotheque_training.run.config import config_text, load_config
from ludotheque_training.run.settings import SELF, Config, Imitation, Opponent, Trial

MAX_RUNS = 10_000
AGENTS_FOLDER = "agents"
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Run:
    values: dict[str, str]  # of the grid's keys, as typed
    config: Config
    agents: dict[str, bytes]  # the policy files that the config names

    @property
    def name(self) -> str:
        """A folder's name, whatever the order of the grid."""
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
    """At the commas outside brackets, so that a value may be a list."""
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


def _pack_agents(config: Config) -> dict[str, bytes]:
    """Take in the policy files that the config names, and name them after their content."""
    files = {}
    entries: list[Imitation | Opponent | Trial] = [config.imitation]
    entries += [*config.opponents, *config.evaluation.against]
    for entry in entries:
        if entry.agent != SELF and (path := stored_policy_path(entry.agent)):
            data = Policy.load(path).to_bytes()
            entry.agent = f"{AGENTS_FOLDER}/{path.stem}-{_digest(data)}.safetensors"
            files[entry.agent] = data
    return files


def plan_runs(source: Path, grid: Mapping[str, str], fixed: Mapping[str, str]) -> list[Run]:
    """Every combination, checked before any of them trains."""
    if both := sorted(grid.keys() & fixed.keys()):
        raise InputError(f"{both[0]} is given to both --grid and --set")
    axes = {key: split_values(key, text) for key, text in grid.items()}
    if (count := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise InputError(f"the grid has {count:,} runs, and the limit is {MAX_RUNS:,}")
    runs: dict[str, Run] = {}
    for combination in product(*axes.values()):
        values = dict(zip(axes, combination, strict=True))
        config = load_config(source, {**fixed, **values})
        run = Run(values, config, _pack_agents(config))
        if (twin := runs.setdefault(config_text(config), run)) is not run:
            raise InputError(f"the grid has the same run twice: {twin.name} and {run.name}")
    return list(runs.values())
