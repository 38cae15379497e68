"""Names, tables and reports as text for terminals, spreadsheets, pages and papers."""

import csv
import io
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from html import escape
from typing import Any

from ludotheque.support.errors import import_extra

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


def paragraphs(*groups: Sequence[str]) -> list[str]:
    """The lines of these `groups`, with a blank line between those that have any."""
    return [line for lines in groups if lines for line in ("", *lines)][1:]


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


_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # or the line break before them takes them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def _latex(cell: object) -> str:
    return re.sub("-(?=-)", "-{}", printable(cell).translate(_LATEX))


def _markdown(cell: object) -> str:
    # An underscore between two letters marks nothing, and names are full of them.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(cell))


def _html(cell: object) -> str:
    # A notebook reads text between dollars as mathematics, but not across elements.
    return escape(printable(cell)).replace("$", "<span>$</span>")


@dataclass(frozen=True)
class ResultTable:
    """`rows` under a `header`, with lines of `title` above and of `notes` below.

    The first `left` columns are aligned to the left, and the others to the right.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: int = 1
    title: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __str__(self) -> str:
        title, notes = ("\n".join(map(printable, lines)) for lines in (self.title, self.notes))
        table = format_table(self.header, self.rows, self.left)
        return "\n\n".join(filter(None, [title, table, notes]))

    def to_html(self) -> str:
        """A fragment of a page, with no script and no style sheet."""

        def row(cells: Sequence[object], tag: str) -> str:
            sides = ["left"] * self.left + ["right"] * len(cells)
            inner = "".join(
                f'<{tag} style="text-align:{side}">{_html(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=False)
            )
            return f"<tr>{inner}</tr>"

        def paragraph(lines: Sequence[str]) -> str:
            return f"<p>{'<br>'.join(map(_html, lines))}</p>" if lines else ""

        body = "".join(row(cells, "td") for cells in self.rows)
        return (
            f'{paragraph(self.title)}<div style="overflow-x:auto"><table>'
            f"<thead>{row(self.header, 'th')}</thead><tbody>{body}</tbody>"
            f"</table></div>{paragraph(self.notes)}"
        )

    def to_markdown(self) -> str:
        """A pipe table, with the title and the notes as paragraphs."""
        rule = ["---"] * self.left + ["---:"] * (len(self.header) - self.left)
        header, *rows = ([*map(_markdown, cells)] for cells in (self.header, *self.rows))
        table = "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))
        return "\n\n".join([*map(_markdown, self.title), table, *map(_markdown, self.notes)])

    def to_latex(self) -> str:
        """A `tabular` with the rules of the booktabs package; the title and notes are comments."""
        columns = "l" * self.left + "r" * (len(self.header) - self.left)
        header, *rows = (
            " & ".join(map(_latex, cells)) + r" \\" for cells in (self.header, *self.rows)
        )
        comments = [f"% {_latex(line)}" for line in (*self.title, *self.notes)]
        body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*comments, rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}"])


class Result(ABC):
    """What a command found. A subclass is usually a dataclass, and need only define `table`."""

    @abstractmethod
    def table(self) -> ResultTable:
        """Return the table that `print` shows. It can be converted to HTML, Markdown or LaTeX."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, which is everything but the records."""
        return plain_fields(self)

    def to_pandas(self) -> Any:
        """Return the table's rows as a pandas `DataFrame`. This needs pandas to be installed."""
        return import_extra("pandas", "pandas").DataFrame(self._data_rows())

    def _data_rows(self) -> list[dict[str, Any]]:
        """The rows of `to_pandas`. Override this if the table's cells are rounded to text."""
        table = self.table()
        return [dict(zip(table.header, row, strict=True)) for row in table.rows]

    def __str__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def plain_fields(result: Any) -> dict[str, Any]:
    """The fields of a dataclass that count when it is compared, as dictionaries and lists."""
    return {it.name: _plain(getattr(result, it.name)) for it in fields(result) if it.compare}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return plain_fields(value) if is_dataclass(value) else value
