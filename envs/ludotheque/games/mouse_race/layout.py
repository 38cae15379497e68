"""The cards, the board and the deck, read from YAML and checked.

An action card is one byte: its kind, and its number or colour.
"""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ludotheque.jit.compiler import rule
from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.options import whole_number
from ludotheque.support.yaml_files import read_yaml

KINDS = ("advance", "push", "pull", "run", "cat", "dog", "greedy", "swap", "again", "stop", "trap")
ADVANCE, PUSH, PULL, RUN, CAT, DOG, GREEDY, SWAP, AGAIN, PLACE_STOP, PLACE_TRAP = range(len(KINDS))
COLOURS = 4
NUMBER_BITS = 3
# The lowest and highest number of the kinds that carry one.
NUMBER_RANGES = {ADVANCE: (1, 6), PUSH: (1, 6), PULL: (1, 6), RUN: (0, COLOURS - 1)}
FORMAT = 1
HOUSES = 4
LONGEST_TRACK = 62  # a set of squares is one 64-bit integer
_SHORTEST_TRACK = 8
_KEYS = ("format", "track", "rocket", "houses", "cards")

Layout = dict[str, Any]  # plain data, so that policies and records can carry it


@cache
def make_card(kind: int, number: int = 0) -> int:
    return kind << NUMBER_BITS | number


@rule
def kind_of(card: int) -> int:
    return card >> NUMBER_BITS


@rule
def number_on(card: int) -> int:
    return card & ((1 << NUMBER_BITS) - 1)


def card_name(card: int) -> str:
    kind = kind_of(card)
    return f"{KINDS[kind]}{number_on(card)}" if kind in NUMBER_RANGES else KINDS[kind]


def shipped_layout() -> Layout:
    return _checked(read_yaml(Path(__file__).with_name("layout.yaml")))


def check_layout_option(name: str, value: object) -> Layout | None:
    """A layout from a file or a mapping; None if it is the shipped one."""
    if isinstance(value, Mapping):
        source, content = name, value
    elif isinstance(value, str | os.PathLike):
        source, content = str(value), read_yaml(Path(value).expanduser())
    else:
        raise InputError(f"{name} must be the path of a YAML file, not {shorten(value)}")
    try:
        layout = _checked(content)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return None if layout == shipped_layout() else layout


def card_squares(layout: Layout) -> list[int]:
    special = {layout["rocket"], *layout["houses"]}
    return [square for square in range(1, layout["track"] + 1) if square not in special]


def deck(layout: Layout) -> list[int]:
    cards = []
    for kind, name in enumerate(KINDS):
        entry = layout["cards"][name]
        numbers = entry if kind in NUMBER_RANGES else [0] * entry
        cards += [make_card(kind, number) for number in numbers]
    return cards


def _numbers(name: str, value: object, low: int, high: int) -> list[int]:
    if not isinstance(value, list | tuple):
        raise InputError(f"{name} must be a list of numbers, not {shorten(value)}")
    return sorted(whole_number(f"each of {name}", each, low, high) for each in value)


def _checked_cards(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"cards must give each kind of card on a line, not {shorten(given)}")
    for name in given:
        if name not in KINDS:
            raise unknown("card", name, KINDS)
    return {
        name: _numbers(f"cards.{name}", given.get(name, []), *NUMBER_RANGES[kind])
        if kind in NUMBER_RANGES
        else whole_number(f"cards.{name}", given.get(name, 0), 0, LONGEST_TRACK)
        for kind, name in enumerate(KINDS)
    }


def _checked(given: Mapping[Any, Any]) -> Layout:
    if given.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise InputError(f"it has format {shorten(given['format'])}; this version reads {FORMAT}")
    for key in given:
        if key not in _KEYS:
            raise unknown("layout key", key, _KEYS)
    for key in _KEYS[1:]:
        if key not in given:
            raise InputError(f"the key {key!r} is missing")
    track = whole_number("track", given["track"], _SHORTEST_TRACK, LONGEST_TRACK)
    layout: Layout = {
        "format": FORMAT,
        "track": track,
        "rocket": whole_number("rocket", given["rocket"], 1, track),
        "houses": _numbers("houses", given["houses"], 1, track),
        "cards": _checked_cards(given["cards"]),
    }
    if len(layout["houses"]) != HOUSES or len({layout["rocket"], *layout["houses"]}) <= HOUSES:
        raise InputError(f"it needs {HOUSES} houses and the rocket, each on a square of its own")
    cards, squares = len(deck(layout)), len(card_squares(layout))
    if cards != squares:
        raise InputError(
            f"the deck has {cards} cards, but the board has {squares} squares for them"
        )
    return layout
