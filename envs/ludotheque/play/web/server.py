"""The web server: its pages, its calls, and the checks that keep other sites away from it.

Each address begins with the key of the lobby, or of some seats. All that touches a game runs in a
worker thread, so a slow search holds up nothing but its own game. No request waits for another
person's move, since a browser opens only six connections to a server, for all its pages together.
"""

import base64
import contextlib
import ipaddress
import json
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import uvicorn
from markdown_it import MarkdownIt
from starlette.applications import Starlette
from starlette.datastructures import URL, Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ludotheque.core.game import Game
from ludotheque.play.session import rules_markdown
from ludotheque.play.web.reviewing import STATIC, LiveReview
from ludotheque.play.web.sessions import MOST_GAMES, Hall, Room, Stamp, Ticket
from ludotheque.records.files import check_upload
from ludotheque.render.frames import board_scene, rules_text, seats_of
from ludotheque.render.pages import build_page, painted
from ludotheque.support.errors import GaveUpError, InputError, shorten
from ludotheque.support.options import only_plain_options, whole_number
from ludotheque.support.text import printable
from ludotheque.support.threads import stopped_by

MOST_BYTES = 2_000_000  # in a request, which is room for a file of 1 MB as Base64
_STOPPING_SECONDS = 3  # for an agent that does not hear Ctrl-C
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]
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


async def _refuse(request: Request, error: Exception) -> Response:
    return PlainTextResponse(printable(error), 400)


def _page(title: str, name: str, data: object, *scripts: str) -> bytes:
    files = ("web.css", "web.js", *scripts, f"{name}.html", f"{name}.js")
    return build_page(title, [STATIC / file for file in files], data, is_served=True)


def _rules_html(game: Game[Any]) -> str:
    """Raw HTML in the rules is escaped, and links and images are left out."""
    markdown = MarkdownIt("js-default")
    for token in ("link_open", "link_close", "image"):
        markdown.add_render_rule(token, lambda *_: "")
    return str(markdown.render(rules_markdown(game)))


class Site:
    """Answers the browsers that play in a hall. Setting `stop` ends every search."""

    def __init__(self, hall: Hall) -> None:
        self._hall, self.stop = hall, threading.Event()
        self._reviews: dict[str, LiveReview] = {}  # by the key of the link that asked
        # Each game has at most one search at a time, so some threads are always left over.
        self._threads = anyio.CapacityLimiter(MOST_GAMES + 16)
        self.app = Starlette(
            routes=[
                Route("/{key}/", self._home),
                Route("/{key}/review", self._review_page),
                Route("/{key}/{call}", self._call, methods=["POST"]),
            ],
            exception_handlers=dict.fromkeys(
                (InputError, GaveUpError, OSError, ClientDisconnect), _refuse
            ),
        )

    async def _work(self, function: Callable[..., Value], *arguments: Any) -> Value:
        def run() -> Value:
            try:
                with stopped_by(self.stop):
                    return function(*arguments)
            except KeyboardInterrupt:
                raise HTTPException(503, "the server is stopping") from None

        return await anyio.to_thread.run_sync(run, limiter=self._threads)

    async def _search(self, room: Room, function: Callable[..., Value], *arguments: Any) -> Value:
        """Run work that asks an agent, whose errors may quote a position's hidden information."""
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
            reason = "The game was removed, or the server was restarted."
            raise HTTPException(404, f"This link no longer works. {reason} Ask for a new link.")
        return ticket

    async def _home(self, request: Request) -> Response:
        lobby = self._hall.lobby
        if self._is_lobby(request):
            data = {"games": lobby.games(), "first": lobby.game and lobby.game.name}
            return HTMLResponse(_page("Play", "lobby", data))
        _, room, seats = self._ticket(request)
        shown = {
            "rules": rules_text(room.game),
            "rulesPage": _rules_html(room.game),
            "seats": room.seats,
            "people": room.session.people,
            "mine": seats,
            "hasUndo": not room.game.type.has_chance_or_secrets,
            "hasJudge": room.game.type.can_search,
        }
        return HTMLResponse(_page(room.game.name, "game", shown, "picker.js"))

    async def _review_page(self, request: Request) -> Response:
        return HTMLResponse(await self._review(self._ticket(request)))

    async def _call(self, request: Request) -> Response:
        if (name := request.path_params["call"]) == "ping":
            return JSONResponse({})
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
                await self._work(self._hall.remove, _field(body, "number", int))
                tickets = self._hall.tickets
                self._reviews = {key: it for key, it in self._reviews.items() if key in tickets}
                return {}
            case "games":
                return await self._work(lambda: list(map(self._listing, self._hall.rooms())))
        raise HTTPException(404)

    def _game(self, body: Body) -> Game[Any]:
        return self._hall.lobby.make_game(_field(body, "game", str), _field(body, "options", dict))

    def _preview(self, body: Body) -> dict[str, Any]:
        game, lobby = self._game(body), self._hall.lobby
        board, seating = board_scene(game.initial_state(0)), lobby.usual_seating(game)
        return {
            "board": painted(board.shapes),
            "size": [board.width, board.height],
            "seats": seats_of(game, seating),
            "seating": seating,
            "choices": lobby.choices(game),
            "rulesPage": _rules_html(game),
        }

    def _listing(self, room: Room) -> dict[str, Any]:
        links = [{"key": each.key, "seats": each.seats} for each in self._hall.tickets_of(room)]
        return room.summary() | {"links": links}

    def _start(self, body: Body) -> dict[str, Any]:
        game, seating = self._game(body), _field(body, "seating", list)
        choices = self._hall.lobby.choices(game)
        if any(choice not in choices for choice in seating):
            raise InputError(f"a seat takes one of: {', '.join(choices)}")
        return self._listing(self._hall.start(game, seating))

    def _open(self, body: Body) -> dict[str, Any]:
        try:
            content = base64.b64decode(_field(body, "file", str))
        except ValueError:
            raise InputError("the file must come as Base64") from None
        with only_plain_options():
            entries = list(check_upload(content))
        entry = entries[whole_number("the game's number", body.get("number"), 1, len(entries)) - 1]
        if isinstance(entry, InputError):
            raise entry
        return self._listing(self._hall.open(entry))

    # A seat

    async def _seat_call(self, ticket: Ticket, name: str, body: Body) -> Any:
        key, room, seats = ticket
        review = self._reviews.get(key)
        match name:
            case "view":
                return await self._view(ticket, _stamp(body) if "seen" in body else None)
            case "move":
                await self._work(room.play, seats, _stamp(body), _field(body, "move", str))
                return await self._work(self._hall.keep, room)
            case "undo":
                await self._work(room.undo, seats)
                return await self._work(self._hall.keep, room)
            case "hint":
                return await self._search(room, room.hint, seats, _stamp(body))
            case "thoughts":
                return await self._search(room, room.thoughts, seats, _stamp(body))
            case "save":
                return await self._work(room.save)
            case "again":
                return {"key": (await self._work(self._hall.play_again, ticket)).key}
            case "prepare-review":
                await self._review(ticket)
                return {}
            case "progress":
                return {"share": review.progress if review else 0}
            case "choices" if review:
                return await self._work(review.choices, body.get("moves"))
            case "try" if review:
                move = _field(body, "move", str)
                return await self._search(room, review.try_move, body.get("moves"), move)
            case "play-on" if review:
                record, seat = await self._work(review.fork, body.get("moves"))
                return {"key": (await self._work(self._hall.play_on, room, record, seat)).key}
        raise HTTPException(404)

    async def _view(self, ticket: Ticket, seen: Stamp | None) -> dict[str, Any]:
        """Return the next position that was not `seen`, if any. An agent moves only when asked."""
        _, room, seats = ticket
        is_current = seen == await self._work(room.stamp, seats)
        if is_current and (room.busy.locked() or not room.session.awaits_agent):
            return {}
        if is_current:
            await self._search(room, room.play_agents, seats, seen)
            await self._work(self._hall.keep, room)
        return await self._work(room.view, seats, seen)

    async def _review(self, ticket: Ticket) -> bytes:
        key, room, seats = ticket
        review = self._reviews.get(key)
        if review is None or review.record != await self._work(room.record):
            review = self._reviews[key] = await self._work(LiveReview, room, seats)
        return await self._search(room, review.page)


