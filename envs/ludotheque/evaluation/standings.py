"""What a tournament found, as data, as JSON, as CSV and as a table."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ludotheque.core.record import Record
from ludotheque.evaluation.ratings import Estimates
from ludotheque.evaluation.report import (
    RankedBy,
    Thinking,
    data_row,
    describe_agents,
    describe_faults,
    describe_interval,
    return_digits,
)
from ludotheque.evaluation.settings import Settings, describe_game
from ludotheque.evaluation.statistics import Interval
from ludotheque.support.results import Result
from ludotheque.support.text import ResultTable, format_csv


@dataclass(frozen=True)
class Rating:
    """One agent's Elo `rating` in a tournament, with its 95% `interval`.

    An end of the interval is infinite if the games set no bound there, as when the agent won them
    all. Fields not listed here are as in `AgentResult`.
    """

    name: str
    rating: float
    interval: Interval
    scores: list[float | None]
    """Its score against each agent, in the order of the standings."""
    truncated: int
    """How many of its games a length cap ended."""
    policy_sha256: str | None
    mean_return: float
    """Its mean return over all its opponents."""
    return_interval: Interval
    returns: list[float | None]
    """Its mean return against each agent, in the same order as `scores`."""
    search: str | None
    sampled: bool | None
    faults: dict[str, int]
    thinking: Thinking | None = field(compare=False)
    log: str = field(repr=False, compare=False)


@dataclass(frozen=True)
class Standings(Result):
    """The result of a tournament. `tournament` returns it.

    `records` holds the games that `keep` asked for, beginning with those that a lower-rated agent
    won. Fields not listed here are as in `Report`.
    """

    game: str
    options: dict[str, Any]
    seed: int
    games_per_pairing: int
    """How many games each match had."""
    ranked_by: RankedBy
    """It is "score" if the ratings rank the agents. With payoffs it is "mean_return": the agents
    rank by the matches that they clearly won, less those clearly lost, and then by mean return.
    A forfeit can lose the whole match."""
    agents: list[Rating]
    """A `Rating` for each agent, beginning with the best."""
    partial: bool
    """Whether an error or Ctrl-C left some matches unplayed."""
    warnings: list[str]
    games: int
    """How many games were played in all."""
    truncated: int
    anchor: str | None
    """The agent whose rating is zero, if one was named."""
    version: str
    settings: Settings
    _estimates: Estimates = field(repr=False, compare=False)
    _estimated: list[str] = field(repr=False, compare=False)
    records: list[Record] = field(default_factory=list, repr=False, compare=False)

    def _data_rows(self) -> list[dict[str, Any]]:
        figure = "scores" if self.ranked_by == "score" else "returns"
        headings = [f"vs {agent.name}" for agent in self.agents]
        return [
            data_row(it, "scores", "returns")
            | dict(zip(headings, getattr(it, figure), strict=True))
            for it in self.agents
        ]

    def to_csv(self) -> str:
        """Return what `--csv` prints: a row for each agent, with its score against each other one.

        In a game with payoffs, the mean returns follow in further columns.
        """
        names = [agent.name for agent in self.agents]
        header = ["agent", "rating", "low", "high", *names]
        rows = [[agent.name, agent.rating, *agent.interval, *agent.scores] for agent in self.agents]
        if self.ranked_by == "mean_return":
            header += ["mean_return", "return_low", "return_high"]
            header += [f"return against {name}" for name in names]
            for row, agent in zip(rows, self.agents, strict=True):
                row += [agent.mean_return, *agent.return_interval, *agent.returns]
        return format_csv([header, *rows])

    def _cells(self, agent: Rating) -> list[str]:
        if self.ranked_by == "score":
            digits, against = 3, agent.scores
            interval = (
                "anchor" if agent.name == self.anchor else describe_interval(agent.interval, 0)
            )
            cells = [f"{agent.rating:z.0f}", interval]
        else:
            digits, against = return_digits(it.return_interval for it in self.agents), agent.returns
            interval = describe_interval(agent.return_interval, digits)
            cells = [f"{agent.mean_return:z.{digits}f}", interval]
        return cells + ["" if each is None else f"{each:z.{digits}f}" for each in against]

    def table(self) -> ResultTable:
        """Return the table that `print` shows, as `Report.table` does."""
        rows = [[str(at), it.name, *self._cells(it)] for at, it in enumerate(self.agents, 1)]
        figure = "rating" if self.ranked_by == "score" else "mean return"
        header = ["", "agent", figure, "95% interval", *(f"vs {row[0]}" for row in rows)]
        if any(any(each.faults.values()) for each in self.agents):
            header.insert(4, "forfeits")
            for row, agent in zip(rows, self.agents, strict=True):
                row.insert(4, describe_faults(agent.faults))
        title = (
            f"{describe_game(self.game, self.options)}: {self.games_per_pairing:,} games for each "
            f"pairing{' (partial)' if self.partial else ''}, seed {self.seed}"
        )
        is_reordered = self.ranked_by != "score" and any(
            above.mean_return < below.mean_return for above, below in pairwise(self.agents)
        )
        order = "ranked by matches clearly won less matches clearly lost, and then by mean return"
        if any(any(each.faults.values()) for each in self.agents):
            order += "; forfeits count too"
        notes = [
            f"{self.games:,} games, {self.truncated:,} truncated, " + self.settings.describe(),
            *[order] * is_reordered,
            *describe_agents((it.name, it.search, it.sampled) for it in self.agents),
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return ResultTable(header, rows, 2, [title], notes)


def estimates_of(standings: Standings) -> tuple[list[str], Estimates]:
    """The agents' names, and in that order the figures that rank them, with their covariance."""
    return standings._estimated, standings._estimates
