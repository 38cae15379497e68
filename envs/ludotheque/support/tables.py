"""A table of results for a terminal, a page or a paper. Its texts stay plain text in each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from ludotheque.support.text import format_table, printable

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
