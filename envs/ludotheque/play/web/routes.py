"""The server's pages and calls. Each address begins with the key of the lobby, or of some seats.

The event loop only waits. All that touches a game runs in a worker thread, so a slow search holds
up nothing but its own game.
"""

import base64
import json
import logging
import secrets
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from ludotheque.core.game import Game
from ludotheque.play.web.hall import MOST_GAMES, Hall, Ticket
from ludotheque.play.web.lobby import read_upload
from ludotheque.play.web.reviewing import STATIC, LiveReview
from ludotheque.play.web.room import Room, Stamp
from ludotheque.play.web.rules_page import rules_html
from ludotheque.render.frames import board_scene, rules_text, seats_of
from ludotheque.render.pages import ShapeStore, build_page
from ludotheque.support.errors import GaveUpError, InputError
from ludotheque.support.options import whole_number
from ludotheque.support.text import printable
from ludotheque.support.threads import stopped_by

MOST_BYTES = 2_000_000  # in a request, which is room for a file of 1 MB as Base64
_PATIENCE_SECONDS = 20  # for a change; the browser then asks again
_log = logging.getLogger("ludotheque")

Value = TypeVar("Value")
Body = dict[str, Any]


def _field(body: Body, name: str, kind: type[Value]) -> Value:
    if not isinstance(value := body.get(name), kind):
        raise InputError(f"the request needs {name}, as a {kind.__name__}")
    return value


def _stamp(body: Body) -> Stamp:
    numbers = [whole_number("seen", number, 0, None) for number in _field(body, "seen", list)]
    if len(numbers) != len(Stamp._fields):
        raise InputError("seen must hold two numbers")
    return Stamp(*numbers)


async def _body(request: Request) -> Body:
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MOST_BYTES:
            raise HTTPException(413, f"a request holds at most {MOST_BYTES:,} bytes")
    try:
        return _field({"body": json.loads(content)}, "body", dict)
    except (ValueError, RecursionError):
        raise InputError("the request must be a JSON object") from None


def _page(title: str, name: str, data: object, *scripts: str) -> bytes:
    files = ("web.css", "web.js", *scripts, f"{name}.html", f"{name}.js")
    return build_page(title, [STATIC / file for file in files], data, is_served=True)


