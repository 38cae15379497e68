"""The rules of the Mouse Race, and its heuristic, which uses no hidden information.

Every effect moves one mouse at most, so a chain is a loop: each square that acts hands back the
mouse that has now stopped somewhere, or NOBODY.
"""

import math

from ludotheque.core.chance import draw
from ludotheque.core.flow import clear_legal, truncate, win
from ludotheque.games.mouse_race import fields, layout
from ludotheque.games.mouse_race.fields import (
    ANY_HOUSE,
    BACK,
    DIE_FACES,
    FIRST_HOLDER,
    FIRST_MOUSE,
    FIRST_SQUARE,
    FORWARD,
    Race,
    house_square,
    note,
    possible_houses,
    seat_after,
)
from ludotheque.games.mouse_race.layout import HOUSES, kind_of, number_on
from ludotheque.jit.bits import count_bits, set_bit
from ludotheque.jit.compiler import large_rule, rule
from ludotheque.jit.fields import NOBODY, PLAYING

ESCAPE_ROLL = 4
_RUN_DISTANCE = 2
# The heuristic prices everything in squares.
_WIN = 40.0
_LOST_TURN = 3.5


@rule
def is_caught(race: Race, mouse: int) -> bool:
    """Return whether a mouse stands on the trap, which cannot be moved while it holds one."""
    return race.mice[mouse] == race.trap


@rule
def destination(race: Race, square: int, distance: int) -> int:
    """Where a run from a square ends; a negative distance goes back."""
    end = square + distance
    if square < race.stop <= end or end <= race.stop < square:
        return max(race.stop, 0)
    if end > race.track:
        end = 2 * race.track - end
        return race.stop if end <= race.stop < race.track else end
    return max(end, 0)


@rule
def _run(race: Race, mouse: int, distance: int) -> int:
    end = race.mice[mouse] = destination(race, race.mice[mouse], distance)
    note(race, fields.HALTED if end == race.stop else fields.WENT, mouse, end)
    return mouse


@rule
def _turn_up(race: Race, square: int) -> None:
    card, bit = race.cards[square], 1 << square
    race.face_up |= bit
    race.shown_kinds[kind_of(card)] |= bit
    if kind_of(card) == layout.RUN:
        race.shown_colours[number_on(card)] |= bit
    else:
        for digit in range(layout.NUMBER_BITS):
            race.shown_digits[digit] |= bit * (number_on(card) >> digit & 1)


@rule
def _allow_squares(race: Race, squares: int) -> None:
    race.legal[0] = squares << FIRST_SQUARE
    race.legal[1] = squares >> (64 - FIRST_SQUARE)


@rule
def _offer_choice(race: Race, mouse: int) -> None:
    """Make legal what the card under this mouse lets its owner choose, which may be nothing."""
    kind = kind_of(race.cards[race.mice[mouse]])
    free_squares = race.card_squares & ~race.shown_kinds[layout.CAT]
    if kind == layout.PUSH or kind == layout.PULL:
        for seats in range(1, race.players):
            if not is_caught(race, seat_after(race, mouse, seats)):
                set_bit(race.legal, FIRST_MOUSE + seats - 1)
    elif kind == layout.SWAP:
        for seats in range(1, HOUSES):
            set_bit(race.legal, FIRST_HOLDER + seats - 1)
    elif kind == layout.PLACE_STOP:
        _allow_squares(race, free_squares & ~(1 << max(race.trap, 0)))
    elif kind == layout.PLACE_TRAP:
        for other in range(race.players):
            if is_caught(race, other):
                return
        _allow_squares(race, free_squares)
    if race.legal[0] | race.legal[1]:
        race.player, race.choosing = mouse, 1


@rule
def _meet_cat(race: Race, mouse: int) -> None:
    if race.dogs >> mouse & 1:
        race.dogs ^= 1 << mouse
        note(race, fields.SAVED_BY_DOG, mouse, 0)
    else:
        race.mice[mouse] = 0
        note(race, fields.SENT_HOME, mouse, 0)


