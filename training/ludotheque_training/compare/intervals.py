"""Means and 95% intervals across seeds."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from ludotheque.evaluation.ratings import Estimates
from ludotheque.evaluation.statistics import Z_95, Interval, score_interval, student_95

__all__ = ["Band", "Curve", "band", "group_intervals", "mean_interval", "student_95"]

Curve = Sequence[tuple[float, float]]  # (steps or seconds, score), in order
SCORES = 0.0, 1.0


def mean_interval(
    values: Sequence[float], bounds: Interval = SCORES, own_intervals: Sequence[Interval] = ()
) -> Interval | None:
    """Student's interval of the mean of `values`, cut off at `bounds`. One value gives none.

    Seeds may agree by luck, or because all of them win every game. So the interval is at least as
    wide as the `own_intervals` of the values, which measure the noise of the games, allow.
    """
    if len(values) < 2:
        return None
    margin = student_95(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    below = above = 0.0
    if own_intervals:
        own_margins = np.array(own_intervals) - np.array(values)[:, None]
        below, above = (np.linalg.norm(own_margins, axis=0) / len(values)).tolist()
    mean = fmean(values)
    return max(mean - max(margin, below), bounds[0]), min(mean + max(margin, above), bounds[1])


def group_intervals(estimates: Estimates, groups: Sequence[list[int]]) -> list[Interval | None]:
    """The interval of the mean of each of the `groups` of seeds in a tournament.

    The scatter of a group shows the variance of training, and the noise that is each seed's own.
    It does not show the noise that its seeds have in common, such as the anchor's, so that is
    added. Each variance brings its own Student's t, in Cochran and Cox's weighted mean.
    """
    weights = np.array([np.isin(range(len(estimates.values)), it) / len(it) for it in groups])
    means, of_games = weights @ estimates.values, estimates.intervals(weights)
    several = [group for group in groups if len(group) > 1]
    freedoms = np.array([len(group) - 1 for group in several])
    students = np.array([student_95(len(group) - 1) for group in several])
    scatters = np.array([estimates.values[group].var(ddof=1) for group in several])
    covariances = [estimates.covariance[np.ix_(group, group)] for group in several]
    own_noises = np.array([np.trace(it) - it.sum() / len(it) for it in covariances]) / freedoms

    def margin(row: int, margin_of_games: float) -> float:
        contrast = weights[row] - estimates.zero
        loads = np.array([contrast[group] @ contrast[group] for group in several])
        common = max((margin_of_games / Z_95) ** 2 - loads @ own_noises, 0.0)
        variances = loads * scatters
        variance = variances.sum() + common
        if not 0 < variance < math.inf:
            return margin_of_games
        critical = (variances @ students + common * Z_95) / variance
        return max(float(critical) * math.sqrt(variance), margin_of_games)

    return [
        (mean - margin(row, mean - low), mean + margin(row, high - mean))
        if len(groups[row]) > 1
        else None
        for row, (mean, (low, high)) in enumerate(
            zip(means.tolist(), of_games.tolist(), strict=True)
        )
    ]


class Band(NamedTuple):
    """A mean curve. One seed gives no `intervals`."""

    at: list[float]
    means: list[float]
    intervals: list[Interval]


def band(curves: Sequence[Curve], bounds: Interval = SCORES, games: int | None = None) -> Band:
    """The mean of `curves`, with intervals cut off at `bounds`.

    Seeds are not evaluated at the same moments, so each curve is interpolated, and only over the
    stretch that all of them cover. `games` is how many games each score on a curve comes from.
    """
    if not all(curves):
        return Band([], [], [])
    start, end = max(curve[0][0] for curve in curves), min(curve[-1][0] for curve in curves)
    at = sorted({x for curve in curves for x, _ in curve if start <= x <= end})
    if at:
        columns = np.transpose([np.interp(at, *np.transpose(curve)) for curve in curves]).tolist()
    else:  # they share no stretch, as when each was evaluated once
        at, columns = [fmean(curve[-1][0] for curve in curves)], [[c[-1][1] for c in curves]]

    def own_intervals(scores: list[float]) -> list[Interval]:
        """A curve does not say how its games scattered, so these are the narrowest possible."""
        return [score_interval(np.full(games, score)) for score in scores] if games else []

    intervals = (mean_interval(column, bounds, own_intervals(column)) for column in columns)
    return Band(at, list(map(fmean, columns)), list(filter(None, intervals)))
