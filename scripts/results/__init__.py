"""The measurements of docs/results.md. Each table has a function that returns its Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

DOCS = Path(__file__).parents[2] / "docs"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def with_interval(score: float, interval: Sequence[float], digits: int = 3) -> str:
    return f"{score:.{digits}f} ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})"


def title_of(name: str, options: Mapping[str, Any]) -> str:
    return " ".join([f"`{name}`", *(f"`{key}={value}`" for key, value in options.items())])


def unless(faults: Sequence[str], table: str) -> str:
    """The `table`, which is not written to the page if its figures show any `faults`."""
    if faults:
        raise SystemExit("\n".join([table, *faults]))
    return table