@rule
def _card_acts(race: Race, mouse: int, square: int) -> int:
    card = race.cards[square]
    kind, number = kind_of(card), number_on(card)
    note(race, fields.MET if race.face_up >> square & 1 else fields.TURNED_UP, mouse, card)
    _turn_up(race, square)
    if kind == layout.ADVANCE:
        return _run(race, mouse, number)
    if kind == layout.RUN:
        if number < race.players and not is_caught(race, number):
            return _run(race, number, _RUN_DISTANCE)
    elif kind == layout.CAT:
        _meet_cat(race, mouse)
    elif kind == layout.DOG:
        race.dogs |= 1 << mouse
    elif kind == layout.GREEDY:
        race.misses |= 1 << mouse
    elif kind == layout.AGAIN:
        race.next_player = mouse
    else:
        _offer_choice(race, mouse)
    return NOBODY


@rule
def _ride_rocket(race: Race, mouse: int) -> int:
    furthest = 0
    for other in range(race.players):
        furthest = max(furthest, race.mice[other])
    if furthest == race.mice[mouse]:
        return NOBODY
    race.mice[mouse] = furthest
    note(race, fields.ROCKETED, mouse, furthest)
    return mouse


@rule
def _try_house(race: Race, mouse: int) -> None:
    """A mouse on a house wins, or shows everyone that the house is not its own."""
    for house in range(HOUSES):
        if race.mice[mouse] == race.house_squares[house]:
            if race.houses[mouse] == house:
                fields.reveal(race, mouse)
                note(race, fields.HOME, mouse, 0)
                win(race, mouse)
            else:
                fields.rule_out(race, mouse, house)
                note(race, fields.WRONG_HOUSE, mouse, 0)


@rule
def _square_acts(race: Race, mouse: int) -> int:
    square = race.mice[mouse]
    if square == race.trap:
        note(race, fields.CAUGHT, mouse, 0)
    elif square != race.rocket and not race.card_squares >> square & 1:
        _try_house(race, mouse)
    elif square != race.stop and not race.acted[mouse] >> square & 1:
        race.acted[mouse] |= 1 << square
        if square == race.rocket:
            return _ride_rocket(race, mouse)
        return _card_acts(race, mouse, square)
    return NOBODY


@rule
def _allow_directions(race: Race) -> None:
    is_past_house = race.mice[race.player] > house_square(race, race.player)
    race.legal[0] = 1 << FORWARD | is_past_house << BACK


@rule
def _pass_the_die(race: Race) -> None:
    race.player = race.next_player
    race.next_player = seat_after(race, race.player, 1)


@rule
def _begin_turn(race: Race, turn_limit: int) -> None:
    """Go through missed turns and failed escapes, up to a player who has a direction to pick."""
    while not 0 < turn_limit <= race.turns:
        race.turns += 1
        player = race.player
        if race.misses >> player & 1:
            race.misses ^= 1 << player
            note(race, fields.MISSED, player, 0)
        else:
            roll = 1 + draw(race, DIE_FACES)
            if roll >= ESCAPE_ROLL or not is_caught(race, player):
                race.roll = roll
                _allow_directions(race)
                return
            note(race, fields.STUCK, player, roll)
        _pass_the_die(race)
    truncate(race)


@rule
def _take_direction(race: Race, action: int) -> int:
    mouse, roll = race.player, race.roll
    race.roll = 0
    note(race, fields.ROLLED, mouse, roll)
    if action == BACK:
        for house in range(HOUSES):
            if race.house_squares[house] >= race.mice[mouse]:
                fields.rule_out(race, mouse, house)
    return _run(race, mouse, roll if action == FORWARD else -roll)


