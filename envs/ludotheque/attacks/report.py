"""What an attack found, as data, as JSON and as text."""

from dataclasses import dataclass, field
from typing import Any

from ludotheque.attacks.best_response import Leak
from ludotheque.core.record import Record
from ludotheque.evaluation.report import describe_interval, plain_fields
from ludotheque.evaluation.settings import describe_game
from ludotheque.evaluation.statistics import Interval
from ludotheque.support.text import ResultTable

EXACT, SEARCH, LEARN = METHODS = ("exact", "search", "learn")


@dataclass(frozen=True)
class SeatGain:
    """A seat's expected return if the agent plays it, and if a best response does."""

    value: float
    best_value: float
    gain: float


@dataclass(frozen=True)
class Exploitation:
    """The result of an attack. `exploit` returns it.

    The *victim* is the agent under attack. A field that is for one `method` is otherwise None or
    empty. `game`, `options`, `version` and `warnings` are as in `Report`.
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
    """Whether the victim sampled its actions."""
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
    queries: int
    """How many positions the victim was asked about. For "learn", it is the environment steps of
    training."""
    warnings: list[str]
    exploitability: float | None = None
    """For "exact", `nash_conv` divided by the number of players."""
    nash_conv: float | None = None
    """For "exact", the sum of what the seats gain by a best response."""
    seats: list[SeatGain] = field(default_factory=list)
    """For "exact", what each seat gains."""
    leaks: list[Leak] = field(default_factory=list)
    """For "exact", the victim's costliest decisions, each with its `situation`, a `better` action
    and the `cost` in return."""
    beaten_within: dict[int, int] = field(default_factory=dict)
    """For "search", a mapping from a number of queries to how many games were won with no more."""
    stalled: int | None = None
    """For "search", in how many games the attacker can run a move counter out, so nobody wins."""
    on_other_seeds: float | None = None
    """For "search", the share of wins that remain when the victim's random seed changes."""
    is_partial: bool = False
    """Whether Ctrl-C cut the attack short."""
    records: list[Record] = field(default_factory=list, repr=False, compare=False)
    """Up to 1,000 distinct games that the agent lost, shortest first."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, which is everything but the records."""
        return plain_fields(self)

    def table(self) -> ResultTable:
        """Return the table that `print` shows, as `Report.table` does."""
        search = f", whose search is {self.search}" if self.search not in (None, self.agent) else ""
        title = [
            f"{describe_game(self.game, self.options)}: exploiting {self.agent}{search}",
            f"method {self.method}, since {self.reason}; seed {self.seed}",
        ]
        header: list[str]
        rows: list[list[object]]
        if self.method == EXACT:
            header = ["seat", "agent's return", "best response's", "gain"]
            rows = [
                [f"player_{seat}", *(f"{x:z.6f}" for x in (it.value, it.best_value, it.gain))]
                for seat, it in enumerate(self.seats)
            ]
            findings = self._exact_lines()
        else:
            header = ["attacker", "starts", "beaten", "drawn", "mean return", "95% interval"]
            counts = [f"{count:,}" for count in (self.starts, self.beaten, self.drawn)]
            rows = [
                [self.attacker, *counts, f"{self.value:z.3f}", describe_interval(self.interval)]
            ]
            findings = self._search_lines() if self.method == SEARCH else []
            findings.append("This is a lower bound: finding nothing proves nothing.")
        paragraphs = [findings, self._loss_lines(), [f"warning: {it}" for it in self.warnings]]
        notes = [line for lines in paragraphs if lines for line in ("", *lines)][1:]
        return ResultTable(header, rows, 1, title, notes)

    def _exact_lines(self) -> list[str]:
        lines = [f"NashConv {self.nash_conv:.6f}, exploitability {self.exploitability:.6f}"]
        if self.starts:
            lines.append(f"A best response beat it in {self.beaten:,} of {self.starts:,} games.")
        if self.leaks:
            lines += ["", "It gives most away here (cost, seat, what that seat sees):"]
        for leak in self.leaks:
            plays = ", ".join(f"{action} ({chance:.0%})" for action, chance in leak.plays.items())
            lines.append(f"  {leak.cost:.4f}  player_{leak.seat}  {leak.situation}")
            lines.append(f"          plays {plays}; {leak.better} is better")
        return lines

    def _search_lines(self) -> list[str]:
        within = self.beaten_within.items()
        shares = (f"{beaten / self.starts:.0%} within {most:,}" for most, beaten in within)
        lines = [
            f"Starts beaten, by the number of queries: {', '.join(shares)}.",
            f"A start took {self.queries / self.starts:,.0f} queries on average.",
        ]
        if self.on_other_seeds is not None and self.on_other_seeds < 1:
            lines.append(
                "The victim uses random numbers, and the attack knew them. On other seeds, "
                f"the same lines win {self.on_other_seeds:.0%} of the time."
            )
        elif self.on_other_seeds:
            lines.append("The same lines win on other seeds too.")
        if self.stalled:
            lines.append(f"Stalling runs the game's clock out from {self.stalled:,} of the starts.")
        return lines

    def _loss_lines(self) -> list[str]:
        if not self.records:
            return []
        record = self.records[0]
        seat, start = record.agents.index(self.attacker), record.game.initial_state(record.seed)
        return [
            f"A shortest loss, with the attacker as player_{seat}, starts at {start.text()}",
            f"  {', '.join(record.moves)}",
        ]

    def __str__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()
