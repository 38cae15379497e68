"""The picture that a sweep ends with."""

import io
from collections.abc import Sequence
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ludotheque_training.sweep.results import Row, mean_interval

_MOST_INCHES = 200  # of height; Matplotlib refuses much more


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # or Matplotlib reads it as mathematics


def _draw_final_score(axes: Axes, row: Row, place: int, colour: str) -> None:
    axes.plot(row.scores, [place] * len(row.scores), "|", color=colour, markersize=12)
    axes.plot(row.mean, place, "o", color=colour)
    if interval := row.interval:
        axes.plot(
            interval, [place, place], color=colour, linewidth=6, alpha=0.25, solid_capstyle="butt"
        )


def _draw_curve(axes: Axes, row: Row, colour: str) -> None:
    steps = [step for step in row.curves[0] if all(step in curve for curve in row.curves)]
    scores = [[curve[step] for curve in row.curves] for step in steps]
    axes.plot(steps, list(map(fmean, scores)), color=colour, marker="o", markersize=3)
    if intervals := [interval for interval in map(mean_interval, scores) if interval]:
        lows, highs = zip(*intervals, strict=True)
        axes.fill_between(steps, lows, highs, color=colour, alpha=0.15, linewidth=0)


def draw_sweep(rows: Sequence[Row]) -> bytes:
    """For each opponent, the final scores beside the learning curves, in the same colours."""
    opponents = list(dict.fromkeys(row.against for row in rows))
    settings = list(dict.fromkeys(row.setting for row in rows))
    width = 9 + 0.08 * min(max(map(len, settings)), 200)
    height = len(opponents) * max(3.6, 1 + 0.3 * len(settings))
    figure = Figure(figsize=(width, min(height, _MOST_INCHES)), layout="constrained")
    panels = figure.subplots(len(opponents), 2, squeeze=False)
    for opponent, (finals, curves) in zip(opponents, panels, strict=True):
        shown = [row for row in rows if row.against == opponent]
        for place, row in enumerate(shown):
            colour = f"C{settings.index(row.setting)}"
            _draw_final_score(finals, row, place, colour)
            _draw_curve(curves, row, colour)
        finals.set_yticks(range(len(shown)), [_plain(row.setting) for row in shown])
        finals.set(title=f"Kept policies: {_plain(opponent)}", ylim=(len(shown) - 0.5, -0.5))
        finals.set_xlabel("score (a tick for each seed)")
        curves.set(title="During training", xlabel="steps", ylabel="score")
        curves.xaxis.set_major_formatter(EngFormatter(sep=""))
        for axes in (finals, curves):
            axes.grid(alpha=0.3)
    figure.suptitle("Means and 95% intervals across seeds")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