def is_own_host(header: str, host: str) -> bool:
    """Whether the Host `header` of a request can mean a server that was told to listen on `host`.

    Another site can point its own name at this machine, but it cannot take an address for its
    name. The port is not checked, since a tunnel may change it.
    """
    try:
        name = URL(f"//{header}").hostname or ""
        if name in ("localhost", host.lower()):
            return True
        machine = socket.gethostname().lower()
        if host in ("0.0.0.0", "::") and name in (machine, f"{machine}.local"):
            return True
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _guarded(app: ASGIApp, host: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        headers = Headers(scope=scope)
        named, origin = headers.get("host", ""), headers.get("origin")
        is_allowed = is_own_host(named, host) and origin in (None, f"http://{named}")
        refusal = PlainTextResponse("This request came from another site.", 403)
        await (app if is_allowed else refusal)(scope, receive, send_with_headers)

    return guard


class Server(uvicorn.Server):
    """Serves a `hall` on a `host` and a `port`, which is any free one for 0. It listens at once."""

    def __init__(self, hall: Hall, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, TypeError) as error:
            raise InputError(f"cannot listen on {shorten(host)}, port {port}: {error}") from None
        # Without this, a small answer may wait 40 ms for the acknowledgement of its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = f"[{host}]" if ":" in host else host
        name = socket.gethostname() if host in ("0.0.0.0", "::") else name
        self.link = f"http://{name}:{self._socket.getsockname()[1]}/{hall.key}/"
        self._site = Site(hall)
        settings: dict[str, Any] = {"ws": "none", "lifespan": "off", "proxy_headers": False}
        app = _guarded(self._site.app, host)
        super().__init__(uvicorn.Config(app, log_config=None, access_log=False, **settings))

    def serve_until_stopped(self) -> None:
        """Serve until `should_exit` is set."""
        with self._socket:
            self.run([self._socket])

    def serve_until_interrupted(self) -> None:
        """Serve until Ctrl-C. In a thread of its own, uvicorn leaves every signal to the caller."""
        stopped = threading.Event()

        def serve() -> None:
            try:
                self.serve_until_stopped()
            finally:
                stopped.set()

        threading.Thread(target=serve, daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            while not stopped.wait(0.2):  # on Windows, only a timed wait hears Ctrl-C
                pass
        self.should_exit = True
        stopped.wait(_STOPPING_SECONDS)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End the searches and the connections first, since uvicorn waits for every request."""
        self._site.stop.set()
        for connection in list(self.server_state.connections):
            connection.transport.close()
        await super().shutdown(sockets)
