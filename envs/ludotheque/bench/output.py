"""Benchmark results as a table and as a chart."""

import io
from pathlib import Path
from typing import Any

from ludotheque.support.errors import import_extra
from ludotheque.support.files import write_atomically
from ludotheque.support.text import format_table

Row = dict[str, Any]
HEADER = ["group", "what", "against", "ours", "theirs", "ratio", "whole moves", "peak MB"]


def _short(rate: float) -> str:
    return f"{rate / 1e6:.3g}M" if rate >= 999_500 else f"{rate / 1e3:.3g}k"


def _rate(side: Row | None) -> str:
    if not side:
        return "skipped"
    spread = (side["fastest"] - side["slowest"]) / 2 / side["steps_per_second"]
    return f"{_short(side['steps_per_second'])} ±{spread:.0%}"


def _ratio(ratio: float) -> str:
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2f}×"


def cells(row: Row) -> list[str]:
    sides = [row[side] for side in ("ours", "theirs") if side in row]
    has_long_moves = any(side["moves_per_second"] != side["steps_per_second"] for side in sides)
    compares_moves = has_long_moves and row["group"] != "limit"
    return [
        row["group"],
        row["what"],
        row["against"],
        _rate(row.get("ours")),
        _rate(row.get("theirs")),
        _ratio(row["ratio"]) if "ratio" in row else "",
        " / ".join(_short(side["moves_per_second"]) for side in sides if compares_moves),
        " / ".join(f"{side['peak_megabytes']:.0f}" for side in sides if side["peak_megabytes"]),
    ]


def table(rows: list[Row]) -> str:
    notes = dict.fromkeys(
        f"Skipped {row['against']}: {row['skipped']}; it comes with the bench or the train extra."
        for row in rows
        if "skipped" in row
    )
    legend = "Steps a second (for searches, positions): the median, ± half the range of the rounds."
    return "\n".join([format_table(HEADER, map(cells, rows), left=3), "", legend, *notes])


def draw_chart(rows: list[Row], path: Path) -> None:
    shown = [row for row in rows if "ratio" in row and row["group"] not in ("limit", "threads")]
    shown = shown or [row for row in rows if "ours" in row]
    figure = import_extra("matplotlib.figure", "bench").Figure(
        figsize=(9, 1.2 + 0.42 * len(shown)), layout="constrained"
    )
    axes = figure.subplots()
    places = range(len(shown))
    for side, offset, colour in (("ours", -0.2, "#0072b2"), ("theirs", 0.2, "#b8b8b8")):
        rates = [row.get(side, {}).get("steps_per_second", 0) for row in shown]
        bars = axes.barh([place + offset for place in places], rates, 0.4, color=colour)
        labels = [
            f"{_short(rate)}  {row['against']}"
            if side == "theirs"
            else f"{_short(rate)}  {_ratio(row['ratio']) if 'ratio' in row else ''}"
            for rate, row in zip(rates, shown, strict=True)
        ]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_yticks(places, [f"{row['group']}: {row['what']}" for row in shown])
    axes.set(xscale="log", xlabel="steps a second", title="Ludothèque (blue) and its peers (grey)")
    axes.set_xlim(right=axes.get_xlim()[1] * 6)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    write_atomically(path, picture.getvalue())
