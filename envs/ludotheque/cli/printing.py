"""Printing what a command found, and its warnings."""

import json
import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress

from ludotheque.support.text import Result, printable

_NUMBERS = re.compile(r"\[\n((?:[-+.,e\d\s]|Infinity|null)++)\]")  # no JSON string has a newline


def even_if_unread() -> AbstractContextManager[None]:
    """Wrap printing that a file follows, so that a reader such as `head` cannot cost the file."""
    return suppress(BrokenPipeError)


def warn(warnings: Iterable[str]) -> None:
    """Print the `warnings` on the error stream."""
    for warning in warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)


def print_json(content: object) -> None:
    """Print `content` as JSON, with each list of numbers on one line.

    JSON has no word for infinity, so that is written as 1e999, which readers round up to it.
    """

    def on_one_line(numbers: re.Match[str]) -> str:
        return f"[{' '.join(numbers[1].split()).replace('Infinity', '1e999')}]"

    print(_NUMBERS.sub(on_one_line, json.dumps(content, indent=2)))


def print_result(result: Result, as_json: bool) -> None:
    """Print a `result`. Its text includes its warnings; with JSON they go to the error stream."""
    if as_json:
        print_json(result.to_dict())
        warn(getattr(result, "warnings", ()))
    else:
        print(result)