class Site:
    """The answers to the browsers that play in a `hall`."""

    def __init__(self, hall: Hall) -> None:
        self._hall, self._stop = hall, threading.Event()
        # Each game has at most one search at a time, so some threads are always left over.
        self._threads = anyio.CapacityLimiter(MOST_GAMES + 16)
        self.app = Starlette(
            routes=[
                Route("/{key}/", self._home),
                Route("/{key}/review", self._review_page),
                Route("/{key}/{call}", self._call, methods=["POST"]),
            ],
            exception_handlers={InputError: _refuse, GaveUpError: _refuse, OSError: _refuse},
        )

    def close(self) -> None:
        """Stop every search, and answer every request that waits."""
        self._stop.set()
        for room in self._hall.rooms():
            room.announce()

    async def _work(self, function: Callable[..., Value], *arguments: Any) -> Value:
        def run() -> Value:
            try:
                with stopped_by(self._stop):
                    return function(*arguments)
            except KeyboardInterrupt:
                raise HTTPException(503, "the server is stopping") from None

        return await anyio.to_thread.run_sync(run, limiter=self._threads)

    async def _search(self, room: Room, function: Callable[..., Value], *arguments: Any) -> Value:
        """Run work that asks an agent, whose errors may quote a position with all its secrets."""
        async with room.busy:
            try:
                return await self._work(function, *arguments)
            except (InputError, GaveUpError) as error:
                if not room.game.type.has_secrets:
                    raise
                _log.warning("game %d: %s", room.number, printable(error))
                raise InputError("that could not be done; the server's terminal says why") from None

    def _is_lobby(self, request: Request) -> bool:
        return secrets.compare_digest(request.path_params["key"].encode(), self._hall.key.encode())

    def _ticket(self, request: Request) -> Ticket:
        if (ticket := self._hall.tickets.get(request.path_params["key"])) is None:
            raise HTTPException(404, "This link opens no game. Ask for a new one.")
        return ticket

    async def _home(self, request: Request) -> Response:
        if self._is_lobby(request):
            setup = self._hall.setup
            data = {"games": setup.games(), "first": setup.game and setup.game.name}
            return HTMLResponse(_page("Play", "lobby", data))
        ticket = self._ticket(request)
        game = ticket.room.game
        table = {
            "rules": rules_text(game),
            "rulesPage": rules_html(game),
            "seats": ticket.room.seats,
            "people": ticket.room.session.people,
            "mine": ticket.seats,
            "hasUndo": not game.type.has_chance_or_secrets,
        }
        return HTMLResponse(_page(game.name, "game", table, "picker.js"))

    async def _review_page(self, request: Request) -> Response:
        return HTMLResponse(await self._review(self._ticket(request)))

    async def _call(self, request: Request) -> Response:
        name = request.path_params["call"]
        if self._is_lobby(request):
            return JSONResponse(await self._lobby_call(name, await _body(request)))
        ticket = self._ticket(request)
        return JSONResponse(await self._seat_call(ticket, name, await _body(request)))

    # The lobby

    async def _lobby_call(self, name: str, body: Body) -> Any:
        match name:
            case "preview":
                return await self._work(self._preview, body)
            case "start":
                return await self._work(self._start, body)
            case "open":
                return await self._work(self._open, body)
            case "remove":
                if room := await self._work(self._hall.remove, _field(body, "number", int)):
                    room.announce()
                return {}
            case "games":
                return await self._work(lambda: list(map(self._listing, self._hall.rooms())))
        raise HTTPException(404)

    def _game(self, body: Body) -> Game[Any]:
        return self._hall.setup.make_game(_field(body, "game", str), _field(body, "options", dict))

    def _preview(self, body: Body) -> dict[str, Any]:
        game, setup, store = self._game(body), self._hall.setup, ShapeStore()
        board = board_scene(game.initial_state(0))
        return {
            "board": store.runs(board.shapes),
            **store.data(),
            "size": [board.width, board.height],
            "seats": seats_of(game, setup.usual_seating(game)),
            "seating": setup.usual_seating(game),
            "choices": setup.choices(game),
            "rulesPage": rules_html(game),
        }

    def _listing(self, room: Room) -> dict[str, Any]:
        links = [{"key": each.key, "seats": each.seats} for each in self._hall.tickets_of(room)]
        return room.summary() | {"links": links}

    def _start(self, body: Body) -> dict[str, Any]:
        return self._listing(self._hall.start(self._game(body), _field(body, "seating", list)))

    def _open(self, body: Body) -> dict[str, Any]:
        try:
            content = base64.b64decode(_field(body, "file", str))
        except ValueError:
            raise InputError("the file must come as Base64") from None
        record = read_upload(content, body.get("number"))
        seating = self._hall.setup.seating_of(record)
        return self._listing(self._hall.start(record.game, seating, record))

    # A seat

    async def _seat_call(self, ticket: Ticket, name: str, body: Body) -> Any:
        room, seats = ticket.room, ticket.seats
        match name:
            case "view":
                return await self._view(ticket, _stamp(body) if "seen" in body else None)
            case "move":
                await self._work(room.play, seats, _stamp(body), _field(body, "move", str))
                return await self._publish(room)
            case "undo":
                await self._work(room.undo, seats)
                return await self._publish(room)
            case "hint":
                return await self._search(room, room.hint, seats, _stamp(body))
            case "thoughts":
                return await self._search(room, room.thoughts, seats, _stamp(body))
            case "save":
                return await self._work(room.save)
            case "prepare-review":
                await self._review(ticket)
                return {}
            case "progress":
                return {"share": ticket.review.progress if ticket.review else 0}
        if ticket.review is None:
            raise HTTPException(404)
        match name:
            case "choices":
                return await self._work(ticket.review.choices, body.get("moves"))
            case "try":
                move = _field(body, "move", str)
                return await self._search(room, ticket.review.try_move, body.get("moves"), move)
            case "play-on":
                record, seat = await self._work(ticket.review.fork, body.get("moves"))
                return {"key": (await self._work(self._hall.play_on, room, record, seat)).key}
        raise HTTPException(404)

    async def _publish(self, room: Room) -> dict[str, Any]:
        await self._work(self._hall.keep, room)
        room.announce()
        return {}

    async def _view(self, ticket: Ticket, seen: Stamp | None) -> dict[str, Any]:
        """Wait until there is a position that was not `seen`. An agent moves only when awaited."""
        room, changed = ticket.room, ticket.room.changed
        if seen == room.stamp and room.session.awaits_agent:
            await self._search(room, room.play_agent, seen)
            await self._publish(room)
        elif seen == room.stamp and not self._stop.is_set():
            with anyio.move_on_after(_PATIENCE_SECONDS):
                await changed.wait()
        return {} if seen == room.stamp else await self._work(room.view, ticket.seats, seen)

    async def _review(self, ticket: Ticket) -> bytes:
        if ticket.review is None or ticket.review.stamp != ticket.room.stamp:
            ticket.review = await self._work(LiveReview, ticket.room, ticket.seats)
        return await self._search(ticket.room, ticket.review.page)


async def _refuse(request: Request, error: Exception) -> Response:
    return Response(printable(error), 400, media_type="text/plain")
