"""The match that closes every attack, and the report on what the attack found."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from textwrap import wrap
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.arena.playing import Match, play_match
from ludotheque.core.record import Record
from ludotheque.evaluation.collecting import Collector
from ludotheque.evaluation.report import describe_interval
from ludotheque.evaluation.settings import describe_game
from ludotheque.evaluation.statistics import Interval
from ludotheque.jit.compiler import Floats, FloatTable, Ints
from ludotheque.jit.fields import NOBODY
from ludotheque.support.text import Result, ResultTable, paragraphs

EXACT, SEARCH, LEARN = METHODS = ("exact", "search", "learn")
MOST_RECORDS = 1000
_WIDTH = 100  # characters


def attacker_wins(utilities: FloatTable, seats: Ints) -> NDArray[np.bool_]:
    """Return, for each game, whether the attacker's seat was paid more than every other."""
    own = utilities[np.arange(len(seats)), seats]
    wins: NDArray[np.bool_] = (utilities < own[:, None]).sum(axis=1) == utilities.shape[1] - 1
    return wins


class ClosingMatch(NamedTuple):
    """The attacker's results against the real victim."""

    attacker: str
    seats: Ints  # the attacker's, in each game
    returns: Floats
    interval: Interval  # of the mean return
    beaten: int
    drawn: int
    records: list[Record]  # distinct games that the victim lost, shortest first
    warnings: list[str]

    @property
    def games(self) -> int:
        """How many games were played."""
        return len(self.returns)


def play_closing_match(match: Match, keep: int = MOST_RECORDS) -> ClosingMatch:
    """Play a match whose first agent is the attacker, and `keep` so many of its wins."""
    collector = Collector(match, keep)
    for played in play_match(match, keep_actions=keep > 0):
        collector.add(played)
    results = collector.results()
    wins = attacker_wins(results.returns, np.zeros(results.games, np.int64))
    is_level = (results.winners == NOBODY) & (np.ptp(results.returns, axis=1) == 0)
    lost = [each.game.record(match) for each in results.best if wins[each.number - 1]]
    return ClosingMatch(
        attacker=match.names[0],
        seats=results.seats[:, 0].astype(np.int64),
        returns=results.returns[:, 0],
        interval=results.intervals(match, 0)[1],
        beaten=int(wins.sum()),
        drawn=int(is_level.sum()),
        records=sorted(lost, key=lambda record: len(record.moves)),
        warnings=results.warnings(match),
    )


@dataclass(frozen=True, eq=False)
class Findings(ABC):
    """What one method of attack found. Each method has a subclass, with figures of its own."""

    method: ClassVar[str]
    match: ClosingMatch
    queries: int
    warnings: list[str]
    is_partial: bool

    @property
    def value(self) -> float:
        """The attacker's mean return."""
        return float(self.match.returns.mean())

    @property
    def interval(self) -> Interval:
        """The 95% interval of that value."""
        return self.match.interval

    def own_figures(self) -> dict[str, Any]:
        """Return the fields of `Exploitation` that only this method fills in."""
        own = {it.name for it in fields(Exploitation)} - {it.name for it in fields(Findings)}
        return {name: value for name, value in vars(self).items() if name in own}

    @abstractmethod
    def describe_attacker(self, victim: str) -> str:
        """Say in a sentence what the attacker did to prepare for the `victim`."""

    def table(self) -> ResultTable:
        """Return the method's figures, with notes but no title."""
        match = self.match
        counts = match.games, match.beaten, match.drawn, match.games - match.beaten - match.drawn
        header = ["attacker", "games", "won", "drawn", "lost", "mean return", "95% interval"]
        cells = [
            *(f"{n:,}" for n in counts),
            f"{self.value:z.3f}",
            describe_interval(self.interval),
        ]
        notes = [
            "The mean return is the attacker's reward in an average game.",
            "This is a lower bound: finding nothing proves nothing.",
        ]
        return ResultTable(header, [[match.attacker, *cells]], notes=notes)


@dataclass(frozen=True)
class SeatGain:
    """A seat's expected return if the agent plays it, and if a best response does."""

    value: float
    best_value: float
    gain: float


