"""Puts a generated table into a page of the manual, between its two marker comments."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def with_interval(score: float, interval: Sequence[float], digits: int = 3) -> str:
    return f"{score:.{digits}f} ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})"


def replace_table(page: str, name: str, table: str) -> None:
    path = DOCS / page
    pattern = rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)"
    text, found = re.subn(pattern, lambda _: f"{table}\n", path.read_text("utf-8"), flags=re.S)
    if found != 1:
        raise SystemExit(f"{path} has no table called {name}")
    path.write_text(text, "utf-8")
    print(table)
