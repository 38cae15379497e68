"""Scores averaged across seeds, for `compare` and for sweeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ludotheque.evaluation.ratings import Standings
from ludotheque.support.tables import ResultTable
from ludotheque.support.text import format_csv
from ludotheque_training.compare.intervals import UNBOUNDED, Band, Interval, band, mean_interval
from ludotheque_training.compare.runs import CPU_SECONDS, SECONDS, STEPS, FinishedRun


@dataclass(frozen=True)
class Row:
    """One `setting` `against` one opponent, with a run for each seed."""

    setting: str
    against: str
    runs: list[FinishedRun]

    @property
    def scores(self) -> list[float]:
        """Each run's final score."""
        return [run.scores[self.against] for run in self.runs]

    @property
    def mean(self) -> float:
        """The mean of the final scores."""
        return fmean(self.scores)

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of that mean; None for one seed."""
        return mean_interval(self.scores)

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
        return band([run.curves[self.against][axis] for run in self.runs])


def rows_of(groups: Mapping[str, Sequence[FinishedRun]]) -> list[Row]:
    """A row for each setting of `groups` and each opponent that its runs met."""
    return [
        Row(setting, against, [run for run in runs if against in run.scores])
        for setting, runs in groups.items()
        for against in dict.fromkeys(label for run in runs for label in run.scores)
    ]


def _span(interval: Interval | None, digits: int) -> str:
    return " to ".join(f"{end:.{digits}f}" for end in interval or ())


@dataclass(frozen=True)
class Comparison:
    """The `rows` of some runs, and the `standings` of a tournament among them if one was played."""

    rows: list[Row]
    warnings: list[str] = field(default_factory=list, kw_only=True)
    standings: Standings | None = field(default=None, kw_only=True)

    def rating(self, row: Row) -> tuple[float, Interval | None]:
        """The mean rating of a `row`'s runs in the tournament, and its interval across seeds."""
        rated = {each.name: each.rating for each in self.standings.agents} if self.standings else {}
        ratings = [rated[run.name] for run in row.runs]
        return fmean(ratings), mean_interval(ratings, UNBOUNDED)

    def _entry(self, row: Row) -> dict[str, Any]:
        entry = {
            "setting": row.setting,
            "against": row.against,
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

    def to_csv(self) -> str:
        """The scores, and the ratings if there are any, with every digit."""
        header = ["setting", "against", "seeds", "mean", "low", "high"]
        header += ["rating", "rating_low", "rating_high"] * bool(self.standings)
        lines = []
        for row in self.rows:
            line = [row.setting, row.against, len(row.runs), row.mean, *(row.interval or ("", ""))]
            if self.standings:
                rating, interval = self.rating(row)
                line += [rating, *(interval or ("", ""))]
            lines.append(line)
        return format_csv([header, *lines])

    def table(self) -> ResultTable:
        """The table for people, which `to_markdown` and `to_latex` also write."""
        header = ["setting", "against", "seeds", "mean", "95% interval", "steps", "seconds"]
        header += ["rating", "95% interval"] * bool(self.standings)
        lines = []
        for row in self.rows:
            line = [row.setting, row.against, len(row.runs), f"{row.mean:.3f}"]
            line += [_span(row.interval, 3), f"{row.steps:,.0f}", f"{row.seconds:,.0f}"]
            if self.standings:
                rating, interval = self.rating(row)
                line += [f"{rating:.0f}", _span(interval, 0)]
            lines.append(line)
        return ResultTable(header, lines, left=2)

    def __str__(self) -> str:
        return str(self.table()) + (f"\n\n{self.standings}" if self.standings else "")

    def _repr_html_(self) -> str:
        return self.table().to_html()
