"""A sweep's scores, averaged across seeds."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from ludotheque.support.errors import InputError
from ludotheque.support.text import format_csv, format_table, printable
from ludotheque_training.run.summary import EVALUATION
from ludotheque_training.sweep.plan import Run

Curve = dict[int, float]  # the score at each evaluated step


@cache
def student_95(freedom: int) -> float:
    """The 97.5% point of Student's t. Over atan(t / sqrt(n)), its density is cos ** (n - 1)."""
    angles = np.linspace(0, math.pi / 2, 100_001)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    angle = np.interp(0.95, density.cumsum() / density.sum(), angles[1:])
    return math.sqrt(freedom) * math.tan(angle)


def mean_interval(scores: Sequence[float]) -> tuple[float, float] | None:
    """The 95% interval of the mean of scores from 0 to 1. One seed gives none."""
    if len(scores) < 2:
        return None
    margin = student_95(len(scores) - 1) * stdev(scores) / math.sqrt(len(scores))
    return max(fmean(scores) - margin, 0.0), min(fmean(scores) + margin, 1.0)


@dataclass(frozen=True)
class Row:
    """One setting against one opponent, with an entry for each seed."""

    setting: str
    against: str
    runs: list[str]
    scores: list[float]
    curves: list[Curve]

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def interval(self) -> tuple[float, float] | None:
        return mean_interval(self.scores)


def _read_run(folder: Path) -> dict[str, tuple[float, Curve]]:
    """The final score and the learning curve against each opponent."""
    try:
        results = json.loads((folder / "summary.json").read_bytes())["results"]
        metrics = list(csv.DictReader((folder / "metrics.csv").read_text("utf-8").splitlines()))
        return {
            label: (float(result["score"]), _curve(metrics, EVALUATION + printable(label)))
            for label, result in results.items()
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(
            f"the summary.json or metrics.csv of {folder} is damaged ({error!r}); "
            "move that folder away to train its run again"
        ) from error


def _curve(metrics: Sequence[dict[str, str]], column: str) -> Curve:
    return {int(row["steps"]): float(row[column]) for row in metrics if row.get(column)}


@dataclass(frozen=True)
class Results:
    rows: list[Row]
    failures: dict[str, str]  # by run

    @classmethod
    def read(cls, folder: Path, runs: Sequence[Run], failures: dict[str, str]) -> "Results":
        groups = defaultdict(list)
        for run in runs:
            if run.name not in failures:
                for label, (score, curve) in _read_run(folder / run.name).items():
                    groups[run.setting or run.config.game, label].append((run.name, score, curve))
        rows = [Row(*key, *map(list, zip(*seeds, strict=True))) for key, seeds in groups.items()]
        return cls(rows, failures)

    def to_dict(self) -> dict[str, Any]:
        rows = [
            {
                "setting": row.setting,
                "against": row.against,
                "mean": row.mean,
                "interval": row.interval,
                "scores": dict(zip(row.runs, row.scores, strict=True)),
            }
            for row in self.rows
        ]
        return {"results": rows, "failures": self.failures}

    def to_csv(self) -> str:
        rows = [
            [row.setting, row.against, len(row.scores), row.mean, *(row.interval or ("", ""))]
            for row in self.rows
        ]
        return format_csv([["setting", "against", "seeds", "mean", "low", "high"], *rows])

    def __str__(self) -> str:
        rows = [
            [
                *(row.setting, row.against, len(row.scores), f"{row.mean:.3f}"),
                "{:.3f} to {:.3f}".format(*interval) if (interval := row.interval) else "",
            ]
            for row in self.rows
        ]
        table = format_table(["setting", "against", "seeds", "mean", "95% interval"], rows, left=2)
        failed = [printable(f"{name} failed: {why}") for name, why in self.failures.items()]
        return "\n".join([table, *failed])
