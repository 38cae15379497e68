"""What a player of the race sees. It reads no face-down card and no unseen house card."""

from ludotheque.core.bits import COUNTER_BITS, write_bits, write_counter, write_plane
from ludotheque.core.compiler import Bytes, rule
from ludotheque.games.mouse_race.cards import COLOURS, KINDS, NUMBER_BITS, RUN, kind_of
from ludotheque.games.mouse_race.fields import DIE_FACES, Race, house_square, seat_after
from ludotheque.games.mouse_race.knowledge import CHART_BITS, open_houses
from ludotheque.games.mouse_race.layout import HOUSES

_KIND_COUNT = len(KINDS)
_QUESTION_BITS = DIE_FACES + _KIND_COUNT
_EACH_SET = 0x11111111
_WAY_HOME_BITS, _FURTHEST_PAST = 32, 12


def observation_size(track: int, players: int) -> int:
    planes = 2 * players + 4 + (_KIND_COUNT - 1) + COLOURS + NUMBER_BITS
    flags = _QUESTION_BITS + _WAY_HOME_BITS + 8 * COLOURS + 2 * CHART_BITS + COUNTER_BITS
    return planes * (track + 1) + flags


@rule
def _marker(square: int) -> int:
    return (square >= 0) << max(square, 0)


@rule
def _from_my_seat(race: Race, player: int, sets: int) -> int:
    """Eight sets of players or holders, four bits each, all counted from this player."""
    everyone, before_me = ((1 << race.players) - 1) * _EACH_SET, ((1 << player) - 1) * _EACH_SET
    from_me = (sets & everyone & ~before_me) >> player
    return from_me | (sets & before_me) << (race.players - player) | sets & ~everyone


def observe(race: Race, player: int, out: Bytes) -> None:
    width, at = race.track + 1, 0
    for seats in range(race.players):
        mouse = seat_after(race, player, seats)
        at = write_plane(out, at, _marker(race.mice[mouse]), width)
        at = write_plane(out, at, race.acted[mouse], width)
    at = write_plane(out, at, _marker(house_square(race, player)), width)
    at = write_plane(out, at, _marker(race.stop), width)
    at = write_plane(out, at, _marker(race.trap), width)
    at = write_plane(out, at, race.card_squares & ~race.face_up, width)
    for kind in range(_KIND_COUNT):
        if kind != RUN:
            at = write_plane(out, at, race.shown_kinds[kind], width)
    for seats in range(COLOURS):
        at = write_plane(out, at, race.shown_colours[seat_after(race, player, seats)], width)
    for digit in range(NUMBER_BITS):
        at = write_plane(out, at, race.shown_digits[digit], width)

    asking_card = race.choosing << kind_of(race.cards[race.mice[race.player]])
    at = write_bits(out, at, (1 << race.roll) >> 1 | asking_card << DIE_FACES, _QUESTION_BITS)
    way_home = house_square(race, player) - race.mice[player] + _FURTHEST_PAST
    at = write_bits(out, at, 1 << min(max(way_home, 0), _WAY_HOME_BITS - 1), _WAY_HOME_BITS)

    ruled_out = seen = 0
    for seats in range(HOUSES):
        holder = seat_after(race, player, seats)
        ruled_out |= race.ruled_out[holder] << (HOUSES * seats)
        seen |= race.seen[holder] << (HOUSES * seats)
    turn = 1 << race.player | 1 << (race.next_player + COLOURS)
    sets = turn | race.dogs << 2 * COLOURS | race.misses << 3 * COLOURS | seen << 4 * COLOURS
    at = write_bits(out, at, _from_my_seat(race, player, sets), 8 * COLOURS)
    charts = ruled_out | open_houses(race, player, player) << CHART_BITS
    at = write_bits(out, at, charts, 2 * CHART_BITS)
    write_counter(out, at, race.turns)
