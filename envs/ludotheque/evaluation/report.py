"""What an evaluation found, as data, as JSON and as a table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ludotheque.evaluation.exact import BestResponse, Blunders
from ludotheque.support.text import format_table, printable


@dataclass(frozen=True)
class Tally:
    """Truncated games are counted among the draws."""

    wins: int
    draws: int
    losses: int
    truncated: int
    score: float | None  # (wins + draws / players) / games; None for a seat never taken


@dataclass(frozen=True)
class AgentResult(Tally):
    score: float
    name: str
    interval: tuple[float, float]
    by_seat: list[Tally]
    blunders: Blunders | None = None
    best_response: BestResponse | None = None


@dataclass(frozen=True)
class Report:
    game: str
    options: dict[str, Any]
    seed: int
    opening_moves: int
    games: int
    distinct_games: int
    truncated: int
    mean_moves: float
    measures: dict[str, float]  # the game's own, averaged
    agents: list[AgentResult]  # one for each seat
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        content = asdict(self)
        for agent, entry in zip(self.agents, content["agents"], strict=True):
            if agent.blunders:
                entry["blunders"]["rate"] = agent.blunders.rate
        return content

    def __str__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self.options.items())
        lines = [
            printable(f"{self.game}{options}: {self.games:,} games, seed {self.seed}"),
            f"{self.distinct_games:,} distinct, {self.truncated:,} truncated, "
            f"{self.mean_moves:.1f} moves on average, {self.opening_moves} random opening moves",
            "",
            _results_table(self.agents),
        ]
        if self.measures:
            lines.append("")
            lines += [
                f"{name.replace('_', ' ')}: {mean:.3f}" for name, mean in self.measures.items()
            ]
        for agent in {agent.name: agent for agent in self.agents}.values():
            lines += _exact_lines(agent)
        return "\n".join(lines)


def _results_table(agents: Sequence[AgentResult]) -> str:
    seats = range(len(agents) if len(agents) > 1 else 0)
    header = ["agent", "wins", "draws", "losses", "score", "95% interval"]
    rows = [
        [agent.name, agent.wins, agent.draws, agent.losses, f"{agent.score:.3f}"]
        + ["{:.3f} to {:.3f}".format(*agent.interval)]
        + ["{0.wins}-{0.draws}-{0.losses}".format(agent.by_seat[seat]) for seat in seats]
        for agent in agents
    ]
    return format_table(header + [f"as player_{seat}" for seat in seats], rows)


def _exact_lines(agent: AgentResult) -> list[str]:
    name, blunders, response = printable(agent.name), agent.blunders, agent.best_response
    if blunders is None:
        return []
    if blunders.rate is None:
        lines = ["", f"{name} never had to choose in a won position"]
    else:
        lines = [
            "",
            f"{name} blundered in {blunders.count:,} of {blunders.decisions:,} decisions "
            f"in won positions (rate {blunders.rate:.4f})",
        ]
    lines += [f"  {example['position']}  played {example['move']}" for example in blunders.examples]
    if response and response.line:
        lines.append(f"{name} as player_{response.seat} can be beaten from {response.start}:")
        lines.append(f"  {' '.join(response.line)}")
    elif response:
        searched = f"{response.positions:,} positions searched"
        lines.append(f"no line beats {name} as player_{response.seat} ({searched})")
    return lines
