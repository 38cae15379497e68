"""Finished runs: reading their folders, and grouping those that are seeds of one setting.

Nothing that a run's config names is imported.
"""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml

from ludotheque.evaluation.statistics import Interval
from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.text import printable
from ludotheque_training.run.config_files import FILE_NAME, read_config
from ludotheque_training.run.settings import MACHINE_KEYS
from ludotheque_training.run.summary import (
    EVALUATION,
    EXPLOITABILITY,
    METRICS_FILE,
    RETURN,
    SUMMARY_FILE,
    SUMMARY_FORMAT,
)

Curve = Sequence[tuple[float, float]]  # (steps or seconds, figure), in order
Measure = Literal["score", "mean_return", "exploitability"]
FlatConfig = Mapping[str, Any]  # a config, by dotted keys

STEPS, SECONDS, CPU_SECONDS = AXES = "steps", "seconds", "cpu_seconds"
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, csv.Error)
_MOST_NAMED = 3  # keys in a setting's name, unless more are needed to tell it apart
_NAMED_FIRST = ("game", "algorithm", "options")


class FinalFigure(NamedTuple):
    """A `value` of the kept policy, and the `curves` of that `measure` in training, by axis."""

    measure: Measure
    value: float
    interval: Interval
    curves: dict[str, Curve]


@dataclass(frozen=True)
class FinishedRun:
    """A run's `figures`, by opponent. A best response is the opponent of its exploitability."""

    name: str
    folder: Path
    config: FlatConfig
    steps: int
    seconds: float
    figures: dict[str, FinalFigure]
    is_outdated: bool  # whether training went on after the summary was written

    @classmethod
    def read(cls, folder: Path, name: str) -> "FinishedRun":
        """The run in `folder`, which results will call `name`."""
        config = dict(_flattened(read_config(folder).model_dump(mode="json", exclude={"format"})))
        try:
            summary = json.loads((folder / SUMMARY_FILE).read_bytes())
            if (found := summary.get("format", SUMMARY_FORMAT)) != SUMMARY_FORMAT:
                raise InputError(
                    f"{folder / SUMMARY_FILE} has format {shorten(found)}; "
                    f"this version reads {SUMMARY_FORMAT}"
                )
            lines = (folder / METRICS_FILE).read_text("utf-8-sig").splitlines()
            metrics, steps = list(csv.DictReader(lines)), int(summary[STEPS])
            figures, seconds = dict(_figures(summary, metrics)), _finite(summary[SECONDS])
            is_outdated = any(_finite(row[STEPS]) > steps for row in metrics)
            return cls(name, folder, config, steps, seconds, figures, is_outdated)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"the {SUMMARY_FILE} or {METRICS_FILE} of {folder} is damaged ({error!r}); "
                "move that folder away to train its run again"
            ) from error


def _figures(
    summary: Mapping[str, Any], metrics: Sequence[Mapping[str, str]]
) -> Iterator[tuple[str, FinalFigure]]:
    def figure(measure: Measure, value: Any, interval: Sequence[Any], column: str) -> FinalFigure:
        low, high = map(float, interval)
        curves = {axis: _curve(metrics, axis, column) for axis in AXES}
        return FinalFigure(measure, _finite(value), (low, high), curves)

    if (value := summary.get(EXPLOITABILITY)) is not None:
        against = "learnt attack" if summary.get("attack_minutes") else "best response"
        yield against, figure("exploitability", value, (value, value), EXPLOITABILITY)
    for label, result in summary["results"].items():
        name = printable(label)
        if summary.get("has_payoffs"):
            mean, interval = result["mean_return"], result["return_interval"]
            yield label, figure("mean_return", mean, interval, RETURN + name)
        else:
            yield label, figure("score", result["score"], result["interval"], EVALUATION + name)


def _finite(text: Any) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _curve(metrics: Sequence[Mapping[str, str]], axis: str, column: str) -> Curve:
    """The curve is empty unless the `axis` is known at every evaluation."""
    rows = [row for row in metrics if row.get(column)]
    if not all(row.get(axis) for row in rows):
        return []
    return sorted((_finite(row[axis]), _finite(row[column])) for row in rows)


