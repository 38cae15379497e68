"""The report of a match and the standings of a tournament, as data and as tables."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

from ludotheque.arena.clocks import Conduct
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.evaluation.collecting import Tally
from ludotheque.evaluation.exact import BestResponse, Blunders
from ludotheque.evaluation.ratings import Estimates
from ludotheque.evaluation.settings import Settings, describe_game
from ludotheque.evaluation.statistics import Interval, Sprt
from ludotheque.jit.compiler import FloatTable
from ludotheque.support.text import Result, ResultTable, format_csv, paragraphs, plain_fields

RankedBy = Literal["score", "mean_return"]


def ranked_by(game: Game[Any]) -> RankedBy:
    """The figure that says which agent did better in `game`."""
    return "mean_return" if game.type.has_payoffs else "score"


def describe_interval(interval: Interval | None, digits: int = 3) -> str:
    """An `interval` in words, with so many `digits` after the point. Its ends may be infinite."""
    if interval is None:
        return ""
    low, high = (f"{end:z.{digits}f}" for end in interval)
    if math.isinf(interval[0]):
        return "unbounded" if math.isinf(interval[1]) else f"at most {high}"
    return f"at least {low}" if math.isinf(interval[1]) else f"{low} to {high}"


def return_digits(intervals: Iterable[Interval | None]) -> int:
    """The digits after the point that these intervals need, since a game picks its own units."""
    widths = [each[1] - each[0] for each in intervals if each and each[1] > each[0]]
    return max(3, -math.floor(math.log10(min([1.0, *widths]))))


def describe_agents(agents: Iterable[tuple[str, str | None, bool | None]]) -> list[str]:
    """Say how the `agents` searched and sampled. Each is given as (name, search, sampled)."""
    agents = dict.fromkeys(agents)
    lines = [f"the search of {name} is {it}" for name, it, _ in agents if it not in (None, name)]
    for sampled, words in ((True, "sampled"), (False, "likeliest")):
        if names := [name for name, _, it in agents if it is sampled]:
            lines.append(f"playing the policy's {words} actions: {', '.join(names)}")
    return lines


def describe_faults(faults: Mapping[str, int]) -> str:
    """Counts of `faults` by kind, such as "2 time, 1 illegal"."""
    return ", ".join(f"{count:,} {kind}" for kind, count in faults.items() if count)


def data_row(result: Any, *left_out: str) -> dict[str, Any]:
    """One agent's `result` as a row for pandas, with a column for each end of an interval."""
    row: dict[str, Any] = {"name": result.name}
    for name, value in plain_fields(result).items():
        if name.endswith("interval"):
            row[name.replace("interval", "low")], row[name.replace("interval", "high")] = value
        elif name == "faults":
            row |= {f"{kind}_faults": count for kind, count in value.items()}
        elif name not in left_out:
            row[name] = value
    if result.thinking:
        row["mean_seconds"], row["longest_seconds"] = result.thinking
    return row


def attach_partial(error: BaseException, result: object) -> None:
    """Let the `error` that stopped a match or a tournament carry the `result` of its games."""
    vars(error)["report"] = result
    error.add_note("The result of the games that had ended is in this exception's `report`.")


class Thinking(NamedTuple):
    """How many seconds an agent took over a move."""

    mean: float
    longest: float

    @classmethod
    def of(cls, conducts: Sequence[Conduct]) -> Self | None:
        """From its `conducts` in some matches; None if it played on no clock."""
        if not conducts:
            return None
        mean = sum(it.seconds for it in conducts) / max(sum(it.moves for it in conducts), 1)
        return cls(mean, max(it.longest for it in conducts))


@dataclass(frozen=True)
class AgentResult(Tally):
    """One agent's result in a match. It has the fields of a `Tally`, and its `name`."""

    score: float
    """The share of the games that it won, where a draw is shared equally among the players."""
    mean_return: float
    """Its mean return, without reward shaping."""
    name: str
    interval: Interval
    """The 95% interval of the score."""
    return_interval: Interval
    """The 95% interval of the mean return."""
    performance: float
    """The figure to rank by. It is the mean return in a game with payoffs, and else the score."""
    performance_interval: Interval
    """The 95% interval of that figure."""
    search: str | None
    """Its search's budget and algorithm, such as "200:gumbel", or None."""
    sampled: bool | None
    """For a policy with no search, whether it drew its actions or played the likeliest."""
    faults: dict[str, int]
    """How many games it forfeited on a clock, by `"time"`, `"error"` and `"illegal"`."""
    by_seat: list[Tally]
    """A `Tally` of its games in each seat."""
    blunders: Blunders | None = None
    """With `exact`, the `count`, `rate` and `examples` of moves that threw a win or draw away."""
    best_response: BestResponse | None = None
    """With `exact` in a small game, whether it is `beatable`, and by which `line`."""
    policy_sha256: str | None = None
    """The SHA-256 of its policy file, if it has one."""
    thinking: Thinking | None = field(default=None, compare=False)
    """If it played on a clock, the `mean` and the `longest` seconds of its moves."""
    log: str = field(default="", repr=False, compare=False)
    """If it played on a clock, its first faults with their positions, and what it printed."""


