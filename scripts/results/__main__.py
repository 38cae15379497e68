"""Measures the tables of docs/results.md again, and rewrites them. It needs Linux, at rest."""

import argparse
import re
from pathlib import Path

from scripts.results import (
    DOCS,
    attacks,
    checking,
    intervals,
    learning,
    speed,
    strength,
    tablebases,
)

PAGE = DOCS / "results.md"
TABLES = {
    table.__name__: table
    for subject in (speed, learning, strength, attacks, intervals, tablebases, checking)
    for table in subject.TABLES
}


def rewrite(name: str, table: str) -> None:
    """Put a table between the page's two comments that bear its name."""
    pattern = rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)"
    text = re.sub(pattern, lambda _: f"{table}\n", PAGE.read_text("utf-8"), flags=re.S)
    PAGE.write_text(text, "utf-8")


def on_the_page() -> list[str]:
    """The names of the page's tables. The other measurements are only printed."""
    return re.findall(r"<!-- (\w+) -->", PAGE.read_text("utf-8"))


def main() -> None:
    printed = [
        f"  {name}: {table.__doc__}" for name, table in TABLES.items() if name not in on_the_page()
    ]
    parser = argparse.ArgumentParser(
        "python -m scripts.results",
        description=__doc__,
        epilog="\n".join(["These are only printed:", *printed]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", metavar="NAME", nargs="*", help=f"of {', '.join(TABLES)}")
    parser.add_argument(
        "--curves",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="draw the learning curves of a PPO run of dames, and then some AlphaZero runs",
    )
    given = parser.parse_args()
    if unknown := set(given.names) - set(TABLES):
        parser.error(f"unknown table {min(unknown)}; choose from: {', '.join(TABLES)}")
    if given.curves:
        strength.draw_curves(*given.curves)
    for name in given.names or ([] if given.curves else on_the_page()):
        table = TABLES[name]()
        print(table, end="\n\n", flush=True)
        rewrite(name, table)


if __name__ == "__main__":
    main()