def _flattened(content: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(content, dict):
        yield key, content
        return
    for name, value in content.items():
        yield from _flattened(value, f"{key}.{name}" if key else str(name))


def run_folders(path: Path) -> list[Path]:
    """`path` if it is a run's folder, or else the runs in it, as in a sweep's folder."""
    if not path.is_dir():
        problem = "is a file, not a run's folder" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}")
    if (path / FILE_NAME).is_file():
        return [path]
    if not (found := sorted(config.parent for config in path.glob(f"[!.]*/{FILE_NAME}"))):
        raise InputError(f"{path} is not a run's folder, and holds none: there is no {FILE_NAME}")
    return found


def _identity(settings: FlatConfig, keys: Iterable[str]) -> str:
    return json.dumps([settings.get(key) for key in keys], sort_keys=True)


def _differing(configs: Sequence[FlatConfig], keys: Iterable[str]) -> list[str]:
    return [key for key in keys if len({_identity(each, [key]) for each in configs}) > 1]


def _split(configs: Mapping[Path, FlatConfig], keys: Sequence[str]) -> list[dict[Path, FlatConfig]]:
    groups: dict[str, dict[Path, FlatConfig]] = defaultdict(dict)
    for folder, settings in configs.items():
        groups[_identity(settings, keys)][folder] = settings
    return list(groups.values())


def _is_under(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def _telling_apart(configs: Mapping[Path, FlatConfig], keys: Sequence[str]) -> list[str]:
    """Few of the keys, which still split the runs as all of them do."""
    chosen: list[str] = []
    for key in sorted(keys, key=lambda key: key.partition(".")[0] not in _NAMED_FIRST):
        if len(_split(configs, [*chosen, key])) > len(_split(configs, chosen)):
            chosen.append(key)
    return chosen


def _as_typed(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], float):
        value = value[0]  # a constant schedule
    if isinstance(value, str):
        return value
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**9)
    return text.strip()[1:-1].replace(", ", ",")


def _name(settings: FlatConfig, keys: Sequence[str]) -> str:
    named = [f"{key}={_as_typed(settings[key])}" for key in keys if key in settings]
    return " ".join(named) or ("default" if keys else settings["game"])


def _one_for_each_seed(group: Mapping[Path, FlatConfig], warnings: list[str]) -> list[Path]:
    """A repeat of a run is no new evidence, and would narrow the interval."""
    by_seed: dict[int, Path] = {}
    for folder, settings in group.items():
        if (first := by_seed.setdefault(settings["seed"], folder)) != folder:
            warnings.append(f"{folder} is left out: it repeats the config and seed of {first}")
    return list(by_seed.values())


def group_runs(
    configs: Mapping[Path, FlatConfig], ignore: Sequence[str] = ()
) -> tuple[dict[str, list[Path]], list[str]]:
    """The folders of each named setting, and warnings.

    `configs` that differ only in their seed, their machine, or the keys and sections of `ignore`
    are one setting.
    """
    every = list(dict.fromkeys(key for settings in configs.values() for key in settings))
    for section in ignore:
        if not any(_is_under(key, section) for key in every):
            raise unknown("config key", section, every)
    kept = [key for key in every if not any(_is_under(key, each) for each in ("seed", *ignore))]
    keys = [key for key in kept if key not in MACHINE_KEYS]
    # Whoever trained one seed on two machines is comparing the machines.
    if len(_split(configs, [*kept, "seed"])) > len(_split(configs, [*keys, "seed"])):
        keys = kept
    keys = _differing(list(configs.values()), keys)
    named = keys if len(keys) <= _MOST_NAMED else _telling_apart(configs, keys)

    warnings, groups = [], {}
    # A key that only one algorithm has is no news beside the algorithm's name.
    unnamed = [
        key
        for key in keys
        if key not in named
        and (
            key.startswith("options.")
            or _differing([each for each in configs.values() if key in each], [key])
        )
    ]
    if unnamed:
        warnings.append(
            f"the settings differ in more keys than their names show: {', '.join(unnamed)}"
        )
    for group in _split(configs, keys):
        name = _name(next(iter(group.values())), named)
        while name in groups:  # two values can look alike, as 1 and "1" do
            name += "'"
        groups[name] = _one_for_each_seed(group, warnings)
        if mixed := _differing(list(group.values()), MACHINE_KEYS):
            warnings.append(
                f"the runs of {name} differ in {', '.join(mixed)}, so do not compare their seconds"
            )
    return groups, warnings
