"""What a run ends with, as text and as the content of `summary.json`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ludotheque.evaluation.report import Report, describe_interval, return_digits
from ludotheque.support.text import format_table, printable

# The names of the metrics that evaluations give. An opponent's label follows the first two.
EVALUATION = "eval/"
RETURN = "return/"
RATING = "rating/elo"
RETURN_LEAD = "rating/return"
EXPLOITABILITY = "exploitability"

_FACTS = (
    *("steps", "seconds", "cpu_seconds", "best_steps", "device", "precision"),
    *("has_payoffs", "keep", "stopped_early", "sample", "exploitability"),
)


@dataclass(frozen=True)
class Summary:
    """The kept policy's results, on other seeds than those that picked it."""

    folder: Path
    steps: int
    seconds: float
    best_steps: int
    reports: dict[str, Report]
    exact: dict[str, float]
    cpu_seconds: float | None = None
    device: str = "cpu"
    precision: str = "float32"
    has_payoffs: bool = False
    keep: str = "best"
    stopped_early: bool = False
    sample: bool = False
    exploitability: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        results = {label: _result_of(report) for label, report in self.reports.items()}
        facts = {name: getattr(self, name) for name in _FACTS}
        return {**facts, "results": results, "exact": self.exact}

    def __str__(self) -> str:
        rows = [self._row(label, report) for label, report in self.reports.items()]
        ending = ", until the callback stopped it" if self.stopped_early else ""
        lines = [
            f"Trained for {self.steps:,} steps in {self.seconds:.0f} s "
            f"({self.device}, {self.precision}){ending}. "
            f"The {self.keep.replace('_', ' ')} policy, from step {self.best_steps:,}, "
            f"is in {printable(self.folder)}.",
            "",
            format_table([name for name, _ in rows[0]], [[it for _, it in row] for row in rows]),
            *(line for each in self.reports.items() for line in _searches_in(*each)),
            *self._exploitability_lines(),
            *(f"{name}: {'yes' if value else 'no'}" for name, value in self.exact.items()),
            *(
                printable(f"warning, against {label}: {warning}")
                for label, report in self.reports.items()
                for warning in report.warnings
            ),
        ]
        return "\n".join(lines)

    def _exploitability_lines(self) -> list[str]:
        if self.exploitability is None:
            return []
        play = "samples its actions" if self.sample else "plays its likeliest action"
        return [f"exploitability: {self.exploitability:.4f}, when it {play}"]

    def _row(self, label: str, report: Report) -> list[tuple[str, object]]:
        """Each column's heading, with its cell."""
        result = report.agents[0]
        returns = _estimate("mean return", result.mean_return, result.return_interval)
        return [
            ("against", label),
            ("games", report.games),
            ("distinct", report.distinct_games),
            *(returns if self.has_payoffs else []),
            ("wins", result.wins),
            ("draws", result.draws),
            ("losses", result.losses),
            *_estimate("score", result.score, result.interval),
        ]


def _estimate(name: str, mean: float, interval: tuple[float, float]) -> list[tuple[str, str]]:
    digits = return_digits([interval])
    return [(name, f"{mean:z.{digits}f}"), ("95% interval", describe_interval(interval, digits))]


def _result_of(report: Report) -> dict[str, Any]:
    policy, *opponents = report.agents
    return {
        "games": report.games,
        "distinct_games": report.distinct_games,
        "score": policy.score,
        "interval": policy.interval,
        "mean_return": policy.mean_return,
        "return_interval": policy.return_interval,
        "search": policy.search,
        "opponent_search": opponents[0].search if opponents else None,
        "truncated": report.truncated,
        "warnings": report.warnings,
    }


def _searches_in(label: str, report: Report) -> list[str]:
    return [
        printable(f"against {label}: the {side} searched with {agent.search}")
        for side, agent in zip(("policy", "opponent"), report.agents, strict=False)
        if agent.search
    ]
