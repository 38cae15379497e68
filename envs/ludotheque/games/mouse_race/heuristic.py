"""Common sense at the Mouse Race: get near home, and hold the others back. It uses no secret."""

import math

from ludotheque.games.mouse_race import cards
from ludotheque.games.mouse_race.cards import kind_of, number_on
from ludotheque.games.mouse_race.fields import (
    DIE_FACES,
    FIRST_HOLDER,
    FIRST_MOUSE,
    FIRST_SQUARE,
    FORWARD,
    Race,
    house_square,
    seat_after,
)
from ludotheque.games.mouse_race.knowledge import ANY_HOUSE, possible_houses
from ludotheque.games.mouse_race.layout import HOUSES
from ludotheque.games.mouse_race.rules import destination
from ludotheque.jit.bits import count_bits
from ludotheque.jit.compiler import large_rule, rule

# Everything is priced in squares.
_WIN = 40.0
_LOST_TURN = 3.5


@large_rule
def _outlook(race: Race, mouse: int, square: int, houses: int) -> float:
    """The value of stopping on a square, for a mouse whose house is any of these."""
    if race.shown_kinds[cards.CAT] >> square & 1 and not race.dogs >> mouse & 1:
        square = 0
    is_greedy = race.shown_kinds[cards.GREEDY] >> square & 1 and square != race.stop
    total = 0.0
    for house in range(HOUSES):
        if houses >> house & 1:
            way = abs(race.house_squares[house] - square)
            # Any house within one roll is as likely to be reached as any other.
            total += _WIN if way == 0 else -max(way, DIE_FACES) - 0.1 * way
    return total / count_bits(houses) - _LOST_TURN * (square == race.trap or is_greedy)


@rule
def _gain(race: Race, mouse: int, distance: int, houses: int) -> float:
    square = race.mice[mouse]
    after = _outlook(race, mouse, destination(race, square, distance), houses)
    return after + _way_left(race, square, houses)


@rule
def _way_left(race: Race, square: int, houses: int) -> float:
    total = 0.0
    for house in range(HOUSES):
        total += (houses >> house & 1) * max(abs(race.house_squares[house] - square), DIE_FACES)
    return total / count_bits(houses)


@rule
def _hindrance(race: Race, square: int, is_trap: bool) -> float:
    """What the STOP or the trap on a square costs the others, leaders most, less my own loss."""
    total = 0.0
    for mouse in range(race.players):
        ahead = square - race.mice[mouse]
        if is_trap:
            loss = _LOST_TURN * (ahead == 0) + _LOST_TURN / DIE_FACES * (0 < ahead <= DIE_FACES)
        else:
            loss = max(DIE_FACES - ahead, 0) ** 2 / 10 + 1.0 if ahead > 0 else 0.0
        weight = 1.0 + 2.0 * race.mice[mouse] / race.track
        total += -loss * weight * (race.players - 1) if mouse == race.player else loss * weight
    return total


def prefer(race: Race, action: int) -> float:
    me = race.player
    if action < FIRST_MOUSE:
        return _gain(race, me, race.roll if action == FORWARD else -race.roll, 1 << race.houses[me])
    card = race.cards[race.mice[me]]
    if action >= FIRST_SQUARE:
        return _hindrance(race, action - FIRST_SQUARE, kind_of(card) == cards.PLACE_TRAP)
    seats = action + 1 - (FIRST_MOUSE if action < FIRST_HOLDER else FIRST_HOLDER)
    other = seat_after(race, me, seats)
    houses = possible_houses(race, me) >> (HOUSES * seats) & ANY_HOUSE
    if action < FIRST_HOLDER:
        distance = number_on(card) if kind_of(card) == cards.PUSH else -number_on(card)
        return -_gain(race, other, distance, houses) * (1.0 + race.mice[other] / race.track)
    score = -_way_left(race, race.mice[me], houses)
    if other < race.players:
        their_gain = _outlook(race, other, race.mice[other], 1 << race.houses[me])
        score -= (their_gain + _way_left(race, race.mice[other], houses)) / (race.players - 1)
    return score


def evaluate(race: Race, player: int) -> float:
    """It reads every house, so a search calls it only on a state that it has resampled."""
    lead = 0.0
    for mouse in range(race.players):
        way = abs(house_square(race, mouse) - race.mice[mouse])
        lead += -way if mouse == player else way / (race.players - 1)
    return 0.5 * math.tanh(lead / race.track)
