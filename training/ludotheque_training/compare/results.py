"""Scores averaged across seeds, for `compare` and for sweeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from ludotheque.evaluation.report import RankedBy, describe_interval, return_digits
from ludotheque.evaluation.standings import Standings, estimates_of
from ludotheque.evaluation.statistics import UNBOUNDED, Interval
from ludotheque.support.text import ResultTable, format_csv
from ludotheque_training.compare.intervals import SCORES, Band, band, group_intervals, mean_interval
from ludotheque_training.compare.runs import CPU_SECONDS, SECONDS, STEPS, FinishedRun


@dataclass(frozen=True)
class Row:
    """One `setting` `against` one opponent, with a run for each seed."""

    setting: str
    against: str
    runs: list[FinishedRun]

    @property
    def ranked_by(self) -> RankedBy:
        """Whether its figures are scores or, in a game with payoffs, mean returns."""
        return self.runs[0].ranked_by

    @property
    def scores(self) -> list[float]:
        """Each run's final score, or its mean return."""
        return [run.scores[self.against] for run in self.runs]

    @property
    def mean(self) -> float:
        """The mean of those."""
        return fmean(self.scores)

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of that mean; None for one seed."""
        bounds = SCORES if self.ranked_by == "score" else UNBOUNDED
        return mean_interval(self.scores, bounds, [it.intervals[self.against] for it in self.runs])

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
        curves = [run.curves[self.against][axis] for run in self.runs]
        if self.ranked_by == "mean_return":
            return band(curves, UNBOUNDED)
        return band(curves, SCORES, min(run.curve_games for run in self.runs))


def rows_of(groups: Mapping[str, Sequence[FinishedRun]]) -> list[Row]:
    """A row for each setting of `groups` and each opponent that its runs met.

    Runs of an earlier release know only their scores, and are not averaged with mean returns.
    """
    rows: dict[tuple[str, str, RankedBy], Row] = {}
    for setting, runs in groups.items():
        for run in runs:
            for against in run.scores:
                row = rows.setdefault((setting, against, run.ranked_by), Row(setting, against, []))
                row.runs.append(run)
    return list(rows.values())


@dataclass(frozen=True)
class Comparison:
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
            "ranked_by": row.ranked_by,
            "mean": row.mean,
            "interval": row.interval,
            "scores": {run.name: run.scores[row.against] for run in row.runs},
            "steps": row.steps,
            "seconds": row.seconds,
            "curves": {axis: row.band(axis)._asdict() for axis in (STEPS, SECONDS, CPU_SECONDS)},
        }
        if self.standings:
            entry["rating"], entry["rating_interval"] = self.rating(row)
        return entry

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        content = {"results": list(map(self._entry, self.rows)), "warnings": self.warnings}
        return content | ({"tournament": self.standings.to_dict()} if self.standings else {})

    def _labels(self, row: Row) -> list[object]:
        """Where scores and mean returns share a column, each row says which it holds."""
        is_mixed = len({each.ranked_by for each in self.rows}) > 1
        against = f"{row.against} ({row.ranked_by})" if is_mixed else row.against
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
        has_payoffs = {row.ranked_by for row in self.rows} == {"mean_return"}
        digits = return_digits(row.interval for row in self.rows) if has_payoffs else 3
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
        return str(self.table()) + (f"\n\n{self.standings}" if self.standings else "")

    def _repr_html_(self) -> str:
        return self.table().to_html()
