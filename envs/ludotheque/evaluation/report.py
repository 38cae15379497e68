"""What an evaluation found, as data, as JSON and as a table."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ludotheque.core.record import Record
from ludotheque.evaluation.exact import BestResponse, Blunders
from ludotheque.evaluation.settings import Settings, describe_game
from ludotheque.support.tables import ResultTable


@dataclass(frozen=True)
class Tally:
    """An agent's results. Truncated games are counted among the draws."""

    wins: int
    draws: int
    losses: int
    truncated: int
    score: float | None  # (wins + draws / players) / games; None for a seat never taken


@dataclass(frozen=True)
class AgentResult(Tally):
    """Its tally over all games, with the score's 95% `interval`, and its tally in each seat."""

    score: float
    name: str
    interval: tuple[float, float]
    by_seat: list[Tally]
    blunders: Blunders | None = None
    best_response: BestResponse | None = None
    policy_sha256: str | None = None


@dataclass(frozen=True)
class Report:
    """The answer of `evaluate`. `records` are the games that `keep` asked for, losses first."""

    game: str  # its name
    options: dict[str, Any]  # those that are not the default
    seed: int  # which repeats the games
    opening_moves: int  # drawn at random
    games: int
    distinct_games: int  # that differ in some position
    truncated: int  # games that a length cap ended
    mean_moves: float  # whole moves in a game, the opening included
    measures: dict[str, float]  # the game's own, averaged
    agents: list[AgentResult]  # one for each seat
    warnings: list[str]  # why the figures may mislead
    version: str  # of the package
    settings: Settings  # all else that decides the result
    records: list[Record] = field(default_factory=list, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: everything but the records."""
        content = asdict(replace(self, records=[]))
        del content["records"]
        for agent, entry in zip(self.agents, content["agents"], strict=True):
            if agent.blunders:
                entry["blunders"]["rate"] = agent.blunders.rate
        return content

    def table(self) -> ResultTable:
        """What `print` shows, which can also be had as HTML, Markdown or LaTeX."""
        title = [
            f"{describe_game(self.game, self.options)}: {self.games:,} games, seed {self.seed}",
            f"{self.distinct_games:,} distinct, {self.truncated:,} truncated, "
            f"{self.mean_moves:.1f} moves on average, {self.settings.describe_openings()}",
        ]
        seats = range(len(self.agents) if len(self.agents) > 1 else 0)
        header = ["agent", "wins", "draws", "losses", "score", "95% interval"]
        rows = [
            [agent.name, agent.wins, agent.draws, agent.losses, f"{agent.score:.3f}"]
            + ["{:.3f} to {:.3f}".format(*agent.interval)]
            + ["{0.wins}-{0.draws}-{0.losses}".format(agent.by_seat[seat]) for seat in seats]
            for agent in self.agents
        ]
        paragraphs = [
            [f"{name.replace('_', ' ')}: {mean:.3f}" for name, mean in self.measures.items()],
            *map(_exact_lines, {agent.name: agent for agent in self.agents}.values()),
            [f"warning: {warning}" for warning in self.warnings],
        ]
        notes = [line for lines in paragraphs if lines for line in ("", *lines)][1:]
        return ResultTable(header + [f"as player_{seat}" for seat in seats], rows, 1, title, notes)

    def __str__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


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