@rule
def _take_choice(race: Race, action: int) -> int:
    chooser = race.player
    card = race.cards[race.mice[chooser]]
    race.choosing = 0
    if action < FIRST_HOLDER:
        distance = number_on(card) if kind_of(card) == layout.PUSH else -number_on(card)
        return _run(race, seat_after(race, chooser, action - FIRST_MOUSE + 1), distance)
    if action < FIRST_SQUARE:
        holder = seat_after(race, chooser, action - FIRST_HOLDER + 1)
        fields.swap_house_cards(race, chooser, holder)
        note(race, fields.SWAPPED, chooser, holder)
        if holder < race.players:
            _try_house(race, holder)
    elif kind_of(card) == layout.PLACE_STOP:
        race.stop = action - FIRST_SQUARE
        note(race, fields.LAID_STOP, chooser, race.stop)
    else:
        race.trap = action - FIRST_SQUARE
        note(race, fields.LAID_TRAP, chooser, race.trap)
        for mouse in range(race.players):
            if is_caught(race, mouse):
                note(race, fields.CAUGHT, mouse, 0)
    return NOBODY


def apply(race: Race, action: int) -> None:
    clear_legal(race)
    race.logged = 0
    mouse = _take_choice(race, action) if race.choosing else _take_direction(race, action)
    while mouse != NOBODY:
        mouse = _square_acts(race, mouse)
    if not race.choosing:
        for mouse in range(layout.COLOURS):
            race.acted[mouse] = 0
        _pass_the_die(race)
        if race.status == PLAYING:
            _begin_turn(race, race.turn_limit)


@large_rule
def deal(race: Race) -> None:
    fields.shuffle_face_down_cards(race)
    fields.deal_houses(race, fields.ALL_DEALS)


def begin(race: Race) -> None:
    for square in range(race.track + 1 if race.face_up else 0):
        if race.face_up >> square & 1:
            _turn_up(race, square)
    for mouse in range(race.players):
        _try_house(race, mouse)
    race.logged = 0
    if race.status != PLAYING:
        return
    if race.choosing:
        race.turns = 1
        _offer_choice(race, race.player)
    elif race.roll:
        race.turns = 1
        _allow_directions(race)
    else:
        _begin_turn(race, 0)  # the cap waits for the first action


def resample(race: Race, player: int) -> None:
    fields.sort_face_down_cards(race)
    fields.shuffle_face_down_cards(race)
    fields.deal_houses(race, fields.deals_among(fields.open_houses(race, player, 0)))
    if race.roll and race.status == PLAYING:
        _allow_directions(race)


@large_rule
def _outlook(race: Race, mouse: int, square: int, houses: int) -> float:
    """The value of stopping on a square, for a mouse whose house is any of these."""
    if race.shown_kinds[layout.CAT] >> square & 1 and not race.dogs >> mouse & 1:
        square = 0
    is_greedy = race.shown_kinds[layout.GREEDY] >> square & 1 and square != race.stop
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
        return _hindrance(race, action - FIRST_SQUARE, kind_of(card) == layout.PLACE_TRAP)
    seats = action + 1 - (FIRST_MOUSE if action < FIRST_HOLDER else FIRST_HOLDER)
    other = seat_after(race, me, seats)
    houses = possible_houses(race, me) >> (HOUSES * seats) & ANY_HOUSE
    if action < FIRST_HOLDER:
        distance = number_on(card) if kind_of(card) == layout.PUSH else -number_on(card)
        return -_gain(race, other, distance, houses) * (1.0 + race.mice[other] / race.track)
    score = -_way_left(race, race.mice[me], houses)
    if other < race.players:
        their_gain = _outlook(race, other, race.mice[other], 1 << race.houses[me])
        score -= (their_gain + _way_left(race, race.mice[other], houses)) / (race.players - 1)
    return score


def evaluate(race: Race, player: int) -> float:
    """Value a position. This reads every house, so a search calls it only after resampling."""
    lead = 0.0
    for mouse in range(race.players):
        way = abs(house_square(race, mouse) - race.mice[mouse])
        lead += -way if mouse == player else way / (race.players - 1)
    return 0.5 * math.tanh(lead / race.track)
