"""Which draughts a PDN game is, and how it names its squares: `GameType`, `Variant`, or a guess."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ludotheque.games.dames.squares import SQUARE, TOP_RIGHT, Dialect
from ludotheque.support.errors import InputError, shorten

TYPE_OF_RULES = {"american": "21", "czech": "29"}
_RULES_OF_TYPE = {number: rules for rules, number in TYPE_OF_RULES.items()}
_OTHER_TYPES = {
    "0": "chess",
    "1": "Chinese chess",
    "20": "international draughts, on a 10×10 board",
    "22": "Italian draughts",
    "23": "pool checkers",
    "24": "Spanish draughts",
    "25": "Russian draughts",
    "26": "Brazilian draughts",
    "27": "Canadian draughts, on a 12×12 board",
    "28": "Portuguese draughts",
    "30": "Turkish draughts",
    "31": "Thai draughts",
    "40": "Frisian draughts, on a 10×10 board",
    "41": "Spantsiretti draughts, on a 10×8 board",
    "50": "Othello",
}
_GAME_TYPE = re.compile(
    r"0*?(?P<number>[0-9]{1,3})(?:,(?P<colour>[WB])(?:,(?P<width>[0-9]{1,3}),(?P<height>[0-9]{1,3})"
    r"(?:,(?P<notation>[ANS])(?P<corner>[0-3])(?:,(?P<inverted>[01]))?)?)?)?"
)
_RULES_OF_WORD = {"american": "american", "english": "american", "czech": "czech"}
_EMPTY_WORDS = {"draughts", "checkers", "from", "position"}
_FIRST_SQUARES = 12  # those of the side that starts


class Variant(NamedTuple):
    """The preset that a game's tags name, if any, and its dialect."""

    rules: str | None
    dialect: Dialect
    was_turned: bool = False  # the first move overruled the tags as to which side is where


def _from_game_type(text: str, algebraic: bool) -> Variant:
    parts = _GAME_TYPE.fullmatch(re.sub(r"\s", "", text).upper())
    if not parts:
        raise InputError(f"GameType looks like 21 or 21,B,8,8,N1,0, not {shorten(text, 60)}")
    number = parts["number"]
    if number not in _RULES_OF_TYPE:
        raise InputError(
            f"GameType {number!r} is {_OTHER_TYPES.get(number, 'another game')}; "
            "Dames reads 8×8 games of GameType 21 (American) and 29 (Czech)"
        )
    if parts["width"] and (int(parts["width"]), int(parts["height"])) != (8, 8):
        raise InputError(
            f"its GameType gives a {parts['width']}×{parts['height']} board, and Dames has 8×8"
        )
    rules = _RULES_OF_TYPE[number]
    white_starts = parts["colour"] == "W" if parts["colour"] else rules == "czech"
    if not parts["notation"] or (parts["notation"] != "N") != algebraic:
        return Variant(rules, Dialect(white_starts, algebraic))
    corner, inverted = int(parts["corner"]), parts["inverted"] == "1"
    return Variant(rules, Dialect(white_starts, algebraic, corner, inverted))


def _rules_of_name(name: str) -> str | None:
    words = set(re.findall(r"\w+", name.lower()))
    named = {_RULES_OF_WORD.get(word) for word in words - _EMPTY_WORDS}
    if len(named) > 1 or None in named:
        raise InputError(
            f"its Variant is {shorten(name, 60)}; Dames reads American (English) and Czech draughts"
        )
    return named.pop() if named else "american" if words == {"checkers"} else None


def _starts_on_far_side(dialect: Dialect, move: str) -> bool:
    try:
        return dialect.read_square(re.findall(SQUARE, move)[0]) > 32 - _FIRST_SQUARES
    except (IndexError, InputError):
        return False


def variant_of(
    tags: Mapping[str, str], algebraic: bool, opening: str, knows_rules: bool
) -> Variant:
    """From a game's `tags` by lower-case name, and whether its squares are `algebraic`.

    `opening` is its first move, if that is made from the usual start.
    Where the caller `knows_rules`, the `Variant` tag, which is not standard, has no say.
    """
    if game_type := tags.get("gametype", "").strip(" ?"):
        rules, dialect, _ = _from_game_type(game_type, algebraic)
    else:
        rules = None if knows_rules else _rules_of_name(tags.get("variant", ""))
        dialect = Dialect(algebraic or rules == "czech", algebraic)
    # Programs disagree on which side of an American board has a1. The usual start settles it.
    if rules != "american" or not algebraic or not _starts_on_far_side(dialect, opening):
        return Variant(rules, dialect)
    if dialect.corner is None:
        return Variant(rules, Dialect(not dialect.white_starts, algebraic), True)
    return Variant(rules, replace(dialect, corner=TOP_RIGHT - dialect.corner), True)
