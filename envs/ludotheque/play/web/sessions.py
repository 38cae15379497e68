"""The games of a server: what its lobby offers, each game's room, and the hall that holds them.

A browser only ever picks among the names that the lobby offers. None of its text is taken for a
path or a module. These methods run in worker threads, and `seats` are those of the link that asks.
"""

import asyncio
import secrets
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any, NamedTuple

from ludotheque.agents.base import Agent
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.core.record import UNFINISHED, Record
from ludotheque.core.state import State
from ludotheque.games import GAMES
from ludotheque.play.session import (
    HUMAN,
    LEVELS,
    USUAL_LEVEL,
    Roster,
    Session,
    choice_of,
    file_stem,
    hint_for,
    result_line,
    search_at,
)
from ludotheque.records import text_format
from ludotheque.records.files import RecordFile
from ludotheque.render.frames import (
    HIDDEN_WORDS,
    board_scene,
    ending_of,
    move_numbers,
    result_words,
    rules_text,
    seats_of,
    story_of,
    with_sides,
)
from ludotheque.render.pages import painted
from ludotheque.render.palette import INK
from ludotheque.render.scene import Scene
from ludotheque.render.weights import move_shapes, percent, weight_shapes
from ludotheque.review.judge import AnalysisCache, Judge, can_analyse
from ludotheque.support.errors import InputError
from ludotheque.support.options import one_of, only_plain_options, resolve

MOST_GAMES = 100
REMOVED = "removed from the lobby"  # the tag of a game that stays in the file, but never reopens
_KEY_BYTES = 12
_WEIGHTS_SHOWN = 4

Seats = tuple[int, ...]


def _as_typed(value: object) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Lobby:
    """What a browser may choose. The command line may have given a `game` and its `seating`."""

    roster: Roster = field(default_factory=Roster)
    level: str = USUAL_LEVEL
    seed: int | None = None
    game: Game[Any] | None = None
    seating: Sequence[str] = ()

    def _kinds(self) -> dict[str, type[Game[Any]]]:
        return GAMES | ({self.game.name: type(self.game)} if self.game else {})

    def _given_options(self, name: str) -> dict[str, Any]:
        return self.game.changed_options() if self.game and self.game.name == name else {}

    def games(self) -> list[dict[str, Any]]:
        """List each game with the options that a browser may set. A `position` is never sent."""
        return [
            {
                "name": name,
                "options": [
                    {
                        "name": key,
                        "value": _as_typed(self._given_options(name).get(key, option.default)),
                        "choices": option.choices,
                        "meaning": option.meaning,
                    }
                    for key, option in kind.own_options.items()
                    if option.is_plain and not kind.is_hosted
                ],
                "isFixed": kind.is_hosted,
            }
            for name, kind in self._kinds().items()
        ]

    def make_game(self, name: str, options: Mapping[str, Any]) -> Game[Any]:
        """Make a game with the browser's options over those of the command line."""
        name = one_of("game", name, self._kinds())
        kind = self._kinds()[name]
        if kind.is_hosted and options:  # another library's options may name files
            raise InputError(f"the options of {name} can be given only on the command line")
        with only_plain_options():
            resolve(name, kind.known_options(), options)
        return kind(**(self._given_options(name) | dict(options)))

    def _named(self, game: Game[Any]) -> list[str]:
        return [each for each in self.roster.named if self.roster.name_in(each, game)]

    def choices(self, game: Game[Any]) -> list[str]:
        """List who may sit at a game: a person, a level, or a named agent that can play it."""
        levels = [] if game.solo else LEVELS if game.type.can_search else ["random"]
        return list(dict.fromkeys([HUMAN, *levels, *self._named(game)]))

    def stand_in(self, game: Game[Any]) -> str:
        """Return who takes a seat for which nobody has been named."""
        return self.level if game.type.can_search else "random"

    def usual_opponent(self, game: Game[Any]) -> str:
        """Return the last named agent that can play a game, or else the stand-in."""
        return [self.stand_in(game), *self._named(game)][-1]

    def usual_seating(self, game: Game[Any]) -> list[str]:
        """Return the seats as the command line filled them, or else a person against a level."""
        is_named = self.game is not None and self.game.name == game.name
        opponent = self.usual_opponent(game) if is_named else self.stand_in(game)
        first = list(self.seating) if is_named and self.seating else [HUMAN]
        offered = [each if each in self.choices(game) else opponent for each in first]
        seating = (offered + [opponent] * game.players)[: game.players]
        return seating if HUMAN in seating else [HUMAN, *seating[1:]]

    def analyst(self, choice: str, game: Game[Any]) -> Agent | None:
        """Make a second copy of a seat's agent, to ask without disturbing the one that plays.

        A level's copy makes no random moves. For a person, it is the first named agent that fits.
        """
        if self.roster.is_level(choice):
            return search_at(choice, game, 0)
        choice = [*self._named(game), HUMAN][0] if choice == HUMAN else choice
        agent = self.roster.make(choice, game, 0)
        return agent if agent and can_analyse(agent) else None


