"""The race in words: what just happened, the board in a terminal, and captions for pictures."""

import re
from itertools import groupby

from ludotheque.core.game import Paint
from ludotheque.games.mouse_race import fields, layout
from ludotheque.games.mouse_race.fields import LOG_LENGTH, Race, house_square
from ludotheque.games.mouse_race.layout import HOUSES, card_name, kind_of, number_on
from ludotheque.games.mouse_race.rules import destination
from ludotheque.render.palette import PLAYERS

_CARD_WORDS = {
    layout.ADVANCE: "advance {}",
    layout.PUSH: "push {}",
    layout.PULL: "pull {}",
    layout.RUN: "mouse {}'s turn to run",
    layout.CAT: "a cat",
    layout.DOG: "a dog",
    layout.GREEDY: "greedy",
    layout.SWAP: "change house",
    layout.AGAIN: "play again",
    layout.PLACE_STOP: "place STOP",
    layout.PLACE_TRAP: "place trap",
}
_EVENT_WORDS = {
    fields.ROLLED: "rolled {}",
    fields.WENT: "went to {}",
    fields.HALTED: "halted at the STOP on {}",
    fields.TURNED_UP: "turned {}",
    fields.MET: "stopped on {}",
    fields.SENT_HOME: "back to the start",
    fields.SAVED_BY_DOG: "saved by the dog",
    fields.ROCKETED: "took the rocket to {}",
    fields.CAUGHT: "is caught in the trap",
    fields.WRONG_HOUSE: "does not live there",
    fields.HOME: "is home",
    fields.SWAPPED: "swapped for house card {}",
    fields.LAID_STOP: "put the STOP on {}",
    fields.LAID_TRAP: "put the trap on {}",
    fields.MISSED: "misses a turn",
    fields.STUCK: "threw {} and stays in the trap",
}
_PROMPTS = {
    layout.PUSH: "You stopped on a push card. Choose another mouse, which goes forward {}.",
    layout.PULL: "You stopped on a pull card. Choose another mouse, which goes back {}.",
    layout.SWAP: "You must change house. "
    "Choose the house card that you take in exchange for yours.",
    layout.PLACE_STOP: "Choose a square for the STOP, which halts every mouse that reaches it.",
    layout.PLACE_TRAP: "Choose a square for the trap, which catches a mouse that stops there.",
}
_SQUARES_IN_A_ROW = 8


def card_words(card: int) -> str:
    return _CARD_WORDS[kind_of(card)].format(number_on(card))


def _event_words(event: int, detail: int) -> str:
    is_card = event in (fields.TURNED_UP, fields.MET)
    return _EVENT_WORDS[event].format(card_words(detail) if is_card else detail)


def narrate(race: Race) -> str:
    events = [race.log[3 * at : 3 * at + 3] for at in range(min(race.logged, LOG_LENGTH))]
    clauses = [
        f"player_{mouse} " + ", ".join(_event_words(event, detail) for event, _, detail in group)
        for mouse, group in groupby(events, lambda event: event[1])
    ]
    return "; ".join([*clauses, "…"] if race.logged > LOG_LENGTH else clauses)


def ending(race: Race) -> str:
    """Turn the house cards over."""
    houses = (f"player_{mouse} {house_square(race, mouse)}" for mouse in range(race.players))
    return f"The houses were: {', '.join(houses)}."


def question(race: Race) -> str:
    """What the player to act is being asked."""
    if race.choosing:
        return f"player_{race.player} chooses for {card_words(race.cards[race.mice[race.player]])}"
    return f"player_{race.player} has rolled {race.roll}" if race.roll else ""


def _square_words(race: Race, square: int, viewer: int | None) -> str:
    covers = [name for name, at in (("STOP", race.stop), ("TRAP", race.trap)) if at == square]
    if covers:
        return "+".join(covers)
    if square in race.house_squares[:HOUSES]:
        return (
            "MY HOUSE" if viewer is not None and square == house_square(race, viewer) else "house"
        )
    if race.card_squares >> square & 1:
        return card_name(race.cards[square]) if race.face_up >> square & 1 else "?"
    return "rocket" if square == race.rocket else "start"


def board_text(race: Race, viewer: int | None, paint: Paint) -> str:
    lines = []
    for first in range(0, race.track + 1, _SQUARES_IN_A_ROW):
        labels = mice = ""
        for square in range(first, min(first + _SQUARES_IN_A_ROW, race.track + 1)):
            here = [mouse for mouse in range(race.players) if race.mice[mouse] == square]
            labels += f"|{_square_words(race, square, viewer):<9}"
            tokens = "".join(paint(str(mouse), mouse) for mouse in here)
            mice += f"|{square:<2} " + (f"<{tokens}>" if here else "  ") + " " * (4 - len(here))
        lines += [f"{labels}|", f"{mice}|", ""]
    for mouse in range(race.players):
        notes = [f"on {race.mice[mouse]}"]
        if race.dogs >> mouse & 1:
            notes.append("has a dog")
        if race.misses >> mouse & 1:
            notes.append("will miss a turn")
        lines.append(f"<{paint(str(mouse), mouse)}> player_{mouse}: {', '.join(notes)}")
    return "\n".join([*lines, question(race)]).rstrip()


def _card_in_play(race: Race) -> int:
    return int(race.cards[race.mice[race.player]])


def _house_card(race: Race, holder: int) -> str:
    if holder < race.players:
        return f"{PLAYERS[holder].name}'s house card"
    return f"undealt card {holder - race.players + 1}"


def prompt(race: Race) -> str:
    """What the player to act is asked. It does not tell whether that mouse may go back."""
    if race.choosing:
        card = _card_in_play(race)
        return _PROMPTS[kind_of(card)].format(number_on(card))
    return f"You rolled {race.roll}. A mouse may go back only once it has passed its house."


def describe(race: Race, move: str) -> str:
    """A legal `move`, with the throw or the card that it answers."""
    kind, _, number = move.partition(" ")
    if not number:
        distance = race.roll if move == "forward" else -race.roll
        return f"{move} {race.roll}, to {destination(race, race.mice[race.player], distance)}"
    card = _card_in_play(race)
    if kind == "mouse":
        verb = "push {} forward {}" if kind_of(card) == layout.PUSH else "pull {} back {}"
        return verb.format(PLAYERS[int(number)].name, number_on(card))
    if kind == "house":
        return f"take {_house_card(race, int(number))}"
    return f"{'STOP' if kind_of(card) == layout.PLACE_STOP else 'trap'} on {number}"


def story(race: Race) -> str:
    """What the last action set off."""
    told = re.sub(r"(?:player_|mouse )(\d)", lambda it: PLAYERS[int(it[1])].name, narrate(race))
    return re.sub(r"house card (\d)", lambda it: _house_card(race, int(it[1])), told)
