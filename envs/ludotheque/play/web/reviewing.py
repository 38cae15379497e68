"""The review of a game on the server. It is the static page, on which one may also try moves."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ludotheque.core.chance import check_seed
from ludotheque.core.record import UNFINISHED, Record, play_move
from ludotheque.core.state import State
from ludotheque.play.web.sessions import Room, Seats, choices_in
from ludotheque.render.frames import board_scene
from ludotheque.render.pages import ShapeStore
from ludotheque.review.games import Review, judge_if_any, review_game
from ludotheque.review.judge import Judge
from ludotheque.review.moves import review_move
from ludotheque.review.page import MOST_MOVES, Front, judged_move, review_page
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number

STATIC = Path(__file__).with_name("static")
_FILES = [STATIC / name for name in ("web.css", "web.js", "picker.js", "review.js")]


class LiveReview:
    """The review of a `room`'s game so far, for these `seats`.

    With hidden information, only their own moves are judged, and only their view is shown.
    """

    def __init__(self, room: Room, seats: Seats) -> None:
        self._room, self._seats = room, seats
        self.record = room.record()
        self._judged = room.reviewed_seats(seats)
        if not (self.record.moves and self._judged):
            raise InputError("there is nothing that you may review yet")
        self._states = [state for state, _ in self.record.positions()]
        self._page: bytes | None = None
        self._done = 0

    @property
    def progress(self) -> float:
        """The share of the moves that have been judged."""
        return self._done / min(len(self.record.moves), MOST_MOVES)

    def _advance(self) -> None:
        self._done += 1

    def page(self) -> bytes:
        """Return the page. The first call takes a search for each move."""
        if self._page is None:
            room, record, self._done = self._room, self.record, 0
            judge, warnings = judge_if_any(None, room.game, trust=False)
            seated = enumerate(room.session.seats)
            agents = [room.analyst(seat) if judge and agent else None for seat, agent in seated]
            seat = (*self._seats, 0)[0]
            review = review_game(
                room.number, record, seat, judge, agents, self._judged, MOST_MOVES, self._advance
            )
            front = Front("Review", Review([review], None).players_table(), "", warnings)
            self._page = review_page(front, [review], 1, server_files=_FILES)
        return self._page

    def _state_at(self, moves: object) -> State:
        return self._states[whole_number("the move", moves, 0, len(self._states) - 1)]

    def _may_move(self, state: State) -> bool:
        is_judged = state.game.type.can_search and state.current_player in self._judged
        return is_judged and not state.is_over

    def choices(self, moves: object) -> dict[str, Any]:
        """List the moves that may be tried in the position after so many `moves`."""
        state = self._state_at(moves)
        if not self._may_move(state):
            return {}
        return choices_in(state, board_scene(state, state.current_player))

    def try_move(self, moves: object, move: str) -> dict[str, Any]:
        """Judge a move in the position after so many `moves`."""
        state = self._state_at(moves)
        if not self._may_move(state):
            raise InputError("no move can be tried in this position")
        played, store = play_move(state, move)[0], ShapeStore()
        judge, record = Judge(self._room.session.judge), replace(self.record, opening=0)
        review = review_move(self._room.number, record, 1, played, judge, None)
        return judged_move(review, board_scene(state, played.player), store) | store.data()

    def fork(self, moves: object) -> tuple[Record, int]:
        """Return the start of a new game after so many `moves`, and the asking person's seat.

        With chance or hidden information, all that this seat could not see there is drawn afresh.
        """
        state, record = self._state_at(moves), self.record
        if state.is_over:
            raise InputError("the game is over there; go back a move first")
        seat = self._seats[0] if len(self._seats) == 1 else state.current_player
        game = record.game
        game.require_copies("playing on from a position")
        if game.type.has_chance_or_secrets:
            position = state.resample_hidden(seat).text()
            game = type(game)(**{**game.options, "position": position})
            return Record(game, check_seed(None), record.agents, (), UNFINISHED), seat
        kept = record.moves[: self._states.index(state)]  # states are equal only to themselves
        opening = min(record.opening, len(kept))
        return Record(game, record.seed, record.agents, kept, UNFINISHED, opening=opening), seat
