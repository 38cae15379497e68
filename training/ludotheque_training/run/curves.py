"""The picture of a run's learning curves."""

import io
import math
from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ludotheque_training.run.summary import EVALUATION, EXPLOITABILITY, RATING, RETURN, RETURN_LEAD

_HEADINGS = {
    EXPLOITABILITY: "Exploitability",
    RATING: "Elo above the first evaluated policy",
    RETURN_LEAD: "Mean return against the kept policy",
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
