"""What a player of the race sees. It reads no face-down card and no unseen house card."""

from ludotheque.games.mouse_race.fields import (
    ANY_HOUSE,
    CHART_BITS,
    DIE_FACES,
    Race,
    house_square,
    open_houses,
    seat_after,
)
from ludotheque.games.mouse_race.layout import (
    CAT,
    COLOURS,
    HOUSES,
    KINDS,
    NUMBER_BITS,
    PLACE_STOP,
    PLACE_TRAP,
    RUN,
    kind_of,
    number_on,
)
from ludotheque.jit.bits import COUNTER_BITS, write_bits, write_counter, write_plane
from ludotheque.jit.compiler import Bytes, rule

_KIND_COUNT = len(KINDS)
_QUESTION_BITS = DIE_FACES + _KIND_COUNT
_NEARBY_BITS, _SQUARES_BEHIND = 16, 7
_WINDOW_BEHIND, _WINDOW_AHEAD = 9, 3
_SET_BITS, _EACH_SET = 8 * COLOURS, 0x11111111


def observation_size(track: int, players: int) -> int:
    planes = 2 * players + 3 + (_KIND_COUNT - 1) + COLOURS + NUMBER_BITS
    flags = _QUESTION_BITS + _SET_BITS + 2 * CHART_BITS + COUNTER_BITS
    return planes * (track + 1) + 2 * _NEARBY_BITS * players + flags


def plane_starts(track: int, players: int) -> list[int]:
    """The first entry of each part of the observation that has an entry for each square."""
    width = track + 1
    each_mouse = 2 * width + 2 * _NEARBY_BITS
    flags = _QUESTION_BITS + _SET_BITS + 2 * CHART_BITS + COUNTER_BITS
    mice = [seat * each_mouse + plane * width for seat in range(players) for plane in range(2)]
    return [*mice, *range(players * each_mouse, observation_size(track, players) - flags, width)]


def square_windows(track: int, players: int) -> list[list[int]]:
    """For each square: the mice that may reach it, what lies on it, the question and the houses."""
    width, size = track + 1, observation_size(track, players)
    each_mouse = 2 * width + 2 * _NEARBY_BITS
    board = players * each_mouse
    question = size - _QUESTION_BITS - _SET_BITS - 2 * CHART_BITS - COUNTER_BITS
    chart = size - CHART_BITS - COUNTER_BITS
    anywhere = [question + DIE_FACES + kind for kind in (PLACE_STOP, PLACE_TRAP)]
    anywhere += range(chart, chart + HOUSES * players)
    return [
        [
            seat * each_mouse + square - behind if 0 <= square - behind < width else size
            for seat in range(players)
            for behind in range(-_WINDOW_AHEAD, _WINDOW_BEHIND + 1)
        ]
        + [*range(board + square, question, width), *anywhere]
        for square in range(width)
    ]


@rule
def _marker(square: int) -> int:
    return (square >= 0) << max(square, 0)


@rule
def _nearby(squares: int, square: int) -> int:
    """Those of the squares that lie around this one, counted from a little behind it."""
    behind = square - _SQUARES_BEHIND
    return squares >> max(behind, 0) << max(-behind, 0) & (1 << _NEARBY_BITS) - 1


@rule
def _from_my_seat(race: Race, player: int, sets: int) -> int:
    """Eight sets of players or holders, four bits each, all counted from this player."""
    everyone, before_me = ((1 << race.players) - 1) * _EACH_SET, ((1 << player) - 1) * _EACH_SET
    from_me = (sets & everyone & ~before_me) >> player
    return from_me | (sets & before_me) << (race.players - player) | sets & ~everyone


@rule
def _question(race: Race) -> int:
    """The roll that awaits a direction, or the number and kind of the card that awaits a choice."""
    card = race.cards[race.mice[race.player]]
    distance = race.roll + race.choosing * number_on(card)
    return (1 << distance) >> 1 | race.choosing << (DIE_FACES + kind_of(card))


@rule
def _write_mice(race: Race, player: int, chart: int, out: Bytes) -> int:
    """Write each mouse, and the houses and cats near it, which a network finds hard to derive."""
    width, at, cats = race.track + 1, 0, race.shown_kinds[CAT]
    for seats in range(race.players):
        mouse = seat_after(race, player, seats)
        square, acted = race.mice[mouse], race.acted[mouse]
        houses = race.squares_of_houses[chart >> (HOUSES * seats) & ANY_HOUSE]
        if seats:
            houses &= ~(1 << house_square(race, player))
        nearby = _nearby(houses, square) | _nearby(cats, square) << _NEARBY_BITS
        at = write_plane(out, at, 1 << square, width)
        at = write_plane(out, at, acted, width)
        at = write_bits(out, at, nearby, 2 * _NEARBY_BITS)
    return at


@rule
def _write_board(race: Race, player: int, out: Bytes, at: int) -> int:
    width = race.track + 1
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
    return at


def observe(race: Race, player: int, out: Bytes) -> None:
    ruled_out = seen = 0
    for seats in range(HOUSES):
        holder = seat_after(race, player, seats)
        ruled_out |= race.ruled_out[holder] << (HOUSES * seats)
        seen |= race.seen[holder] << (HOUSES * seats)
    turn = 1 << race.player | 1 << (race.next_player + COLOURS)
    sets = turn | race.dogs << 2 * COLOURS | race.misses << 3 * COLOURS | seen << 4 * COLOURS
    sets, question = _from_my_seat(race, player, sets), _question(race)
    chart = open_houses(race, player, player)

    at = _write_mice(race, player, chart, out)
    at = _write_board(race, player, out, at)
    at = write_plane(out, at, question, _QUESTION_BITS)
    at = write_bits(out, at, sets, _SET_BITS)
    at = write_bits(out, at, ruled_out | chart << CHART_BITS, 2 * CHART_BITS)
    write_counter(out, at, race.turns)
