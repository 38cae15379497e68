"""Runs side by side: each setting's mean across its seeds, with a 95% interval, and a plot."""

import io
import math
import os
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ludotheque.evaluation.ratings import Estimates
from ludotheque.evaluation.report import Standings, describe_interval, estimates_of, return_digits
from ludotheque.evaluation.statistics import UNBOUNDED, Z_95, Interval, score_interval, student_95
from ludotheque.evaluation.tournaments import tournament as play_tournament
from ludotheque.games import registered_class
from ludotheque.hosted.targets import imports_module
from ludotheque.support.errors import InputError
from ludotheque.support.files import PathName, expand_pattern
from ludotheque.support.text import Result, ResultTable, format_csv, printable
from ludotheque_training.compare.runs import (
    AXES,
    CPU_SECONDS,
    SECONDS,
    STEPS,
    Curve,
    FinalFigure,
    FinishedRun,
    Measure,
    group_runs,
    run_folders,
)
from ludotheque_training.run.summary import SUMMARY_FILE

SCORES = 0.0, 1.0
PICTURE_FORMATS = ("png", "svg", "pdf")
_MOST_INCHES = 200  # of height; Matplotlib refuses much more
_NAME_WIDTH = 40
_AXIS_NAMES = {STEPS: "steps", SECONDS: "seconds", CPU_SECONDS: "CPU seconds"}
_BOUNDS = {"score": SCORES, "mean_return": UNBOUNDED, "exploitability": (0.0, math.inf)}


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


