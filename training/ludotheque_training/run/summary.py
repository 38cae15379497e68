"""What a run ends with: a few lines of text and a picture of its learning curves."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ludotheque.evaluation.report import Report
from ludotheque.support.files import write_atomically
from ludotheque.support.text import format_table, printable

EVALUATION = "eval/"  # begins the names of the evaluations' metrics


@dataclass(frozen=True)
class Summary:
    """The best policy's results, on other seeds than those that picked it."""

    folder: Path
    steps: int
    seconds: float
    best_steps: int
    reports: dict[str, Report]
    exact: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        results = {
            label: {
                "games": report.games,
                "distinct_games": report.distinct_games,
                "score": report.agents[0].score,
                "interval": report.agents[0].interval,
            }
            for label, report in self.reports.items()
        }
        times = {"steps": self.steps, "seconds": self.seconds, "best_steps": self.best_steps}
        return {**times, "results": results, "exact": self.exact}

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
            f"Trained for {self.steps:,} steps in {self.seconds:.0f} s. "
            f"The best policy, from step {self.best_steps:,}, is in {printable(self.folder)}.",
            "",
            format_table(header, rows),
            *(f"{name}: {'yes' if value else 'no'}" for name, value in self.exact.items()),
        ]
        return "\n".join(lines)


def draw_curves(
    path: Path,
    title: str,
    metrics: list[dict[str, float]],
    best_steps: int,
    curves: Mapping[str, str],
) -> None:
    """Draw the evaluations in `metrics`, beside a panel for each of the learner's `curves`."""
    figure = Figure(figsize=(5 * (1 + len(curves)), 3.8), layout="constrained")
    scores, *others = figure.subplots(1, 1 + len(curves), sharex=True, squeeze=False)[0]

    def curve(name: str) -> tuple[list[float], list[float]]:
        rows = [row for row in metrics if name in row]
        return [row["steps"] / 1e6 for row in rows], [row[name] for row in rows]

    for name in dict.fromkeys(name for row in metrics for name in row):
        if name.startswith(EVALUATION):
            label = name.removeprefix(EVALUATION).replace("$", r"\$")
            scores.plot(*curve(name), marker="o", markersize=3, label=f" {label}")
    scores.axvline(best_steps / 1e6, color="grey", linestyle=":", label=" kept policy")
    scores.set(title="Evaluation", ylabel="score", ylim=(-0.02, 1.02))
    scores.legend()
    for axes, (name, heading) in zip(others, curves.items(), strict=True):
        axes.plot(*curve(name), linewidth=1)
        axes.set(title=heading)
    for axes in (scores, *others):
        axes.set_xlabel("million steps")
        axes.grid(alpha=0.3)
    figure.suptitle(title)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    write_atomically(path, picture.getvalue())
