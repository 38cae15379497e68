"""The state of a race, what each player knows of its hidden cards, and deals that fit that.

All that anyone learns about a house card is that it cannot show some houses. So knowledge is a
*chart*: four bits for each holder, one for each house that the holder's card may show.
"""

from itertools import permutations
from typing import Annotated

import numpy as np

from ludotheque.core.chance import draw
from ludotheque.games.mouse_race.layout import COLOURS, HOUSES, KINDS, NUMBER_BITS
from ludotheque.jit.bits import bits_of, count_bits, lowest_bit, nth_bit, without_lowest
from ludotheque.jit.compiler import rule
from ludotheque.jit.fields import ByteRow, Fields, IntRow

NOWHERE = -1
DIE_FACES = 6

# Actions. Mice and house cards are counted from the player who chooses.
FORWARD, BACK = 0, 1
FIRST_MOUSE = 2
FIRST_HOLDER = FIRST_MOUSE + COLOURS - 1
FIRST_SQUARE = FIRST_HOLDER + HOUSES - 1

(
    ROLLED,
    WENT,
    HALTED,
    TURNED_UP,
    MET,
    SENT_HOME,
    SAVED_BY_DOG,
    ROCKETED,
    CAUGHT,
    WRONG_HOUSE,
    HOME,
    SWAPPED,
    LAID_STOP,
    LAID_TRAP,
    MISSED,
    STUCK,
) = range(16)
LOG_LENGTH = 32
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


class Race(Fields):
    mice: Annotated[ByteRow, COLOURS]  # squares
    houses: Annotated[ByteRow, HOUSES]  # the house on each holder's card, 0 for the nearest
    # Both are public: the houses that a holder's card cannot show, and the cards that a player has
    # held. With the cards' faces, they give all that anyone knows about the houses.
    ruled_out: Annotated[ByteRow, HOUSES]
    seen: Annotated[ByteRow, COLOURS]
    acted: Annotated[IntRow, COLOURS]  # the squares that have acted on each mouse in this roll
    face_up: int
    stop: int
    trap: int
    dogs: int  # a bit for each mouse
    misses: int
    roll: int  # 0 unless a direction is awaited
    choosing: int  # a card's choice is awaited
    next_player: int
    turns: int

    track: int
    rocket: int
    card_squares: int
    turn_limit: int  # for all players together; 0 for none
    house_squares: Annotated[ByteRow, 8]
    squares_of_houses: Annotated[IntRow, 1 << HOUSES]  # for each set of houses

    cards: Annotated[ByteRow, 64]  # by square
    # The face-up cards again, as sets of squares, ready for the observation.
    shown_kinds: Annotated[IntRow, len(KINDS)]
    shown_colours: Annotated[IntRow, COLOURS]
    shown_digits: Annotated[IntRow, NUMBER_BITS]

    logged: int  # may pass LOG_LENGTH, when the rest is lost
    log: Annotated[ByteRow, 3 * LOG_LENGTH]


@rule
def note(race: Race, event: int, mouse: int, detail: int) -> None:
    if race.logged < LOG_LENGTH:
        at = 3 * race.logged
        race.log[at], race.log[at + 1], race.log[at + 2] = event, mouse, detail
    race.logged += 1


@rule
def seat_after(race: Race, player: int, seats: int) -> int:
    """The holder that many places on. The undealt house cards follow the players, and stay put."""
    if seats >= race.players:
        return seats
    return player + seats - race.players * (player + seats >= race.players)


@rule
def house_square(race: Race, holder: int) -> int:
    return race.house_squares[race.houses[holder]]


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
    """Sort the face-down cards, so that a shuffle of them depends on its seed alone."""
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
