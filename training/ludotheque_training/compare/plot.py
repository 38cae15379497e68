"""The picture of a comparison."""

import io
import textwrap
import warnings
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ludotheque.support.text import printable
from ludotheque_training.compare.results import Row
from ludotheque_training.compare.runs import CPU_SECONDS, SECONDS, STEPS

FORMATS = ("png", "svg", "pdf")
_MOST_INCHES = 200  # of height; Matplotlib refuses much more
_NAME_WIDTH = 40
_AXIS_NAMES = {STEPS: "steps", SECONDS: "seconds", CPU_SECONDS: "CPU seconds"}


def _plain(text: str) -> str:
    lines = textwrap.fill(printable(text), _NAME_WIDTH, max_lines=3, placeholder="…")
    return lines.replace("$", r"\$")  # or Matplotlib reads it as mathematics


def _draw_final_values(axes: Axes, row: Row, place: int, colour: str) -> None:
    axes.plot(row.values, [place] * len(row.values), "|", color=colour, markersize=12)
    axes.plot(row.mean, place, "o", color=colour)
    if interval := row.interval:
        axes.plot(
            interval, [place, place], color=colour, linewidth=6, alpha=0.25, solid_capstyle="butt"
        )


def _draw_curves(axes: Axes, row: Row, axis: str, colour: str) -> None:
    """Each seed is drawn too, since the band ends where the shortest of them does."""
    for figure in row.figures:
        if curve := figure.curves[axis]:
            axes.plot(*zip(*curve, strict=True), ".-", color=colour, lw=0.6, ms=2, alpha=0.45)
    band = row.band(axis)
    axes.plot(
        band.at, band.means, color=colour, marker="o", markersize=3 if len(band.at) <= 20 else 0
    )
    if band.intervals:
        lows, highs = zip(*band.intervals, strict=True)
        axes.fill_between(band.at, lows, highs, color=colour, alpha=0.15, linewidth=0)


def draw_comparison(rows: Sequence[Row], kind: str = "png") -> bytes:
    """For each opponent of the `rows`, the final figures, and the curves against steps and time.

    `kind` is one of `FORMATS`. The time is CPU time, if every run recorded it.
    """
    opponents = list(dict.fromkeys((row.against, row.measure) for row in rows))
    settings = list(dict.fromkeys(row.setting for row in rows))
    longest = max(map(len, settings))
    width = 12 + 0.08 * min(longest, _NAME_WIDTH)
    height = len(opponents) * max(3.6, 1 + (0.3 if longest <= _NAME_WIDTH else 0.6) * len(settings))
    figure = Figure(figsize=(width, min(height, _MOST_INCHES)), layout="constrained")
    time = CPU_SECONDS if all(row.band(CPU_SECONDS).at for row in rows) else SECONDS
    panels = figure.subplots(len(opponents), 3, squeeze=False)
    for (opponent, measured), (finals, by_steps, by_time) in zip(opponents, panels, strict=True):
        shown = [row for row in rows if (row.against, row.measure) == (opponent, measured)]
        measure = measured.replace("_", " ")
        colours = [f"C{settings.index(row.setting)}" for row in shown]
        for place, (row, colour) in enumerate(zip(shown, colours, strict=True)):
            _draw_final_values(finals, row, place, colour)
            _draw_curves(by_steps, row, STEPS, colour)
            _draw_curves(by_time, row, time, colour)
        finals.set_yticks(range(len(shown)), [_plain(row.setting) for row in shown])
        finals.set(title=f"Kept policies: {_plain(opponent)}", ylim=(len(shown) - 0.5, -0.5))
        finals.set_xlabel(f"{measure} (a tick for each seed)")
        by_time.sharey(by_steps)
        for axes, axis in ((by_steps, STEPS), (by_time, time)):
            axes.set(title="During training", xlabel=_AXIS_NAMES[axis], ylabel=measure)
        by_steps.xaxis.set_major_formatter(EngFormatter(sep=""))
        for axes in (finals, by_steps, by_time):
            axes.grid(alpha=0.3)
    figure.suptitle("Means and 95% intervals across seeds")
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name may be in any script
        figure.savefig(picture, format=kind, dpi=100)
    return picture.getvalue()
