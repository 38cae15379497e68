"""All the games of a server, the keys that open them, and the file that keeps them."""

import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.core.record import Record
from ludotheque.play.session import HUMAN, Session
from ludotheque.play.web.lobby import Setup
from ludotheque.play.web.reviewing import LiveReview
from ludotheque.play.web.room import Room, Seats
from ludotheque.records import text_format
from ludotheque.support.errors import InputError

MOST_GAMES = 100
_KEY_BYTES = 12


@dataclass
class Ticket:
    """The `key` in a link, which lets its holder see a `room` and move as these `seats`."""

    key: str
    room: Room
    seats: Seats
    review: LiveReview | None = None


class Hall:
    """The games that a `setup` offers. After each change, `write` is given all their records."""

    def __init__(self, setup: Setup, write: Callable[[bytes], None] | None = None) -> None:
        self.setup, self._write = setup, write
        self.key = secrets.token_urlsafe(_KEY_BYTES)  # it opens the lobby
        self.tickets: dict[str, Ticket] = {}
        self._rooms: dict[int, Room] = {}
        self._records: dict[int, str] = {}  # they outlast their rooms
        self._numbers = count(1)
        self._lock = threading.RLock()

    def resume(self, records: Sequence[Record]) -> None:
        """Open the last of these `records`, leaving room for new games. All stay in the file."""
        opened = MOST_GAMES // 2
        for record in records[:-opened]:
            self._records[next(self._numbers)] = text_format.write(record)
        rooms = [
            self._add(each.game, self.setup.seating_of(each), each) for each in records[-opened:]
        ]
        self.keep(*rooms)  # all at once, or a kill could leave a shorter file than it found

    def start(self, game: Game[Any], seating: Sequence[str], record: Record | None = None) -> Room:
        """A new `game` with this `seating`, which may go on from a `record`."""
        room = self._add(game, seating, record)
        self.keep(room)
        return room

    def _add(self, game: Game[Any], seating: Sequence[str], record: Record | None) -> Room:
        if len(seating) != game.players:
            raise InputError(f"{game.name} has {game.players} seats here, not {len(seating)}")
        self._check_room()
        seed = record.seed if record else check_seed(self.setup.seed)
        agents = [
            self.setup.agent(choice, game, seed + seat) for seat, choice in enumerate(seating)
        ]
        session = Session(game, seed, agents, None)
        if record:
            session.resume(record)
        room = Room(next(self._numbers), session, seating, self.setup)
        people = tuple(session.people)
        # People may share one screen, unless they have secrets from each other.
        groups = [] if session.needs_privacy else [people]
        groups += [(seat,) for seat in people] if len(people) > 1 else []
        with self._lock:
            self._check_room()
            self._rooms[room.number] = room
            for seats in groups:
                key = secrets.token_urlsafe(_KEY_BYTES)
                self.tickets[key] = Ticket(key, room, seats)
        return room

    def _check_room(self) -> None:
        if len(self._rooms) >= MOST_GAMES:
            raise InputError(f"the server holds {MOST_GAMES} games; remove one in the lobby first")

    def play_on(self, room: Room, record: Record, seat: int) -> Ticket:
        """A game that goes on from a `record` of a `room`, with agents in all but one `seat`."""
        other = next((choice for choice in room.seating if choice != HUMAN), self.setup.level)
        seating = [other if choice == HUMAN else choice for choice in room.seating]
        seating[seat] = HUMAN
        named = replace(record, agents=(HUMAN,) * len(seating))
        return self.tickets_of(self.start(record.game, seating, named))[0]

    def remove(self, number: int) -> Room | None:
        """Close the game of this `number`, and its links."""
        with self._lock:
            room = self._rooms.pop(number, None)
            self.tickets = {key: it for key, it in self.tickets.items() if it.room is not room}
        return room

    def rooms(self) -> list[Room]:
        """The open games, the newest first."""
        with self._lock:
            return list(reversed(self._rooms.values()))

    def tickets_of(self, room: Room) -> list[Ticket]:
        """The links of a `room`."""
        with self._lock:
            return [ticket for ticket in self.tickets.values() if ticket.room is room]

    def keep(self, *rooms: Room) -> None:
        """Write the file again, with the latest moves of these `rooms`."""
        if self._write is None:
            return
        with self._lock:
            try:
                for room in rooms:
                    self._records[room.number] = text_format.write(room.snapshot()[1])
                self._write("".join(self._records.values()).encode())
                faults = []
            except (InputError, OSError) as error:
                faults = [f"the record could not be written: {error}"]
            for room in rooms:
                room.faults = faults
