"""One game on the server, and what each of its seats may see and do.

These methods run in worker threads. `seats` are always those of the link that asks.
"""

import asyncio
import threading
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from ludotheque.agents.base import Agent
from ludotheque.core.record import Played, Record
from ludotheque.core.state import State
from ludotheque.evaluation.entrants import agent_warnings
from ludotheque.play.hints import hint_for
from ludotheque.play.levels import level_of
from ludotheque.play.session import HUMAN, Session
from ludotheque.play.web.lobby import Setup
from ludotheque.records import text_format
from ludotheque.render.frames import (
    board_scene,
    move_numbers,
    result_words,
    rules_text,
    seats_of,
    story_of,
    with_sides,
)
from ludotheque.render.pages import ShapeStore
from ludotheque.render.palette import INK
from ludotheque.render.scene import Scene
from ludotheque.render.weights import move_shapes, weight_shapes
from ludotheque.review.judge import AnalysisCache, Judge, can_analyse, paid_so_far
from ludotheque.support.errors import InputError

Seats = tuple[int, ...]
_WEIGHTS_SHOWN = 4


class Stamp(NamedTuple):
    """Names the position that a browser shows, by how many undos and moves came before it."""

    undos: int
    moves: int


def choices_in(state: State, board: Scene) -> dict[str, Any]:
    """The legal moves of `state`, each with its words and the spots of the `board` to click."""
    routes = {move: board.clicks(move) for move in state.legal_moves()}
    used = {name for route in routes.values() for name in route}
    return {
        "prompt": with_sides(board.prompt, board),
        "moves": [
            {"move": move, "words": board.describe(move), "route": list(route)}
            for move, route in routes.items()
        ],
        "spots": {
            name: [float(number) for number in (*centre, *sizes)]
            for name, (centre, *sizes) in board.spots.items()
            if name in used
        },
    }


