"""Tables and names for terminals and spreadsheets."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence

_JOINERS = "\u00ad\u200c\u200d\u2060"  # invisible, like wide and no-break spaces, but part of names


def printable(text: object) -> str:
    """Text with its control characters escaped, so that a name cannot drive the terminal."""
    return "".join(char if _is_harmless(char) else repr(char)[1:-1] for char in str(text))


def _is_harmless(char: str) -> bool:
    return char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Aligned columns: the first `left` to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def format_csv(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can pass for a spreadsheet formula."""

    def plain(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        is_like_a_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{printable(cell)}" if is_like_a_formula else printable(cell)

    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(plain, row) for row in rows)
    return out.getvalue()
