"""What the checks found, as data and as a table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from ludotheque.support.text import format_table, printable

STATUSES = PASSED, SKIPPED, FAILED = "passed", "skipped", "failed"
_MOST_LINES_OF_CODE, _MOST_LINES_OF_DETAIL, _MOST_CHARACTERS = 60, 12, 400


@dataclass
class Result:
    """The verdict of one check. `detail` says why it failed or was skipped, or what it sampled."""

    check: str
    status: str
    detail: str = ""
    seed: int | None = None
    actions: list[Any] | None = None
    warnings: list[str] = field(default_factory=list)
    reproduction: str | None = None


@dataclass(frozen=True)
class Checked:
    """The results for one environment, or for a game's rules."""

    environment: str
    interface: str
    checks: list[Result]

    def count(self, status: str) -> int:
        """How many checks have this `status`."""
        return sum(result.status == status for result in self.checks)


@dataclass(frozen=True, repr=False)
class CheckReport:
    """What `check` found. It prints as the command's report, and is true if no check failed.

    Each of the `environments` has its name (`environment`), the API that was tested (`interface`),
    and `checks`, each with its name (`check`), `status` and `detail`.
    """

    environments: list[Checked]

    @property
    def ok(self) -> bool:
        """Whether no check failed. Warnings and skipped checks do not count as failures."""
        return not self._totals()[FAILED]

    def assert_ok(self) -> None:
        """Raise an AssertionError with the whole report, if a check failed."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.ok:
            raise AssertionError(f"{self._summary()}\n\n{self}")

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {**self._totals(), "environments": [asdict(each) for each in self.environments]}

    def _totals(self) -> dict[str, int]:
        return {kind: sum(each.count(kind) for each in self.environments) for kind in STATUSES}

    def _summary(self) -> str:
        return ", ".join(f"{count} {status}" for status, count in self._totals().items())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = list(_remarks(self.environments))
        lines = ["", *lines] if lines else []
        for checked in self.environments:
            for result in checked.checks:
                if result.status == FAILED:
                    lines += _failure_lines(checked, result)
        return "\n".join([_table(self.environments), *map(printable, lines), "", self._summary()])


def gist(warning: str) -> str:
    """A text that is equal for warnings that differ only in their numbers."""
    return re.sub(r"[\d\s.+-]+(e[+-]\d+)?", "", warning)


def _table(report: list[Checked]) -> str:
    if len(report) == 1:
        rows = [[result.check, result.status] for result in report[0].checks]
        return format_table([report[0].environment, report[0].interface], rows, left=2)
    counts = [[each.environment, each.interface, *map(each.count, STATUSES)] for each in report]
    return format_table(["environment", "interface", *STATUSES], counts, left=2)


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"


def _remarks(report: list[Checked]) -> Iterator[str]:
    """Skips, samples and warnings, each once however many checks and environments share it."""
    checks, places, texts = defaultdict(list), defaultdict(set), dict[tuple[str, str], str]()
    for checked in report:
        for result in checked.checks:
            remarks = [("warned", gist(warning), warning) for warning in result.warnings]
            if result.status != FAILED and result.detail:
                remarks.append((result.status, result.detail, result.detail))
            for verb, key, text in remarks:
                texts.setdefault((verb, key), _clipped(" ".join(text.split())))
                checks[verb, key].append(result.check)
                places[verb, key].add(f"{checked.environment}, {checked.interface}")
    for (verb, key), text in texts.items():
        where = places[verb, key]
        suffix = f" ({min(where) if len(where) == 1 else f'{len(where)} environments'})"
        names = ", ".join(dict.fromkeys(checks[verb, key]))
        yield f"{names} {verb}: {text}{suffix if len(report) > 1 else ''}"


def _failure_lines(checked: Checked, result: Result) -> Iterator[str]:
    yield ""
    yield f"FAILED {result.check} on {checked.environment} ({checked.interface})"
    yield from (
        f"  {_clipped(line)}" for line in result.detail.splitlines()[:_MOST_LINES_OF_DETAIL]
    )
    code = (result.reproduction or "").splitlines()
    if len(code) > _MOST_LINES_OF_CODE:
        yield f"  The Python that reproduces it has {len(code):,} lines, which --json gives."
    elif code:
        yield from ["  To reproduce it:", "", *code]