class Stamp(NamedTuple):
    """Names the position that a browser shows, by how many undos and moves came before it."""

    undos: int
    moves: int


def choices_in(state: State, board: Scene) -> dict[str, Any]:
    """List the legal moves for a page, each with its words and the spots of the board to click."""
    routes = {move: board.clicks(move) for move in state.legal_moves()}
    used = {name for route in routes.values() for name in route}
    return {
        "prompt": with_sides(board.prompt, board),
        "moves": [
            {"move": move, "words": board.describe(move), "route": list(route)}
            for move, route in routes.items()
        ],
        "confirmations": {move: ask for move, ask in board.confirmations.items() if move in routes},
        "spots": {
            name: [float(number) for number in (*centre, *sizes)]
            for name, (centre, *sizes) in board.spots.items()
            if name in used
        },
    }


def _viewer(seats: Seats) -> int | None:
    return seats[0] if len(seats) == 1 else None


class Room:
    """One game on the server, and what each of its seats may see and do."""

    number: int  # which the hall gives it

    def __init__(self, session: Session, lobby: Lobby) -> None:
        self.session, self.game, self._lobby = session, session.game, lobby
        recorded = zip(session.seating, session.record().agents, strict=True)
        names = [name if choice == HUMAN else choice for choice, name in recorded]
        self.seats = seats_of(self.game, list(map(choice_of, names)))
        self.origin = self.game  # for another game, which must not start from a fork's known deal
        self.rematch: Room | None = None
        self.faults: list[str] = []  # in keeping its record
        self.busy = asyncio.Lock()  # it is held for every search, since agents are not thread-safe
        self._lock = threading.RLock()  # it is held briefly, to read or change the moves
        self._undone: list[str] = []  # a sentence for each undo
        self._words: list[tuple[str, str]] = []  # each move, and what it set off
        self._analysts: dict[str, Agent | None] = {}

    def _stages(self, seats: Seats) -> Sequence[int]:
        """Return how many moves led to each position that these seats are shown.

        They are not shown one after a hidden move if its player moves again.
        """
        session = self.session

        def is_shown(moves: int) -> bool:
            after, mover = session.position(moves), session.history[moves - 1].player
            goes_on = after.current_player == mover and not after.is_over
            return not (goes_on and session.is_hidden(moves - 1, _viewer(seats)))

        return [0, *filter(is_shown, range(1, len(session.history) + 1))]

    def stamp(self, seats: Seats) -> Stamp:
        """Return the stamp of the latest position that these seats are shown."""
        with self._lock:
            return Stamp(len(self._undone), len(self._stages(seats)) - 1)

    def _state_at(self, seats: Seats, seen: Stamp) -> State:
        with self._lock:
            stages = self._stages(seats)
            if seen.undos != len(self._undone) or seen.moves >= len(stages):
                raise InputError("the game has changed in the meantime")
            return self.session.position(stages[seen.moves])

    def _list_moves(self, end: int, viewer: int | None) -> list[dict[str, Any]]:
        """List the moves as a seat may know them, in words that come from an onlooker's view."""
        session, history = self.session, self.session.history
        board = None
        for index in range(len(self._words), end):
            words = (board or board_scene(history[index].before)).describe(history[index].move)
            board = board_scene(after := session.position(index + 1))
            self._words.append((words, story_of(after, board)))
        told = [index for index in session.told(viewer) if index < end]
        numbers = move_numbers(self.game, (history[index].player for index in told))
        return [
            {
                "number": number,
                "player": history[index].player,
                "words": self._words[index][0] if session.seen(index, viewer) else HIDDEN_WORDS,
                "story": self._words[index][1],
            }
            for number, index in zip(numbers, told, strict=True)
        ]

    def _may_undo(self, seats: Seats) -> bool:
        session = self.session
        made = [played.player for played in session.history if played.player in session.people]
        is_allowed = not (self.game.type.has_chance_or_secrets or session.awaits_agent)
        return is_allowed and bool(made) and made[-1] in seats

    def reviewed_seats(self, seats: Seats) -> Seats:
        """Return the seats whose views a review for this link may show, or none if it must wait."""
        session = self.session
        if not self.game.type.has_secrets or (session.state.is_over and not seats):
            return tuple(range(self.game.players))
        sees_all = all(session.seen(index, _viewer(seats)) for index in range(len(session.history)))
        return seats if sees_all else ()

    def view(self, seats: Seats, seen: Stamp | None) -> dict[str, Any]:
        """Return the position after the one that was `seen`, so that moves show one at a time.

        A browser that has seen nothing, or whose position was taken back, gets the latest.
        """
        viewer = _viewer(seats)
        with self._lock:
            stamp = latest = self.stamp(seats)
            known = 0  # how many moves of its list the browser keeps
            if seen and seen.undos == latest.undos and seen.moves < latest.moves:
                stamp = Stamp(seen.undos, seen.moves + 1)
                known = 0 if self.game.type.has_secrets else seen.moves  # the end shows more
            moves = self._stages(seats)[stamp.moves]
            state, listed = self.session.position(moves), self._list_moves(moves, viewer)[known:]
            last = self.session.seen(moves - 1, viewer) if moves else None
            may_undo = stamp == latest and self._may_undo(seats)
            may_review = bool(moves and self.reviewed_seats(seats))
            undone = self._undone[seen.undos :] if seen else []
        board = board_scene(state, viewer, last)
        is_asked = stamp == latest and not state.is_over and state.current_player in seats
        return {
            "stamp": stamp,
            "board": painted(board.shapes),
            "size": [board.width, board.height],
            "player": None if state.is_over else state.current_player,
            "result": result_words(result_line(state), board) if state.is_over else None,
            "ending": with_sides(ending_of(state), board),
            "choices": choices_in(state, board) if is_asked else None,
            "known": known,
            "moves": listed,
            "undone": with_sides(" ".join(undone), board),
            "mayUndo": may_undo,
            "mayReview": may_review,
            "warnings": self.session.warnings + self.faults,
        }

    def summary(self) -> dict[str, Any]:
        """Return what the lobby lists, which anybody may know."""
        state = self.session.state
        result = result_words(result_line(state), board_scene(state)) if state.is_over else None
        return {
            "number": self.number,
            "rules": rules_text(self.game),
            "seats": self.seats,
            "moves": len(self.session.history),
            "result": result,
        }

    def _own_turn(self, seats: Seats, seen: Stamp) -> State:
        with self._lock:
            state = self._state_at(seats, seen)
            if seen != self.stamp(seats) or state.is_over or state.current_player not in seats:
                raise InputError("it is not your move")
            return state

    def play(self, seats: Seats, seen: Stamp, move: str) -> None:
        """Play a move, in the game's notation or the page's words, in the position `seen`."""
        with self._lock:
            state = self._own_turn(seats, seen)
            if move not in (legal := state.legal_moves()):
                describe = board_scene(state, _viewer(seats)).describe
                move = {describe(each).lower(): each for each in legal}.get(move.lower(), move)
            self.session.play(move)

    def play_agents(self, seats: Seats, seen: Stamp) -> None:
        """Let agents move until these seats have a position to show after the one `seen`.

        No person can change the game meanwhile.
        """
        while self.session.awaits_agent and self.stamp(seats) == seen:
            move = self.session.agent_move()
            with self._lock:
                self.session.play(move)

    def undo(self, seats: Seats) -> None:
        """Take back the last move of a person, who must be one of these `seats`."""
        with self._lock:
            if not self._may_undo(seats):
                raise InputError("there is no move that you can take back now")
            played = self.session.undo()
            words = board_scene(played.before).describe(played.move)
            self._undone.append(f"player_{played.player} took back {words}.")
            del self._words[len(self.session.history) :]

    def hint(self, seats: Seats, seen: Stamp) -> dict[str, Any]:
        """Return the best few moves, with the first drawn on the board."""
        state = self._own_turn(seats, seen)
        hint, board = hint_for(Judge(self.session.judge), state), board_scene(state, _viewer(seats))
        return {
            "marks": painted(move_shapes(board, hint.move, INK)),
            "judge": hint.judge,
            "values": [[board.describe(move), value] for move, value in hint.values],
            "mix": [percent(hint.mix.get(move, 0)) for move, _ in hint.values] if hint.mix else [],
        }

    def analyst(self, seat: int) -> Agent | None:
        """Return the agent that comments on a seat's moves: its own, or else its opponent."""
        choices = (self.session.seating[seat], *self.session.seating)
        choice = next((choice for choice in choices if choice != HUMAN), HUMAN)
        if choice not in self._analysts:
            self._analysts[choice] = self._lobby.analyst(choice, self.game)
        return self._analysts[choice]

    def thoughts(self, seats: Seats, seen: Stamp) -> dict[str, Any]:
        """Return an agent's weights and value for the player to act, from that player's view.

        With hidden information, they would give another seat's away, so only the mover gets them.
        """
        state = self._state_at(seats, seen)
        if state.is_over or (self.game.type.has_secrets and state.current_player not in seats):
            return {}
        analyses = AnalysisCache(self.analyst(state.current_player) or self.session.judge)
        weights = list(islice(analyses.move_weights(state).items(), _WEIGHTS_SHOWN))
        board = board_scene(state, _viewer(seats))
        marks = weight_shapes(board, [(board.passed(move), share) for move, share in weights])
        return {
            "marks": painted(marks),
            "agent": analyses.agent.name,
            "value": float(analyses.analyse(state).value),
            "weights": [[board.describe(move), percent(share)] for move, share in weights],
        }

    def save(self) -> dict[str, str]:
        """Return the record for the browser to keep, or write it here if it would tell too much."""
        with self._lock:
            if self.game.type.has_chance_or_secrets and not self.session.state.is_over:
                kept = "The record gives away what is hidden, so it stays on the server"
                return {"message": f"{kept}: {self.session.save()}."}
            text = text_format.write(self.session.record())
        return {"name": f"{file_stem(self.game)}-{self.number}.txt", "text": text}

    def record(self) -> Record:
        """Return the game so far."""
        with self._lock:
            return self.session.record()


