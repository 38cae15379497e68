"""A race as text: `key=value` fields, of which the empty ones are left out."""

import re
from collections import Counter
from collections.abc import Iterable

from ludotheque.games.mouse_race import layout
from ludotheque.games.mouse_race.fields import (
    DIE_FACES,
    FIRST_HOLDER,
    FIRST_MOUSE,
    FIRST_SQUARE,
    NOWHERE,
    Race,
    house_square,
    seat_after,
)
from ludotheque.games.mouse_race.layout import HOUSES, card_name, kind_of
from ludotheque.games.mouse_race.rules import ESCAPE_ROLL
from ludotheque.jit.bits import bits_of, indices_of
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import one_of, whole_number

_KEYS = "player roll choose mice houses cards up stop trap dogs misses next acted seen ruled_out"
_REQUIRED = ("player", "mice", "houses", "cards")


def _listed(items: Iterable[object]) -> str:
    return ",".join(map(str, items))


def _grouped(groups: list[list[int]]) -> str:
    return "/".join(map(_listed, groups)) if any(groups) else ""


def write_position(race: Race) -> str:
    players = range(race.players)
    seen = [indices_of(race.seen[player]) for player in players]
    ruled_out = [[race.house_squares[at] for at in indices_of(out)] for out in race.ruled_out]
    values = {
        "player": race.player,
        "roll": race.roll or "",
        "choose": "card" if race.choosing else "",
        "mice": _listed(race.mice[: race.players]),
        "houses": _listed(house_square(race, holder) for holder in range(HOUSES)),
        "cards": _listed(card_name(race.cards[at]) for at in indices_of(race.card_squares)),
        "up": _listed(indices_of(race.face_up)),
        "stop": "" if race.stop == NOWHERE else race.stop,
        "trap": "" if race.trap == NOWHERE else race.trap,
        "dogs": _listed(indices_of(race.dogs)),
        "misses": _listed(indices_of(race.misses)),
        "next": "" if race.next_player == seat_after(race, race.player, 1) else race.next_player,
        "acted": _grouped([indices_of(race.acted[mouse]) for mouse in players]),
        "seen": "" if seen == [[player] for player in players] else _grouped(seen),
        "ruled_out": _grouped(ruled_out),
    }
    return " ".join(f"{key}={value}" for key, value in values.items() if value != "")


def _split_fields(text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for field in re.sub(
        r" ?([=,/]) ?(?![a-z_]+ ?=)", r"\1", " ".join(text.lower().split())
    ).split():
        key, equals, value = field.partition("=")
        if not equals:
            raise InputError(f"{shorten(field)} is not of the form key=value")
        key = one_of("field", key, _KEYS.split())
        if key in values:
            raise InputError(f"the field {key} is given twice")
        values[key] = value
    for key in _REQUIRED:
        if key not in values:
            raise InputError(f"the field {key} is missing")
    return {key: value for key, value in values.items() if value or key in _REQUIRED}


def _numbers(key: str, text: str, valid: Iterable[int]) -> list[int]:
    choices = list(valid)
    return [one_of(f"entry of {key}", item, choices) for item in text.split(",") if text]


def _counted(key: str, items: list[int], count: int) -> list[int]:
    if len(items) != count:
        raise InputError(f"{key} has {len(items)} entries instead of {count}")
    return items


def _sets(key: str, values: dict[str, str], count: int, valid: list[int]) -> list[int]:
    groups = values.get(key, "/" * (count - 1)).split("/")
    return _counted(key, [bits_of(_numbers(key, group, valid)) for group in groups], count)


def _read_cards(race: Race, text: str, deck: list[int]) -> None:
    by_name = {card_name(card): card for card in deck}
    laid = [by_name[one_of("card", name, by_name)] for name in text.split(",")]
    for card, surplus in (Counter(_counted("cards", laid, len(deck))) - Counter(deck)).items():
        raise InputError(f"it has {surplus} more of {card_name(card)} than the deck")
    for square, card in zip(indices_of(race.card_squares), laid, strict=True):
        race.cards[square] = card


def _read_houses(race: Race, values: dict[str, str]) -> None:
    squares = list(race.house_squares[:HOUSES])
    dealt = _counted("houses", _numbers("houses", values["houses"], squares), HOUSES)
    if len(set(dealt)) != HOUSES:
        raise InputError("two house cards show the same house")
    race.houses[:] = [squares.index(square) for square in dealt]
    for player, seen in enumerate(_sets("seen", values, race.players, list(range(HOUSES)))):
        race.seen[player] = seen | 1 << player
    for holder, ruled_out in enumerate(_sets("ruled_out", values, HOUSES, squares)):
        if ruled_out >> dealt[holder] & 1:
            raise InputError(f"ruled_out excludes the house that card {holder} shows")
        race.ruled_out[holder] = bits_of(map(squares.index, indices_of(ruled_out)))
    if (
        sum(mouse == house for mouse, house in zip(race.mice[: race.players], dealt, strict=False))
        > 1
    ):
        raise InputError("two mice are on their own houses")


def _read_turn(race: Race, values: dict[str, str]) -> None:
    last_player = race.players - 1
    race.player = whole_number("player", values["player"], 0, last_player)
    race.next_player = whole_number(
        "next", values.get("next", seat_after(race, race.player, 1)), 0, last_player
    )
    race.roll = whole_number("roll", values["roll"], 1, DIE_FACES) if "roll" in values else 0
    race.choosing = "choose" in values and bool(one_of("choose", values["choose"], ["card"]))
    active = [race.rocket, *indices_of(race.card_squares)]
    race.acted[: race.players] = _sets("acted", values, race.players, active)

    square = race.mice[race.player]
    if race.choosing and race.roll:
        raise InputError("it has both roll and choose")
    if race.choosing and (not race.face_up >> square & 1 or square in (race.stop, race.trap)):
        raise InputError("the player who is to choose stands on no uncovered, face-up card")
    if any(race.acted) and not race.choosing:
        raise InputError("acted goes with choose")
    if 0 < race.roll < ESCAPE_ROLL and square == race.trap:
        raise InputError(f"a mouse in the trap does not move on a roll of {race.roll}")


def read_position(race: Race, text: str, deck: list[int]) -> None:
    values = _split_fields(text)
    players, card_squares = range(race.players), indices_of(race.card_squares)
    mice = _numbers("mice", values["mice"], range(race.track + 1))
    race.mice[: race.players] = _counted("mice", mice, race.players)
    _read_cards(race, values["cards"], deck)
    _read_houses(race, values)
    race.face_up = bits_of(_numbers("up", values.get("up", ""), card_squares))
    race.dogs = bits_of(_numbers("dogs", values.get("dogs", ""), players))
    race.misses = bits_of(_numbers("misses", values.get("misses", ""), players))
    for key in ("stop", "trap"):
        if key in values:
            square = one_of(f"square for the {key}", values[key], card_squares)
            if race.face_up >> square & 1 and kind_of(race.cards[square]) == layout.CAT:
                raise InputError(f"the {key} cannot lie on a face-up cat")
            setattr(race, key, square)
    _read_turn(race, values)


def action_text(race: Race, action: int) -> str:
    if action < FIRST_MOUSE:
        return ("forward", "back")[action]
    if action < FIRST_HOLDER:
        return f"mouse {seat_after(race, race.player, action - FIRST_MOUSE + 1)}"
    if action < FIRST_SQUARE:
        return f"house {seat_after(race, race.player, action - FIRST_HOLDER + 1)}"
    return f"square {action - FIRST_SQUARE}"
