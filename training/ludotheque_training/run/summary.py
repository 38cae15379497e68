"""What a run ends with: its summary, and the picture of its learning curves."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ludotheque.evaluation.report import Report, describe_interval, return_digits
from ludotheque.support.text import Result, ResultTable

SUMMARY_FILE, METRICS_FILE = "summary.json", "metrics.csv"
SUMMARY_FORMAT = 1

# The names of the metrics that evaluations give. An opponent's label follows the first two.
EVALUATION = "eval/"
RETURN = "return/"
RATING = "rating/elo"
RETURN_LEAD = "rating/return"
EXPLOITABILITY = "exploitability"

_HEADINGS = {
    EXPLOITABILITY: "Exploitability",
    RATING: "Elo above the first evaluated policy",
    RETURN_LEAD: "Mean return against the kept policy",
}
_FACTS = (
    *("steps", "seconds", "cpu_seconds", "best_steps", "device", "precision"),
    *("has_payoffs", "keep", "stopped_early", "sample", "exploitability", "attack_minutes"),
)


@dataclass(frozen=True)
class Summary(Result):
    """The kept policy's results, on other seeds than those that picked it."""

    folder: Path
    steps: int
    seconds: float
    best_steps: int
    reports: dict[str, Report]
    exact: dict[str, float]
    cpu_seconds: float | None
    device: str
    precision: str
    has_payoffs: bool
    keep: str
    stopped_early: bool
    sample: bool
    exploitability: float | None
    attack_minutes: float  # of the learnt attack that found the exploitability; 0 if it is exact

    def to_dict(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        results = {label: _result_of(report) for label, report in self.reports.items()}
        facts = {name: getattr(self, name) for name in _FACTS}
        return {**facts, "results": results, "exact": self.exact}

    def table(self) -> ResultTable:
        """A row for each opponent."""
        rows = [self._row(label, report) for label, report in self.reports.items()]
        ending = ", until the callback stopped it" if self.stopped_early else ""
        title = (
            f"Trained for {self.steps:,} steps in {self.seconds:.0f} s "
            f"({self.device}, {self.precision}){ending}. "
            f"The {self.keep.replace('_', ' ')} policy, from step {self.best_steps:,}, "
            f"is in {self.folder}."
        )
        header, cells = [name for name, _ in rows[0]], [[it for _, it in row] for row in rows]
        return ResultTable(header, cells, title=[title], notes=self._notes())

    def _row(self, label: str, report: Report) -> list[tuple[str, object]]:
        """Each column's heading, with its cell."""
        result = report.agents[0]
        returns = _estimate("mean return", result.mean_return, result.return_interval)
        return [
            ("against", label),
            ("games", report.games),
            ("distinct", report.distinct_games),
            *(returns if self.has_payoffs else []),
            ("wins", result.wins),
            ("draws", result.draws),
            ("losses", result.losses),
            *_estimate("score", result.score, result.interval),
        ]

    def _notes(self) -> list[str]:
        play = "samples its actions" if self.sample else "plays its likeliest action"
        notes = [f"the policy {play}"] if self.sample or self.exploitability is not None else []
        for label, report in self.reports.items():
            if report.measures:
                means = ", ".join(f"{name} {mean:.3g}" for name, mean in report.measures.items())
                notes.append(f"means for {label}: {means}")
            for side, agent in zip(("policy", "opponent"), report.agents, strict=False):
                if agent.search:
                    notes.append(f"against {label}: the {side} searched with {agent.search}")
        if self.exploitability is not None:
            method = ", by a learnt attack, so the truth may be higher" * bool(self.attack_minutes)
            notes.append(f"exploitability: {self.exploitability:.4f}{method}")
        notes += [f"{name}: {'yes' if value else 'no'}" for name, value in self.exact.items()]
        return notes + [
            f"warning, against {label}: {warning}"
            for label, report in self.reports.items()
            for warning in report.warnings
        ]


def _estimate(name: str, mean: float, interval: tuple[float, float]) -> list[tuple[str, str]]:
    digits = return_digits([interval])
    return [(name, f"{mean:z.{digits}f}"), ("95% interval", describe_interval(interval, digits))]


def _result_of(report: Report) -> dict[str, Any]:
    policy, *opponents = report.agents
    return {
        "games": report.games,
        "distinct_games": report.distinct_games,
        "score": policy.score,
        "interval": policy.interval,
        "mean_return": policy.mean_return,
        "return_interval": policy.return_interval,
        "measures": report.measures,
        "search": policy.search,
        "opponent_search": opponents[0].search if opponents else None,
        "truncated": report.truncated,
        "warnings": report.warnings,
    }


def draw_curves(
    title: str, metrics: list[dict[str, float]], best_steps: int, curves: Mapping[str, str]
) -> bytes:
    """Draw a PNG of the evaluations in `metrics`, and of the learner's own `curves`.

    `curves` gives a heading for each metric's name. A line marks `best_steps`.
    """
    names = dict.fromkeys(name for row in metrics for name in row)
    headings = {name: it for name, it in {**_HEADINGS, **curves}.items() if name in names}
    columns = min(1 + len(headings), 2 if len(headings) == 3 else 3)
    rows = math.ceil((1 + len(headings)) / columns)
    figure = Figure(figsize=(4.6 * columns, 3.6 * rows), layout="constrained")
    results = figure.add_subplot(rows, columns, 1, title="Evaluation")

    def curve(name: str) -> tuple[list[float], list[float]]:
        kept = [row for row in metrics if name in row]
        return [row["steps"] for row in kept], [row[name] for row in kept]

    prefix = RETURN if any(name.startswith(RETURN) for name in names) else EVALUATION
    for name in names:
        if name.startswith(prefix):
            label = name.removeprefix(prefix).replace("$", r"\$")
            results.plot(*curve(name), marker="o", markersize=3, label=f" {label}")
    if prefix == RETURN:
        results.set(ylabel="mean return")
    else:
        results.set(ylabel="score", ylim=(-0.02, 1.02))
    for place, (name, heading) in enumerate(headings.items(), 2):
        axes = figure.add_subplot(rows, columns, place, sharex=results, title=heading)
        axes.plot(*curve(name), linewidth=1, marker="o" if name in _HEADINGS else "", markersize=3)
    for axes in figure.axes:
        axes.axvline(best_steps, color="grey", linestyle=":", label=" kept policy")
        axes.set_xlabel("steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    results.legend()
    figure.suptitle(title)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