class Ticket(NamedTuple):
    """The `key` in a link, which lets its holder see a `room` and move as these `seats`."""

    key: str
    room: Room
    seats: Seats


class Hall:
    """All the games of a server, the keys that open them, and the `file` that keeps them."""

    def __init__(self, lobby: Lobby, file: RecordFile | None = None) -> None:
        self.lobby, self._file = lobby, file
        self.key = secrets.token_urlsafe(_KEY_BYTES)  # it opens the lobby
        self.tickets: dict[str, Ticket] = {}
        self._rooms: dict[int, Room] = {}
        self._numbers = count(1)  # a game's number is its place in the file
        self._lock = threading.RLock()

    def resume(self, records: Sequence[Record]) -> None:
        """Reopen the unfinished games, and the latest others until the hall is half full."""
        numbered, self._numbers = dict(enumerate(records, 1)), count(len(records) + 1)
        kept = [number for number, record in numbered.items() if REMOVED not in record.tags]
        unfinished = [number for number in kept if numbered[number].result == UNFINISHED]
        wanted = list(dict.fromkeys([*reversed(unfinished), *reversed(kept)]))
        for number in sorted(wanted[: min(max(len(unfinished), MOST_GAMES // 2), MOST_GAMES)]):
            self._add(self._resumed(numbered[number]), number)
        if self._file and records:
            self._file.update(numbered)

    def _resumed(self, record: Record) -> Session:
        roster = self.lobby.roster
        seating = roster.seating_of(record, self.lobby.stand_in(record.game))
        return Session(record.game, record, seating, roster)

    def open(self, record: Record) -> Room:
        """Go on with the game of an uploaded record."""
        tags = {name: value for name, value in record.tags.items() if name != REMOVED}
        return self._add(self._resumed(replace(record, tags=tags)))

    def start(self, game: Game[Any], seating: Sequence[str], start: Record | None = None) -> Room:
        """Start a game, or go on from the moves of `start` with other players."""
        seed = check_seed(self.lobby.seed)
        return self._add(Session(game, start or seed, seating, self.lobby.roster))

    def _add(self, session: Session, number: int | None = None) -> Room:
        people = tuple(session.people)
        # People may share one screen, unless they have something to hide from each other.
        groups = [] if session.needs_privacy else [people]
        groups += [(seat,) for seat in people] if len(people) > 1 else []
        room = Room(session, self.lobby)
        with self._lock:
            if len(self._rooms) >= MOST_GAMES:
                raise InputError(f"the server holds {MOST_GAMES} games; remove one in the lobby")
            room.number = number or next(self._numbers)
            self._rooms[room.number] = room
            for seats in groups:
                key = secrets.token_urlsafe(_KEY_BYTES)
                self.tickets[key] = Ticket(key, room, seats)
            if number is None:
                self.keep(room)
        return room

    def play_on(self, room: Room, record: Record, seat: int) -> Ticket:
        """Start a game from a review of a room, with agents in all seats but one."""
        agents = (choice for choice in room.session.seating if choice != HUMAN)
        other = next(agents, self.lobby.stand_in(room.game))
        seating = [other if choice == HUMAN else choice for choice in room.session.seating]
        seating[seat] = HUMAN
        fork = self.start(record.game, seating, replace(record, agents=()))
        fork.origin = room.origin
        return self.tickets_of(fork)[0]

    def play_again(self, ticket: Ticket) -> Ticket:
        """Return the same seats in a finished game's rematch, which the first to ask starts."""
        room = ticket.room
        if not room.session.state.is_over:
            raise InputError("the game is not over")
        with self._lock:
            if room.rematch is None or not self.tickets_of(room.rematch):
                room.rematch = self.start(room.origin, room.session.seating)
            return next(it for it in self.tickets_of(room.rematch) if it.seats == ticket.seats)

    def remove(self, number: int) -> None:
        """Close a game and its links. Its record stays in the file, with a tag that says so."""
        with self._lock:
            if room := self._rooms.pop(number, None):
                self.tickets = {key: it for key, it in self.tickets.items() if it.room is not room}
                room.session.tags[REMOVED] = "yes"
                self.keep(room)

    def rooms(self) -> list[Room]:
        """Return the open games, the newest first."""
        with self._lock:
            return list(reversed(self._rooms.values()))

    def tickets_of(self, room: Room) -> list[Ticket]:
        """Return the links of a room."""
        with self._lock:
            return [ticket for ticket in self.tickets.values() if ticket.room is room]

    def keep(self, room: Room) -> None:
        """Write the file again, with the latest moves of a room."""
        if self._file is None:
            return
        with self._lock:
            try:
                self._file.update({room.number: room.record()})
                room.faults = []
            except (InputError, OSError) as error:
                room.faults = [f"the record could not be written: {error}"]