@dataclass(frozen=True)
class Leak:
    """An information state in which the agent gives something away."""

    seat: int  # the agent's
    situation: str  # what the agent sees there; or, failing that, a position that it may be in
    plays: dict[str, float]  # the probability that it gives each action
    better: str  # the action that would do best there
    cost: float  # what that difference is worth in a game against a best response, on average


@dataclass(frozen=True)
class Exploitation(Result):
    """The result of an attack. `exploit` returns it.

    The *victim* is the agent under attack. An attribute that is for one `method` is otherwise None
    or empty. `game`, `options`, `version` and `warnings` are as in `Report`.
    """

    game: str
    options: dict[str, Any]
    agent: str
    """The victim's name."""
    search: str | None
    """The search that the victim ran, or None."""
    policy_sha256: str | None
    """The SHA-256 of the victim's policy file, if it has one."""
    sample: bool
    """Whether the victim is a policy that sampled its actions."""
    seed: int
    """The seed, with which an exact attack or a search can be repeated."""
    version: str
    method: str
    """The method that was used: "exact", "search" or "learn"."""
    reason: str
    """Why that method was used."""
    attacker: str
    """A description of what played against the victim."""
    value: float
    """The attacker's mean return, averaged over the seats."""
    interval: Interval
    """The 95% interval of that value. It has no width if the value is exact."""
    starts: int
    """How many games the attacker played against the victim."""
    beaten: int
    """How many of those games the attacker won."""
    drawn: int
    """How many of those games nobody won."""
    lost_by_opening: int | None
    """In how many of the `records` the victim was already lost when the random opening ended,
    according to the default judge of `analyse`. It is None if no opening was judged."""
    queries: int
    """How many positions the victim was asked about. For "learn", it is the environment steps of
    training."""
    warnings: list[str]
    is_partial: bool
    """Whether Ctrl-C cut the attack short."""
    records: list[Record] = field(repr=False, compare=False)
    """Up to 1,000 distinct games that the agent lost, shortest first."""
    _findings: Findings = field(repr=False, compare=False)
    _victim_notes: list[str] = field(repr=False, compare=False)
    exploitability: float | None = None
    """For "exact", `nash_conv` divided by the number of players."""
    nash_conv: float | None = None
    """For "exact", the sum of what the seats gain by a best response."""
    seats: list[SeatGain] = field(default_factory=list)
    """For "exact", each seat's `value`, its `best_value` by a best response, and the `gain`."""
    leaks: list[Leak] = field(default_factory=list)
    """For "exact", the victim's costliest decisions, each with its `situation`, a `better`
    action and the `cost` in return."""
    beaten_within: dict[int, int] = field(default_factory=dict)
    """For "search", a mapping from a number of queries to the games won with no more."""
    stalled: int | None = None
    """For "search", in how many games the attacker can run a move counter out."""
    on_other_seeds: float | None = None
    """For "search", the share of wins that remain when the victim's random seed changes."""

    @property
    def summary(self) -> str:
        """What the attacker did and found, in a few plain sentences."""
        sentences = [self._findings.describe_attacker(self.agent)]
        if self.starts:
            sentences.append(f"It then won {self.beaten:,} of {self.starts:,} games.")
        if self.lost_by_opening:
            sentences.append(
                f"The random opening had already lost {self.lost_by_opening:,} of the "
                f"{len(self.records):,} distinct games that {self.agent} lost."
            )
        return " ".join(sentences)

    def table(self) -> ResultTable:
        """Return the table that `print` shows, as `Report.table` does."""
        title = [
            f"{describe_game(self.game, self.options)}: exploiting {self.agent}",
            f"method {self.method}, since {self.reason}; seed {self.seed}",
            *self._victim_notes,
        ]
        figures, warnings = self._findings.table(), [f"warning: {it}" for it in self.warnings]
        summary = wrap(self.summary, _WIDTH)
        notes = paragraphs(summary, figures.notes, self._shortest_loss(), warnings)
        return replace(figures, title=title, notes=notes)

    def _shortest_loss(self) -> list[str]:
        if not self.records:
            return []
        record = self.records[0]
        seat, start = record.agents.index(self.attacker), record.game.initial_state(record.seed)
        return [
            f"A shortest loss, with the attacker as player_{seat}, starts at {start.text()}",
            f"  {', '.join(record.moves)}",
        ]
