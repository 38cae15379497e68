"""Flags that take KEY=VALUE pairs."""

import argparse
from collections.abc import Iterable

from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import CommandLineText


def add_pairs(parser: argparse.ArgumentParser, flag: str, meaning: str) -> None:
    """Give a `parser` a `flag` that takes KEY=VALUE pairs, with its `meaning` as help."""
    parser.add_argument(
        flag, action="extend", nargs="+", default=[], metavar="KEY=VALUE", help=meaning
    )


def key_values(flag: str, pairs: Iterable[str]) -> dict[str, str]:
    """The KEY=VALUE `pairs` that were given to a `flag`."""
    values: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} takes key=value, not {shorten(pair)}")
        if key in values:
            raise InputError(f"{flag} gives {shorten(key)} twice")
        values[key] = CommandLineText(value)
    return values
