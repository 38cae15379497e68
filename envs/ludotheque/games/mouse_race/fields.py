"""What a race holds, and the log of what the last action set off."""

from typing import Annotated

from ludotheque.games.mouse_race.cards import COLOURS, KINDS, NUMBER_BITS
from ludotheque.games.mouse_race.layout import HOUSES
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
