"""What the checks found, as JSON and as a table."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ludotheque.support.text import format_table, printable

STATUSES = PASSED, SKIPPED, FAILED = "passed", "skipped", "failed"
_MOST_ACTIONS_SHOWN = 500


@dataclass
class Result:
    check: str
    status: str
    detail: str = ""
    seed: int | None = None
    actions: list[Any] | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Checked:
    environment: str
    interface: str
    checks: list[Result]

    def count(self, status: str) -> int:
        return sum(result.status == status for result in self.checks)


def totals(report: Sequence[Checked]) -> dict[str, int]:
    return {status: sum(checked.count(status) for checked in report) for status in STATUSES}


def as_json(report: Sequence[Checked]) -> str:
    environments = [asdict(checked) for checked in report]
    return json.dumps({**totals(report), "environments": environments}, indent=2)


def _table(report: Sequence[Checked]) -> str:
    if len(report) == 1:
        rows = [[result.check, result.status] for result in report[0].checks]
        return format_table([report[0].environment, report[0].interface], rows, left=2)
    counts = [[each.environment, each.interface, *map(each.count, STATUSES)] for each in report]
    return format_table(["environment", "interface", *STATUSES], counts, left=2)


def _remarks(report: Sequence[Checked]) -> Iterator[str]:
    """Skips and warnings, each once however many environments share it."""
    places = defaultdict(list)
    for checked in report:
        for result in checked.checks:
            remarks = [f"{result.check} warned: {warning}" for warning in result.warnings]
            if result.status == SKIPPED:
                remarks.append(f"{result.check} skipped: {result.detail}")
            for remark in remarks:
                places[remark].append(checked.environment)
    for remark, names in places.items():
        where = names[0] if len(names) == 1 else f"{len(names)} environments"
        yield remark if len(report) == 1 else f"{remark} ({where})"


def _failure_lines(checked: Checked, result: Result) -> Iterator[str]:
    yield ""
    yield f"FAILED {result.check} on {checked.environment} ({checked.interface})"
    yield from (f"  {line}" for line in result.detail.splitlines())
    if result.actions is not None:
        shown = result.actions[:_MOST_ACTIONS_SHOWN]
        hidden = len(result.actions) - len(shown)
        rest = f" and {hidden:,} more, which --json gives" if hidden else ""
        yield f"  to reproduce: reset(seed={result.seed}), then step through {shown}{rest}"


def as_text(report: Sequence[Checked]) -> str:
    lines = list(_remarks(report))
    if lines:
        lines.insert(0, "")
    for checked in report:
        for result in checked.checks:
            if result.status == FAILED:
                lines += _failure_lines(checked, result)
    summary = ", ".join(f"{count} {status}" for status, count in totals(report).items())
    return "\n".join([_table(report), *map(printable, lines), "", summary])
