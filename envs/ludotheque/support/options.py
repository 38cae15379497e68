"""Functions that declare a game's options, and that check values.

Every option also accepts its value as text, as it comes from the command line. Its `meaning` is the
description that `ludotheque list` shows.
"""

import math
import numbers
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ludotheque.support.errors import InputError, shorten, unknown

T = TypeVar("T")

MAX_CAP = 1_000_000
_FEW_NUMBERS = 10
_ONLY_PLAIN = ContextVar("only_plain_options", default=False)
_OTHER_SPELLINGS = {"center": "centre"}
_FLAG_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class CommandLineText(str):
    """An option's value as it was typed, which may stand for a number, a flag or a list."""


def plain_name(text: object) -> str:
    """A name without its case, spaces, hyphens and underscores, but for those between digits."""
    name = re.sub(r"(?<![\d\s_-])[\s_-]++|(?<![\s_-])[\s_-]++(?!\d)", "", str(text)).lower()
    return _OTHER_SPELLINGS.get(name, name)


def one_of(kind: str, name: object, valid: Iterable[T]) -> T:
    """Return the choice that `name` matches, whatever its case.

    Otherwise it raises InputError, with `kind` as the noun of the message.
    """
    choices = {plain_name(choice): choice for choice in valid}
    if plain_name(name) not in choices or str(name).lstrip().startswith("-"):
        raise unknown(kind, name, choices.values())
    return choices[plain_name(name)]


def as_integer(value: Any) -> int | None:
    """A Python, NumPy or 0-d array integer as an int; None for anything else."""
    if isinstance(value, bool | np.bool_):
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def whole_number(name: str, value: object, low: int, high: int | None) -> int:
    """Return a value or its text as an integer from `low` to `high`.

    Anything else raises InputError, whose message calls the value `name`.
    """
    typed = isinstance(value, str) and re.fullmatch(r"\s*[+-]?\d(_?\d){0,40}\s*", value)
    number = int(typed[0]) if typed else as_integer(value)
    if number is None or number < low or (high is not None and number > high):
        span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise InputError(f"{name} must be a whole number {span}, not {shorten(value)}")
    return number


@dataclass(frozen=True)
class Option:
    """An option: its `default`, what it `accepts` and its `meaning`, in words, and its `check`.

    A browser may set it only if it `is_plain`, which says that no value names a file or a module.
    It is then offered the `choices`, if there are any.
    """

    default: Any
    accepts: str
    meaning: str
    check: Callable[[str, Any], Any]  # (name, value) to the value in its standard form
    is_plain: bool = False
    choices: tuple[str, ...] = ()


def choice(default: object, valid: Iterable[object], meaning: str) -> Option:
    """Declare an option that takes one of the `valid` values."""
    choices = tuple(valid)
    texts = tuple(map(str, choices))

    def check(name: str, value: Any) -> Any:
        return one_of(name, value, choices)

    return Option(default, ", ".join(texts), meaning, check, True, texts)


def integer(default: int | None, low: int, high: int, meaning: str) -> Option:
    """Declare an option that takes a whole number from `low` to `high`."""
    texts = tuple(map(str, range(low, high + 1))) if high - low < _FEW_NUMBERS else ()

    def check(name: str, value: Any) -> int:
        return whole_number(name, value, low, high)

    return Option(default, f"{low:,} to {high:,}", meaning, check, True, texts)


def number(default: float | None, low: float, high: float, meaning: str) -> Option:
    """Declare an option that takes a number from `low` to `high`."""

    def check(name: str, value: Any) -> float:
        try:
            usable = isinstance(value, numbers.Real | str) and not isinstance(value, bool)
            result = float(value) if usable else math.nan
        except (ValueError, OverflowError):
            result = math.nan
        if not low <= result <= high:
            hint = "; write decimals with a point" if "," in str(value) else ""
            raise InputError(
                f"{name} must be a number from {low:g} to {high:g}, not {shorten(value)}{hint}"
            )
        return result

    return Option(default, f"{low:g} to {high:g}", meaning, check, True)


def flag(default: bool | None, meaning: str) -> Option:
    """Declare an option that is true or false."""

    def check(name: str, value: Any) -> bool:
        return _FLAG_WORDS[one_of(f"{name} setting", value, _FLAG_WORDS)]

    return Option(default, "true, false", meaning, check, True, ("true", "false"))


def optional(option: Option) -> Option:
    """Return an option that accepts None as well as what the given one accepts."""

    def check(name: str, value: Any) -> Any:
        absent = value is None or (isinstance(value, str) and plain_name(value) in ("none", "null"))
        return None if absent else option.check(name, value)

    choices = (*option.choices, "none") if option.choices else ()
    return replace(option, accepts=f"{option.accepts}, none", check=check, choices=choices)


def cap(default: int, meaning: str) -> Option:
    """Declare a limit on a game's length, for which None means no limit."""
    return optional(integer(default, 1, MAX_CAP, meaning))


def first_player() -> Option:
    """Declare the option that says who moves first."""
    return choice("player_0", ("player_0", "random"), "who moves first; colours stay")


@contextmanager
def only_plain_options() -> Iterator[None]:
    """Within the block, refuse the options that could name a file, whichever reader meets them."""
    token = _ONLY_PLAIN.set(True)
    try:
        yield
    finally:
        _ONLY_PLAIN.reset(token)


def refuse_if_only_plain(name: str) -> None:
    """Within `only_plain_options`, refuse the option of this `name`, which could name a file."""
    if _ONLY_PLAIN.get():
        raise InputError(f"the option {name} can be given only on the command line")


def resolve(owner: str, known: Mapping[str, Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """Every known option with its checked value or its default."""
    for name in given:
        if name not in known:
            raise unknown(f"{owner} option", name, known)
        if not (known[name].is_plain or name == "position"):
            refuse_if_only_plain(name)
    return {
        name: option.check(name, given[name]) if name in given else option.default
        for name, option in known.items()
    }
