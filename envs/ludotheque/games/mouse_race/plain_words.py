"""The race in words for people who see its picture, where each player goes by their colour."""

import re

from ludotheque.drawing.palette import PLAYERS
from ludotheque.games.mouse_race import cards, words
from ludotheque.games.mouse_race.cards import kind_of, number_on
from ludotheque.games.mouse_race.fields import Race
from ludotheque.games.mouse_race.rules import destination

_PROMPTS = {
    cards.PUSH: "You stopped on a push card. Choose another mouse, which goes forward {}.",
    cards.PULL: "You stopped on a pull card. Choose another mouse, which goes back {}.",
    cards.SWAP: "You must change house. Choose the house card that you take in exchange for yours.",
    cards.PLACE_STOP: "Choose a square for the STOP, which halts every mouse that reaches it.",
    cards.PLACE_TRAP: "Choose a square for the trap, which catches a mouse that stops there.",
}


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
        verb = "push {} forward {}" if kind_of(card) == cards.PUSH else "pull {} back {}"
        return verb.format(PLAYERS[int(number)].name, number_on(card))
    if kind == "house":
        return f"take {_house_card(race, int(number))}"
    return f"{'STOP' if kind_of(card) == cards.PLACE_STOP else 'trap'} on {number}"


def story(race: Race) -> str:
    """What the last action set off."""
    told = re.sub(
        r"(?:player_|mouse )(\d)", lambda it: PLAYERS[int(it[1])].name, words.narrate(race)
    )
    return re.sub(r"house card (\d)", lambda it: _house_card(race, int(it[1])), told)
