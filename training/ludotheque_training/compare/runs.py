"""What a finished run's folder says. Reading it imports nothing that its config names."""

import csv
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ludotheque.evaluation.report import RankedBy
from ludotheque.evaluation.statistics import Interval
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.text import printable
from ludotheque.support.yaml_files import read_yaml
from ludotheque_training.compare.intervals import Curve
from ludotheque_training.run.config_files import FILE_NAME
from ludotheque_training.run.settings import Config
from ludotheque_training.run.summary import EVALUATION

SUMMARY, METRICS = "summary.json", "metrics.csv"
STEPS, SECONDS, CPU_SECONDS = "steps", "seconds", "cpu_seconds"
_FORMAT = 1
_RETURN = "return/"
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, csv.Error)


def _finite(text: Any) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _interval(low: Any, high: Any) -> Interval:
    return float(low), float(high)


def _curve(metrics: Sequence[Mapping[str, str]], axis: str, column: str) -> Curve:
    """The curve is empty unless the `axis` is known at every evaluation."""
    rows = [row for row in metrics if row.get(column)]
    if not all(row.get(axis) for row in rows):
        return []
    return sorted((_finite(row[axis]), _finite(row[column])) for row in rows)


@dataclass(frozen=True)
class FinishedRun:
    """A run's results against each opponent.

    `scores` are the kept policy's, with their `intervals`, and `curves[opponent][axis]` are the
    evaluations during training. With payoffs they are mean returns, as `ranked_by` says.
    """

    name: str
    folder: Path
    steps: int
    seconds: float
    scores: dict[str, float]
    curves: dict[str, dict[str, Curve]]
    ranked_by: RankedBy
    intervals: dict[str, Interval]
    curve_games: int  # in each evaluation of a curve
    is_outdated: bool  # whether training went on after the summary was written

    @classmethod
    def read(cls, folder: Path, name: str) -> "FinishedRun":
        """The run in `folder`, which results will call `name`."""
        try:
            summary = json.loads((folder / SUMMARY).read_bytes())
            if (found := summary.get("format", _FORMAT)) != _FORMAT:
                raise InputError(
                    f"{folder / SUMMARY} has format {shorten(found)}; this version reads {_FORMAT}"
                )
            metrics = list(csv.DictReader((folder / METRICS).read_text("utf-8-sig").splitlines()))
            figure: RankedBy = "score"
            interval, prefix = "interval", EVALUATION
            if summary.get("has_payoffs"):
                figure, interval, prefix = "mean_return", "return_interval", _RETURN
            results, steps = summary["results"].items(), int(summary[STEPS])
            scores = {label: _finite(each[figure]) for label, each in results}
            curves = {
                label: {
                    axis: _curve(metrics, axis, prefix + printable(label))
                    for axis in (STEPS, SECONDS, CPU_SECONDS)
                }
                for label in scores
            }
            return cls(
                name,
                folder,
                steps,
                _finite(summary[SECONDS]),
                scores,
                curves,
                figure,
                {label: _interval(*each[interval]) for label, each in results},
                stored_settings(folder)["evaluation.games"],
                is_outdated=any(_finite(row[STEPS]) > steps for row in metrics),
            )
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"the {SUMMARY} or {METRICS} of {folder} is damaged ({error!r}); "
                "move that folder away to train its run again"
            ) from error


def _flattened(content: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(content, dict):
        yield key, content
        return
    for name, value in content.items():
        yield from _flattened(value, f"{key}.{name}" if key else str(name))


def stored_settings(folder: Path) -> dict[str, Any]:
    """The config in `folder`, by dotted keys. Keys that are newer than it get their defaults."""
    path = folder / FILE_NAME
    try:
        config = Config.model_validate(read_yaml(path))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is not a config of this version: {key}: {fault['msg']}") from None
    return dict(_flattened(config.model_dump(mode="json")))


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
