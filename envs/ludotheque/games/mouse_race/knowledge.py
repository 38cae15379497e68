"""What players know about the hidden cards, and deals that fit it.

All that anyone learns about a house card is that it cannot show some houses. So knowledge is a
*chart*: four bits for each holder, one for each house that the holder's card may show.
"""

from itertools import permutations

import numpy as np

from ludotheque.core.chance import draw
from ludotheque.games.mouse_race.fields import Race, seat_after
from ludotheque.games.mouse_race.layout import HOUSES
from ludotheque.jit.bits import bits_of, count_bits, lowest_bit, nth_bit, without_lowest
from ludotheque.jit.compiler import rule

ANY_HOUSE = (1 << HOUSES) - 1
CHART_BITS = HOUSES * HOUSES
_DEALS = np.array(list(permutations(range(HOUSES))))
ALL_DEALS = (1 << len(_DEALS)) - 1
# [holder, set of houses]: the deals that give the holder one of those houses.
_DEALS_GIVING = np.array(
    [
        [bits_of(np.flatnonzero(houses >> dealt & 1).tolist()) for houses in range(ANY_HOUSE + 1)]
        for dealt in _DEALS.T
    ]
)


@rule
def rule_out(race: Race, holder: int, house: int) -> None:
    race.ruled_out[holder] |= 1 << house


@rule
def reveal(race: Race, holder: int) -> None:
    race.ruled_out[holder] = ANY_HOUSE ^ 1 << race.houses[holder]


@rule
def swap_house_cards(race: Race, chooser: int, holder: int) -> None:
    """What is known about a card goes with it, and each new holder looks at theirs."""
    houses, ruled_out = race.houses, race.ruled_out
    houses[chooser], houses[holder] = houses[holder], houses[chooser]
    ruled_out[chooser], ruled_out[holder] = ruled_out[holder], ruled_out[chooser]
    for player in range(race.players):
        seen = race.seen[player]
        if (seen >> chooser ^ seen >> holder) & 1:
            seen ^= 1 << chooser | 1 << holder
        race.seen[player] = seen | 1 << player


@rule
def open_houses(race: Race, player: int, first_holder: int) -> int:
    """A player's chart before any reasoning, with the players listed from `first_holder`."""
    chart = 0
    for place in range(HOUSES):
        holder = seat_after(race, first_holder, place)
        has_seen = race.seen[player] >> holder & 1
        face, back = 1 << race.houses[holder], ANY_HOUSE ^ race.ruled_out[holder]
        houses = face if has_seen else back
        chart |= houses << (HOUSES * place)
    return chart


@rule
def deals_among(chart: int) -> int:
    """The set of deals that fit a chart."""
    deals = ALL_DEALS
    for holder in range(HOUSES):
        deals &= _DEALS_GIVING[holder, chart >> (HOUSES * holder) & ANY_HOUSE]
    return deals


@rule
def possible_houses(race: Race, player: int) -> int:
    """The chart of all that a player can work out, with the holders listed from that player."""
    deals = deals_among(open_houses(race, player, player))
    chart = 0
    for entry in range(CHART_BITS):
        chart |= (deals & _DEALS_GIVING[entry // HOUSES, 1 << entry % HOUSES] != 0) << entry
    return chart


@rule
def deal_houses(race: Race, deals: int) -> None:
    deal = nth_bit(deals, draw(race, count_bits(deals)))
    for holder in range(HOUSES):
        race.houses[holder] = _DEALS[deal, holder]


@rule
def _exchange(race: Race, square: int, other: int) -> None:
    race.cards[square], race.cards[other] = race.cards[other], race.cards[square]


@rule
def sort_face_down_cards(race: Race) -> None:
    """Forget their order, so that a shuffle depends on its seed alone."""
    unsorted = race.card_squares & ~race.face_up
    while unsorted:
        first = least = lowest_bit(unsorted)
        rest = unsorted = without_lowest(unsorted)
        while rest:
            least = lowest_bit(rest) if race.cards[lowest_bit(rest)] < race.cards[least] else least
            rest = without_lowest(rest)
        _exchange(race, first, least)


@rule
def shuffle_face_down_cards(race: Race) -> None:
    left = race.card_squares & ~race.face_up
    while left:
        _exchange(race, lowest_bit(left), nth_bit(left, draw(race, count_bits(left))))
        left = without_lowest(left)