@dataclass(frozen=True)
class Report(Result):
    """The result of a match. `evaluate` returns it.

    `records` holds the games that `keep` asked for, beginning with the first agent's worst.
    `record_numbers` gives the place of each in the match, counted from 1.
    """

    game: str
    """The game's name."""
    options: dict[str, Any]
    """The options that do not have their default values."""
    seed: int
    """The seed, with which the match can be repeated."""
    opening_moves: int
    """How many random moves began each game."""
    games: int
    """How many games were played."""
    distinct_games: int
    """How many different games there were."""
    independent_games: int
    """How many games the intervals count: all, unless an opening always gave the same games, which
    then count once."""
    truncated: int
    """How many games a length cap ended."""
    mean_moves: float
    """The mean length of a game in whole moves, including the opening."""
    measures: dict[str, float]
    """The means of the game's own figures, such as the pegs left in Solitaire."""
    ranked_by: RankedBy
    """Which figure the agents' `performance` is: "score" or "mean_return"."""
    agents: list[AgentResult]
    """An `AgentResult` for each seat."""
    sprt: Sprt | None
    """The result of the sequential test, if one was asked for."""
    partial: bool
    """Whether an error or Ctrl-C cut the match short."""
    warnings: list[str]
    """Reasons why the figures may mislead."""
    version: str
    """The version of Ludothèque."""
    settings: Settings
    """The other settings that decide the result."""
    _block_scores: FloatTable = field(repr=False, compare=False)
    _block_returns: FloatTable = field(repr=False, compare=False)
    records: list[Record] = field(default_factory=list, repr=False, compare=False)
    record_numbers: list[int] = field(default_factory=list, repr=False, compare=False)

    @cached_property
    def blocks(self) -> list[list[float]]:
        """Each agent's mean score in each block, which is the games that share an opening."""
        return list(self._block_scores.tolist())

    @cached_property
    def block_returns(self) -> list[list[float]]:
        """Each agent's mean return in each block."""
        return list(self._block_returns.tolist())

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, which leaves out the records, logs and thinking times."""
        content = super().to_dict()
        for agent, entry in zip(self.agents, content["agents"], strict=True):
            if agent.blunders:
                entry["blunders"]["rate"] = agent.blunders.rate
        return content | {"blocks": self.blocks, "block_returns": self.block_returns}

    def _data_rows(self) -> list[dict[str, Any]]:
        return [data_row(agent, "by_seat", "blunders", "best_response") for agent in self.agents]

    def _columns(self) -> list[tuple[str, list[object]]]:
        """Each column's heading and cells. With payoffs, the returns come first."""
        agents, seats = self.agents, range(len(self.agents) if len(self.agents) > 1 else 0)
        scores: list[tuple[str, list[object]]] = [
            ("wins", [each.wins for each in agents]),
            ("draws", [each.draws for each in agents]),
            ("losses", [each.losses for each in agents]),
            ("score", [f"{each.score:.3f}" for each in agents]),
            ("95% interval", [describe_interval(each.interval) for each in agents]),
        ]
        digits = return_digits(each.return_interval for each in agents)

        def mean_return(tally: Tally) -> str:
            return "" if tally.mean_return is None else f"{tally.mean_return:z.{digits}f}"

        def in_seat(tally: Tally) -> str:
            counts = f"{tally.wins}-{tally.draws}-{tally.losses}"
            return counts if self.ranked_by == "score" else mean_return(tally)

        by_seat: list[tuple[str, list[object]]] = [
            (f"as player_{seat}", [in_seat(each.by_seat[seat]) for each in agents])
            for seat in seats
        ]
        if any(any(each.faults.values()) for each in agents):
            by_seat.append(("forfeits", [describe_faults(each.faults) for each in agents]))
        if self.ranked_by == "score":
            return scores + by_seat
        returns: list[tuple[str, list[object]]] = [
            ("mean return", [mean_return(each) for each in agents]),
            ("95% interval", [describe_interval(each.return_interval, digits) for each in agents]),
        ]
        names_winners = any(each.wins for each in agents)
        return returns + by_seat + (scores if names_winners else [])

    def table(self) -> ResultTable:
        """Return the table that `print` shows. It can be converted to HTML, Markdown or LaTeX."""
        games = f"{self.games:,} games (partial)" if self.partial else f"{self.games:,} games"
        title = [
            f"{describe_game(self.game, self.options)}: {games}, seed {self.seed}",
            f"{self.distinct_games:,} distinct, {self.truncated:,} truncated, "
            f"{self.mean_moves:.1f} moves on average, {self.settings.describe()}",
        ]
        header, columns = zip(*self._columns(), strict=True)
        names = [agent.name for agent in self.agents]
        labels = [
            f"{name} ({names[: at + 1].count(name)})" if names.count(name) > 1 else name
            for at, name in enumerate(names)
        ]
        rows = list(zip(labels, *columns, strict=True))
        notes = paragraphs(
            [str(self.sprt)] if self.sprt else [],
            describe_agents((it.name, it.search, it.sampled) for it in self.agents),
            [f"{name.replace('_', ' ')}: {mean:.3f}" for name, mean in self.measures.items()],
            *map(_exact_lines, {agent.name: agent for agent in self.agents}.values()),
            [f"warning: {warning}" for warning in self.warnings],
        )
        return ResultTable(["agent", *header], list(map(list, rows)), 1, title, notes)


def _exact_lines(agent: AgentResult) -> list[str]:
    name, blunders, response = agent.name, agent.blunders, agent.best_response
    if blunders is None:
        return []
    if blunders.rate is None:
        lines = [f"{name} never had to choose in a position known to be won or drawn"]
    else:
        lines = [
            f"{name} blundered in {blunders.count:,} of {blunders.decisions:,} decisions "
            f"in won or drawn positions (rate {blunders.rate:.4f})",
        ]
    lines += [f"  {example['position']}  played {example['move']}" for example in blunders.examples]
    if response and response.line:
        lines.append(f"{name} as player_{response.seat} can be beaten from {response.start}:")
        lines.append(f"  {' '.join(response.line)}")
    elif response:
        searched = f"{response.positions:,} positions searched"
        lines.append(f"no line beats {name} as player_{response.seat} ({searched})")
    return lines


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
