"""What a run ends with: a few lines of text and a picture of its learning curves."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ludotheque.evaluation.report import Report
from ludotheque.support.text import format_table, printable

EVALUATION = "eval/"  # begins the names of the evaluations' metrics
RATING = "rating/elo"


@dataclass(frozen=True)
class Summary:
    """The best policy's results, on other seeds than those that picked it."""

    folder: Path
    steps: int
    seconds: float
    best_steps: int
    reports: dict[str, Report]
    exact: dict[str, float]
    cpu_seconds: float | None = None
    device: str = "cpu"
    precision: str = "float32"

    def to_dict(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        results = {
            label: {
                "games": report.games,
                "distinct_games": report.distinct_games,
                "score": report.agents[0].score,
                "interval": report.agents[0].interval,
                "truncated": report.truncated,
                "warnings": report.warnings,
            }
            for label, report in self.reports.items()
        }
        names = ("steps", "seconds", "cpu_seconds", "best_steps", "device", "precision")
        facts = {name: getattr(self, name) for name in names}
        return {**facts, "results": results, "exact": self.exact}

    def __str__(self) -> str:
        rows = []
        for label, report in self.reports.items():
            result = report.agents[0]
            counts = [report.games, report.distinct_games, result.wins, result.draws, result.losses]
            rows.append(
                [label, *counts, f"{result.score:.3f}", "{:.3f} to {:.3f}".format(*result.interval)]
            )
        header = [
            "against",
            "games",
            "distinct",
            "wins",
            "draws",
            "losses",
            "score",
            "95% interval",
        ]
        lines = [
            f"Trained for {self.steps:,} steps in {self.seconds:.0f} s "
            f"({self.device}, {self.precision}). "
            f"The best policy, from step {self.best_steps:,}, is in {printable(self.folder)}.",
            "",
            format_table(header, rows),
            *(f"{name}: {'yes' if value else 'no'}" for name, value in self.exact.items()),
            *(
                printable(f"warning, against {label}: {warning}")
                for label, report in self.reports.items()
                for warning in report.warnings
            ),
        ]
        return "\n".join(lines)


def draw_curves(
    title: str, metrics: list[dict[str, float]], best_steps: int, curves: Mapping[str, str]
) -> bytes:
    """A PNG of the evaluations and the rating in `metrics`, and of the learner's own `curves`.

    `curves` gives a heading for each metric's name. A line marks `best_steps`.
    """
    names = dict.fromkeys(name for row in metrics for name in row)
    headings = {RATING: "Elo above the first evaluated policy", **curves}
    headings = {name: heading for name, heading in headings.items() if name in names}
    columns = min(1 + len(headings), 2 if len(headings) == 3 else 3)
    rows = math.ceil((1 + len(headings)) / columns)
    figure = Figure(figsize=(4.6 * columns, 3.6 * rows), layout="constrained")
    scores = figure.add_subplot(rows, columns, 1)

    def curve(name: str) -> tuple[list[float], list[float]]:
        kept = [row for row in metrics if name in row]
        return [row["steps"] for row in kept], [row[name] for row in kept]

    for name in names:
        if name.startswith(EVALUATION):
            label = name.removeprefix(EVALUATION).replace("$", r"\$")
            scores.plot(*curve(name), marker="o", markersize=3, label=f" {label}")
    scores.set(title="Evaluation", ylabel="score", ylim=(-0.02, 1.02))
    for place, (name, heading) in enumerate(headings.items(), 2):
        axes = figure.add_subplot(rows, columns, place, sharex=scores, title=heading)
        axes.plot(*curve(name), linewidth=1, marker="o" if name == RATING else "", markersize=3)
    for axes in figure.axes:
        axes.axvline(best_steps, color="grey", linestyle=":", label=" kept policy")
        axes.set_xlabel("steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    scores.legend()
    figure.suptitle(title)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
