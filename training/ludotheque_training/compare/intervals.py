"""Means and 95% intervals across seeds."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

Interval = tuple[float, float]
Curve = Sequence[tuple[float, float]]  # (steps or seconds, score), in order
SCORES = 0.0, 1.0
UNBOUNDED = -math.inf, math.inf


@cache
def student_95(freedom: int) -> float:
    """The 97.5% point of Student's t with so many degrees of `freedom`."""
    # Over atan(t / sqrt(n)), its density is cos ** (n - 1).
    angles = np.linspace(0, math.pi / 2, 100_001)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    angle = np.interp(0.95, density.cumsum() / density.sum(), angles[1:])
    return math.sqrt(freedom) * math.tan(angle)


def mean_interval(values: Sequence[float], bounds: Interval = SCORES) -> Interval | None:
    """The interval of the mean of `values`, cut off at `bounds`. One value gives none."""
    if len(values) < 2:
        return None
    margin = student_95(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return max(fmean(values) - margin, bounds[0]), min(fmean(values) + margin, bounds[1])


class Band(NamedTuple):
    """A mean curve. One seed gives no `intervals`."""

    at: list[float]
    means: list[float]
    intervals: list[Interval]


def band(curves: Sequence[Curve], bounds: Interval = SCORES) -> Band:
    """The mean of `curves`, with intervals cut off at `bounds`.

    Seeds are not evaluated at the same moments, so each curve is interpolated, and only over the
    stretch that all of them cover.
    """
    if not all(curves):
        return Band([], [], [])
    start, end = max(curve[0][0] for curve in curves), min(curve[-1][0] for curve in curves)
    at = sorted({x for curve in curves for x, _ in curve if start <= x <= end})
    if at:
        columns = np.transpose([np.interp(at, *np.transpose(curve)) for curve in curves]).tolist()
    else:  # they share no stretch, as when each was evaluated once
        at, columns = [fmean(curve[-1][0] for curve in curves)], [[c[-1][1] for c in curves]]
    intervals = (mean_interval(column, bounds) for column in columns)
    return Band(at, list(map(fmean, columns)), list(filter(None, intervals)))
