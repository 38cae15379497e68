"""Measures the tables of docs/results.md again, and rewrites them. It needs Linux, at rest."""

import argparse
import re
from pathlib import Path

from scripts.results import DOCS, attacks, checking, intervals, speed, strength, tablebases

PAGE = DOCS / "results.md"
TABLES = {
    table.__name__: table
    for subject in (speed, strength, attacks, intervals, tablebases, checking)
    for table in subject.TABLES
}


def rewrite(name: str, table: str) -> None:
    """Put a table between the page's two comments that bear its name."""
    pattern = rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)"
    text = re.sub(pattern, lambda _: f"{table}\n", PAGE.read_text("utf-8"), flags=re.S)
    PAGE.write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.results", description=__doc__)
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
    for name in given.names or ([] if given.curves else TABLES):
        table = TABLES[name]()
        print(table, end="\n\n", flush=True)
        rewrite(name, table)


if __name__ == "__main__":
    main()