class Room:
    """A `session`, whose `seating` was chosen among what the `setup` offers."""

    def __init__(self, number: int, session: Session, seating: Sequence[str], setup: Setup) -> None:
        self.number, self.session, self.seating, self._setup = number, session, seating, setup
        self.game = session.game
        self.seats = seats_of(self.game, [level_of(it) or it for it in session.record().agents])
        self.faults: list[str] = []  # in keeping its record
        self._warnings = agent_warnings(self.game, [agent for agent in session.seats if agent])
        self.changed = asyncio.Event()
        self.busy = asyncio.Lock()  # it is held for every search, since agents are not thread-safe
        self._lock = threading.RLock()  # it is held briefly, to read or change the moves
        self._undos = 0
        self._listed: list[dict[str, Any]] = []
        self._analysts: dict[str, Agent | None] = {}

    @property
    def stamp(self) -> Stamp:
        """The stamp of the latest position."""
        return Stamp(self._undos, len(self.session.history))

    def announce(self) -> None:
        """Wake the requests that wait for a change. Only the event loop may call it."""
        self.changed.set()
        self.changed = asyncio.Event()

    def _state_at(self, seen: Stamp) -> State:
        with self._lock:
            if seen.undos != self._undos or seen.moves > len(self.session.history):
                raise InputError("the game has changed in the meantime")
            return self.session.position(seen.moves)

    def _board(self, state: State, seats: Seats, last: Played | None = None) -> Scene:
        return board_scene(state, seats[0] if len(seats) == 1 else None, last)

    def _list_moves(self, count: int) -> list[dict[str, Any]]:
        """The first so many moves, in words that come from an onlooker's view."""
        history = self.session.history
        numbers = move_numbers(self.game, (played.player for played in history[:count]))
        for index in range(len(self._listed), count):
            played, after = history[index], self.session.position(index + 1)
            self._listed.append(
                {
                    "number": numbers[index],
                    "player": played.player,
                    "words": board_scene(played.before).describe(played.move),
                    "story": story_of(after, board_scene(after)),
                }
            )
        return self._listed[:count]

    def _may_undo(self, seats: Seats) -> bool:
        session = self.session
        made = [played.player for played in session.history if played.player in session.people]
        is_allowed = not (self.game.type.has_chance_or_secrets or session.awaits_agent)
        return is_allowed and bool(made) and made[-1] in seats

    def view(self, seats: Seats, seen: Stamp | None) -> dict[str, Any]:
        """The position after the one that was `seen`, so that moves are shown one at a time.

        A browser that has seen nothing, or whose position was taken back, gets the latest.
        """
        with self._lock:
            latest, known = self.stamp, 0
            stamp = latest
            if seen and seen.undos == latest.undos and seen.moves < latest.moves:
                stamp, known = Stamp(seen.undos, seen.moves + 1), seen.moves
            state, listed = self.session.position(stamp.moves), self._list_moves(stamp.moves)
            last = self.session.history[stamp.moves - 1] if stamp.moves else None
            may_undo = stamp == latest and self._may_undo(seats)
        board, store = self._board(state, seats, last), ShapeStore()
        is_asked = stamp == latest and not state.is_over and state.current_player in seats
        return {
            "stamp": stamp,
            "board": store.runs(board.shapes),
            **store.data(),
            "size": [board.width, board.height],
            "player": None if state.is_over else state.current_player,
            "result": self._result(state, board) if state.is_over else None,
            "choices": choices_in(state, board) if is_asked else None,
            "known": known,
            "moves": listed[known:],
            "mayUndo": may_undo,
            "warnings": self._warnings + self.faults,
        }

    def _result(self, state: State, board: Scene) -> str:
        if self.game.type.has_payoffs:
            returns = (paid_so_far(state, seat) for seat in range(self.game.players))
            text = ", ".join(f"player_{seat} gets {paid:+g}" for seat, paid in enumerate(returns))
        elif self.game.solo and state.winner is not None:
            text = "solved"
        else:
            text = state.status_text()
        return result_words(text, board)

    def summary(self) -> dict[str, Any]:
        """What anybody may know of it."""
        state = self.session.state

        return {
            "number": self.number,
            "rules": rules_text(self.game),
            "seats": self.seats,
            "moves": self.stamp.moves,
            "result": self._result(state, board_scene(state)) if state.is_over else None,
        }

    def _own_turn(self, seats: Seats, seen: Stamp) -> State:
        with self._lock:
            state = self._state_at(seen)
            if seen != self.stamp or state.is_over or state.current_player not in seats:
                raise InputError("it is not your move")
            return state

    def play(self, seats: Seats, seen: Stamp, move: str) -> None:
        """Play a `move` in the position that was `seen`."""
        with self._lock:
            self._own_turn(seats, seen)
            self.session.play(move)

    def play_agent(self, seen: Stamp) -> None:
        """Let an agent move after the position `seen`. No person can change the game meanwhile."""
        if seen != self.stamp:  # another browser has asked first
            return
        move = self.session.agent_move()
        with self._lock:
            self.session.play(move)

    def undo(self, seats: Seats) -> None:
        """Take back the last move of a person, who must be one of these `seats`."""
        with self._lock:
            if not self._may_undo(seats):
                raise InputError("there is no move that you can take back now")
            self.session.undo()
            self._undos += 1
            del self._listed[len(self.session.history) :]

    def hint(self, seats: Seats, seen: Stamp) -> dict[str, Any]:
        """The best few moves, with the first drawn on the board."""
        state = self._own_turn(seats, seen)
        hint = hint_for(Judge(self.session.judge), state)
        board, store = self._board(state, seats), ShapeStore()
        return {
            "marks": store.runs(move_shapes(board, hint.move, INK)),
            **store.data(),
            "judge": hint.judge,
            "values": [[board.describe(move), value] for move, value in hint.values],
        }

    def analyst(self, seat: int) -> Agent | None:
        """The agent that speaks about the moves of a `seat`: its own, or else its opponent."""
        choices = (self.seating[seat], *self.seating)
        choice = next((choice for choice in choices if choice != HUMAN), HUMAN)
        if choice not in self._analysts:
            agent = self._setup.analyst(choice, self.game)
            self._analysts[choice] = agent if agent and can_analyse(agent) else None
        return self._analysts[choice]

    def thoughts(self, seats: Seats, seen: Stamp) -> dict[str, Any]:
        """An agent's weights and value for the player to act, as far as that player can see.

        What it thinks in the place of another seat would tell that seat's secrets.
        """
        state = self._state_at(seen)
        if state.is_over or (self.game.type.has_secrets and state.current_player not in seats):
            return {}
        analyses = AnalysisCache(self.analyst(state.current_player) or self.session.judge)
        weights = list(islice(analyses.move_weights(state).items(), _WEIGHTS_SHOWN))
        board, store = self._board(state, seats), ShapeStore()
        marks = weight_shapes(board, [(board.passed(move), share) for move, share in weights])
        return {
            "marks": store.runs(marks),
            **store.data(),
            "agent": analyses.agent.name,
            "value": float(analyses.analyse(state).value),
            "weights": [[board.describe(move), share] for move, share in weights],
        }

    def save(self) -> dict[str, str]:
        """The record, for the browser to keep; or, if it would tell secrets, where it was put."""
        with self._lock:
            if self.game.type.has_chance_or_secrets and not self.session.state.is_over:
                kept = "The record holds the secrets and the dice, so it stays on the server"
                return {"message": f"{kept}: {self.session.save()}."}
            text = text_format.write(self.session.record())
        return {"name": f"{self.game.name}-{self.number}.txt", "text": text}

    def snapshot(self) -> tuple[Stamp, Record]:
        """The latest stamp, and the game so far."""
        with self._lock:
            return self.stamp, self.session.record()
