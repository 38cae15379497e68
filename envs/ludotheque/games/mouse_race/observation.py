"""What a player of the race sees. It reads no face-down card and no unseen house card."""

from ludotheque.core.bits import COUNTER_BITS, write_bits, write_counter
from ludotheque.core.compiler import Bytes, rule
from ludotheque.games.mouse_race.cards import COLOURS, KINDS, NUMBER_BITS, RUN, kind_of
from ludotheque.games.mouse_race.fields import DIE_FACES, Race, house_square, seat_after
from ludotheque.games.mouse_race.knowledge import CHART_BITS, possible_houses
from ludotheque.games.mouse_race.layout import HOUSES

_KIND_COUNT = len(KINDS)
_QUESTION_BITS = DIE_FACES + _KIND_COUNT
_WAY_HOME_BITS, _FURTHEST_PAST = 32, 12


def observation_size(track: int, players: int) -> int:
    planes = 2 * players + 4 + (_KIND_COUNT - 1) + COLOURS + NUMBER_BITS
    flags = _QUESTION_BITS + 4 * COLOURS + _WAY_HOME_BITS + 3 * CHART_BITS + COUNTER_BITS
    return planes * (track + 1) + flags


@rule
def _marker(square: int) -> int:
    return (square >= 0) << max(square, 0)


@rule
def _from_my_seat(race: Race, player: int, holders: int) -> int:
    """A set of players or holders, counted from this player."""
    everyone = (1 << race.players) - 1
    seated = holders & everyone
    return (seated >> player | seated << (race.players - player)) & everyone | holders & ~everyone


def observe(race: Race, player: int, out: Bytes) -> None:
    width, at = race.track + 1, 0
    for seats in range(race.players):
        mouse = seat_after(race, player, seats)
        at = write_bits(out, at, _marker(race.mice[mouse]), width)
        at = write_bits(out, at, race.acted[mouse], width)
    at = write_bits(out, at, _marker(house_square(race, player)), width)
    at = write_bits(out, at, _marker(race.stop), width)
    at = write_bits(out, at, _marker(race.trap), width)
    at = write_bits(out, at, race.card_squares & ~race.face_up, width)
    for kind in range(_KIND_COUNT):
        if kind != RUN:
            at = write_bits(out, at, race.shown_kinds[kind], width)
    for seats in range(COLOURS):
        at = write_bits(out, at, race.shown_colours[seat_after(race, player, seats)], width)
    for digit in range(NUMBER_BITS):
        at = write_bits(out, at, race.shown_digits[digit], width)

    asking_card = race.choosing << kind_of(race.cards[race.mice[race.player]])
    at = write_bits(out, at, (1 << race.roll) >> 1 | asking_card << DIE_FACES, _QUESTION_BITS)
    flags = (
        _from_my_seat(race, player, 1 << race.player)
        | _from_my_seat(race, player, 1 << race.next_player) << COLOURS
        | _from_my_seat(race, player, race.dogs) << 2 * COLOURS
        | _from_my_seat(race, player, race.misses) << 3 * COLOURS
    )
    at = write_bits(out, at, flags, 4 * COLOURS)
    way_home = house_square(race, player) - race.mice[player] + _FURTHEST_PAST
    at = write_bits(out, at, 1 << min(max(way_home, 0), _WAY_HOME_BITS - 1), _WAY_HOME_BITS)

    ruled_out = seen = 0
    for seats in range(HOUSES):
        holder = seat_after(race, player, seats)
        ruled_out |= race.ruled_out[holder] << (HOUSES * seats)
        seen |= _from_my_seat(race, player, race.seen[holder]) << (HOUSES * seats)
    charts = possible_houses(race, player) | ruled_out << CHART_BITS | seen << 2 * CHART_BITS
    at = write_bits(out, at, charts, 3 * CHART_BITS)
    write_counter(out, at, race.turns)
