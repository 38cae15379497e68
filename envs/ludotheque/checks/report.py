"""What the checks are asked to do, and what they found, as data and as text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ludotheque.support.text import Result, ResultTable, plain_fields

STATUSES = PASSED, SKIPPED, CUT, FAILED = "passed", "skipped", "cut", "failed"
_MOST_LINES_OF_CODE, _MOST_LINES_OF_DETAIL, _MOST_CHARACTERS = 60, 12, 400


@dataclass(frozen=True)
class Effort:
    """The first `seed`, the least number of `episodes`, their `max_steps`, and the time budget."""

    seed: int
    episodes: int
    max_steps: int
    seconds: float


@dataclass
class Verdict:
    """The outcome of one check. `detail` says why it did not pass, or what it sampled."""

    check: str
    status: str
    detail: str = ""
    seed: int | None = None
    actions: list[Any] | None = None
    warnings: list[str] = field(default_factory=list)
    reproduction: str | None = None


@dataclass(frozen=True)
class Hosting:
    """Whether an environment works as a hosted game, and why not. None means that time ran out."""

    can_train: bool | None
    can_search: bool | None
    detail: str


@dataclass
class Checked:
    """The verdicts on one environment, or on a game's rules."""

    environment: str
    interface: str
    checks: list[Verdict]
    hosting: Hosting | None = None

    def count(self, status: str) -> int:
        """How many checks have this `status`."""
        return sum(verdict.status == status for verdict in self.checks)

    def __str__(self) -> str:
        return f"{self.environment} ({self.interface})"


@dataclass(frozen=True, repr=False)
class CheckReport(Result):
    """What `check` found. It prints as the command's report, and is true if it is `ok`.

    Each of the `environments` has its name (`environment`), the API that was tested (`interface`),
    and `checks`, each with its name (`check`), `status` and `detail`. Its `hosting` says
    whether it works as a hosted game (`can_train`, `can_search` and `detail`).
    """

    environments: list[Checked]

    @property
    def ok(self) -> bool:
        """Whether no check failed or was cut for lack of time. Warnings and skips do not count."""
        totals = _totals(self.environments)
        return not (totals[FAILED] or totals[CUT])

    def assert_ok(self) -> None:
        """Raise an AssertionError with the whole report, unless it is `ok`."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.ok:
            raise AssertionError(f"{summary(*self.environments)}\n\n{self}")

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {**_totals(self.environments), **plain_fields(self)}

    def table(self) -> ResultTable:
        """Return the verdicts as a table, with the reasons and the reproductions as its notes."""
        report, notes = self.environments, list(_notes(self.environments))
        if len(report) == 1:
            rows = [[verdict.check, verdict.status] for verdict in report[0].checks]
            return ResultTable([report[0].environment, report[0].interface], rows, 2, notes=notes)
        counts = [[each.environment, each.interface, *map(each.count, STATUSES)] for each in report]
        return ResultTable(["environment", "interface", *STATUSES], counts, 2, notes=notes)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return str(self)


def _totals(report: Sequence[Checked]) -> dict[str, int]:
    return {status: sum(each.count(status) for each in report) for status in STATUSES}


def summary(*report: Checked) -> str:
    """How many checks have each status. Cut checks are mentioned only if there are any."""
    totals = _totals(report).items()
    return ", ".join(f"{count} {status}" for status, count in totals if count or status != CUT)


def gist(warning: str) -> str:
    """A text that is equal for an environment's warnings that differ only in their numbers."""
    return re.sub(r"[\d\s.+-]+(e[+-]\d+)?", "", warning)


def _notes(report: list[Checked]) -> Iterator[str]:
    hosting = [
        f"As a hosted game, {each.environment} {_clipped(each.hosting.detail)}"
        for each in report
        if each.hosting
    ]
    if remarks := [*_remarks(report), *hosting]:
        yield from [*remarks, ""]
    for checked in report:
        for verdict in checked.checks:
            if verdict.status == FAILED:
                yield from [*_failure_lines(checked, verdict), ""]
    yield summary(*report)


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"


def _remarks(report: list[Checked]) -> Iterator[str]:
    """The reasons and warnings, each once however many checks and environments share it."""
    checks, places, texts = defaultdict(list), defaultdict(set), dict[tuple[str, str], str]()
    for checked in report:
        for verdict in checked.checks:
            remarks = [("warned", gist(warning), warning) for warning in verdict.warnings]
            if verdict.status != FAILED and verdict.detail:
                remarks.append((verdict.status, verdict.detail, verdict.detail))
            for verb, key, text in remarks:
                texts.setdefault((verb, key), _clipped(" ".join(text.split())))
                checks[verb, key].append(verdict.check)
                places[verb, key].add(f"{checked.environment}, {checked.interface}")
    for (verb, key), text in texts.items():
        where = places[verb, key]
        suffix = f" ({min(where) if len(where) == 1 else f'{len(where)} environments'})"
        names = ", ".join(dict.fromkeys(checks[verb, key]))
        yield f"{names} {verb}: {text}{suffix if len(report) > 1 else ''}"


def _failure_lines(checked: Checked, verdict: Verdict) -> Iterator[str]:
    yield f"FAILED {verdict.check} on {checked}"
    yield from (
        f"  {_clipped(line)}" for line in verdict.detail.splitlines()[:_MOST_LINES_OF_DETAIL]
    )
    code = (verdict.reproduction or "").splitlines()
    if len(code) > _MOST_LINES_OF_CODE:
        yield f"  The Python that reproduces it has {len(code):,} lines, which --json gives."
    elif code:
        yield from ["  To reproduce it:", "", *code]