@dataclass(frozen=True)
class Row:
    """One `setting` `against` one opponent, with a run for each seed."""

    setting: str
    against: str
    measure: Measure
    runs: list[FinishedRun]

    @property
    def figures(self) -> list[FinalFigure]:
        """Each run's result."""
        return [run.figures[self.against] for run in self.runs]

    @property
    def values(self) -> list[float]:
        """Each run's final score, mean return or exploitability."""
        return [figure.value for figure in self.figures]

    @property
    def mean(self) -> float:
        """The mean of those."""
        return fmean(self.values)

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of that mean; None for one seed."""
        own = [figure.interval for figure in self.figures]
        return mean_interval(self.values, _BOUNDS[self.measure], own)

    @property
    def steps(self) -> float:
        """The mean length of a run."""
        return fmean(run.steps for run in self.runs)

    @property
    def seconds(self) -> float:
        """The mean duration of a run, by the clock."""
        return fmean(run.seconds for run in self.runs)

    def band(self, axis: str) -> Band:
        """The mean learning curve along an `axis`: steps, seconds or cpu_seconds."""
        games = min(run.config["evaluation.games"] for run in self.runs)
        curves = [figure.curves[axis] for figure in self.figures]
        return band(curves, _BOUNDS[self.measure], games if self.measure == "score" else None)


def rows_of(groups: Mapping[str, Sequence[FinishedRun]]) -> list[Row]:
    """A row for each setting of `groups` and each opponent that its runs met.

    The settings are ranked by their exploitability if runs tracked it, or else by mean returns.
    Runs of an earlier release know only their scores, and are not averaged with mean returns.
    """
    found: dict[tuple[str, str, Measure], Row] = {}
    for setting, runs in groups.items():
        for run in runs:
            for against, figure in run.figures.items():
                key = setting, against, figure.measure
                found.setdefault(key, Row(*key, [])).runs.append(run)
    rows = list(found.values())
    if exploited := {row.setting: row.mean for row in rows if row.measure == "exploitability"}:
        rows.sort(key=lambda row: exploited.get(row.setting, math.inf))
        rows.sort(key=lambda row: (row.measure != "exploitability", row.against))
    elif all(row.measure == "mean_return" for row in rows):
        rows.sort(key=lambda row: (row.against, -row.mean))
    return rows


@dataclass(frozen=True)
class Comparison(Result):
    """The `rows` of some runs, and the `standings` of a tournament among them if one was played."""

    rows: list[Row]
    warnings: list[str] = field(default_factory=list, kw_only=True)
    standings: Standings | None = field(default=None, kw_only=True)

    @cached_property
    def _ratings(self) -> dict[str, tuple[float, Interval | None]]:
        """For each setting, its mean in the tournament, with the interval."""
        if not self.standings:
            return {}
        names, estimates = estimates_of(self.standings)
        members: dict[str, set[int]] = {}
        for row in self.rows:
            members.setdefault(row.setting, set()).update(names.index(it.name) for it in row.runs)
        groups = list(map(sorted, members.values()))
        means = [float(estimates.values[group].mean()) for group in groups]
        ratings = zip(means, group_intervals(estimates, groups), strict=True)
        return dict(zip(members, ratings, strict=True))

    def rating(self, row: Row) -> tuple[float, Interval | None]:
        """The mean rating of a `row`'s runs in the tournament, and its 95% interval.

        In a game with payoffs, the rating is the mean return against the other entrants.
        """
        return self._ratings[row.setting]

    def _entry(self, row: Row) -> dict[str, Any]:
        entry = {
            "setting": row.setting,
            "against": row.against,
            "ranked_by": row.measure,
            "mean": row.mean,
            "interval": row.interval,
            "scores": {run.name: run.figures[row.against].value for run in row.runs},
            "steps": row.steps,
            "seconds": row.seconds,
            "curves": {axis: row.band(axis)._asdict() for axis in AXES},
        }
        if self.standings:
            entry["rating"], entry["rating_interval"] = self.rating(row)
        return entry

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        content = {"results": list(map(self._entry, self.rows)), "warnings": self.warnings}
        return content | ({"tournament": self.standings.to_dict()} if self.standings else {})

    def _labels(self, row: Row) -> list[object]:
        """Where several measures share a column, each row says which it holds."""
        is_mixed = len({each.measure for each in self.rows}) > 1
        against = f"{row.against} ({row.measure})" if is_mixed else row.against
        return [row.setting, against, len(row.runs)]

    def to_csv(self) -> str:
        """The scores, and the ratings if there are any, with every digit."""
        header = ["setting", "against", "seeds", "mean", "low", "high"]
        header += ["rating", "rating_low", "rating_high"] if self.standings else []
        lines = []
        for row in self.rows:
            line = [*self._labels(row), row.mean, *(row.interval or ("", ""))]
            if self.standings:
                rating, interval = self.rating(row)
                line += [rating, *(interval or ("", ""))]
            lines.append(line)
        return format_csv([header, *lines])

    def table(self) -> ResultTable:
        """The table for people, which `to_markdown` and `to_latex` also write."""
        has_payoffs = {row.measure for row in self.rows} == {"mean_return"}
        digits = return_digits(row.interval for row in self.rows if row.measure != "score")
        mean = "mean return" if has_payoffs else "mean"
        header = ["setting", "against", "seeds", mean, "95% interval", "steps", "seconds"]
        is_elo = self.standings is None or self.standings.ranked_by == "score"
        rated, rating_digits = ("rating", 0) if is_elo else ("tournament return", digits)
        header += [rated, "95% interval"] if self.standings else []
        lines = []
        for row in self.rows:
            line = self._labels(row)
            line += [f"{row.mean:z.{digits}f}", describe_interval(row.interval, digits)]
            line += [f"{row.steps:,.0f}", f"{row.seconds:,.0f}"]
            if self.standings:
                rating, interval = self.rating(row)
                line += [f"{rating:z.{rating_digits}f}", describe_interval(interval, rating_digits)]
            lines.append(line)
        return ResultTable(header, lines, left=2)

    def __str__(self) -> str:
        return super().__str__() + (f"\n\n{self.standings}" if self.standings else "")


def compare(
    runs: PathName | Sequence[PathName],
    *,
    ignore: Sequence[str] = (),
    tournament: bool = False,
    trust: bool = False,
    **settings: Any,
) -> Comparison:
    """Group `runs` by their configs, and average each group across its seeds.

    Each of `runs` is a run's folder, a folder of them, or a pattern such as "runs/lr*". Runs that
    differ only in the config keys of `ignore` are grouped too. The groups are ranked as `rows_of`
    says.

    With `tournament`, their policies also play one another; `trust` and the other `settings`, such
    as `games` and `anchor`, are those of `ludotheque.tournament`.
    """
    if settings and not tournament:
        raise InputError(f"{next(iter(settings))} is a setting of the tournament; ask for one")
    found: dict[Path, Path] = {}
    for pattern in [runs] if isinstance(runs, str | os.PathLike) else runs:
        paths = expand_pattern(pattern)
        # Files that lie beside the runs, such as a plot of them, are passed over.
        for path in list(filter(os.path.isdir, paths)) or paths:
            for folder in run_folders(Path(path).expanduser()):
                found.setdefault(folder.resolve(), folder)
    read = [FinishedRun.read(it, str(it)) for it in found.values() if (it / SUMMARY_FILE).exists()]
    finished = {run.folder: run for run in read if not run.is_outdated}
    if not finished:
        raise InputError(f"there is no finished run to compare: none has a final {SUMMARY_FILE}")
    configs = {folder: run.config for folder, run in finished.items()}
    groups, notes = group_runs(configs, [ignore] if isinstance(ignore, str) else ignore)
    unfinished = [folder for folder in found.values() if folder not in finished]
    notes += [f"{folder} is left out: it has not finished" for folder in unfinished]
    seeds = {name: [finished[it] for it in folders] for name, folders in groups.items()}
    entrants = [run for runs in seeds.values() for run in runs]
    standings = _play(entrants, trust, **settings) if tournament else None
    return Comparison(rows_of(seeds), warnings=notes, standings=standings)


def _play(runs: Sequence[FinishedRun], trust: bool, **settings: Any) -> Standings:
    names = sorted({run.config["game"] for run in runs})
    if len(names) > 1:
        raise InputError(f"a tournament needs runs of one game, not of {' and '.join(names)}")
    if imports_module(names[0]):  # a stored config must not choose code to run
        registered_class(names[0], trust=trust)
    return play_tournament(names[0], [run.folder for run in runs], trust=trust, **settings)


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

    `kind` is one of `PICTURE_FORMATS`. The time is CPU time, if every run recorded it.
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
