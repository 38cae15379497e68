"""The socket, and the checks that keep other sites and other people's pages away from it."""

import ipaddress
import socket
from typing import Any

import uvicorn
from starlette.datastructures import URL, Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ludotheque.play.web.hall import Hall
from ludotheque.play.web.routes import Site
from ludotheque.support.errors import InputError, shorten

_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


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
        """Serve until Ctrl-C, or until `should_exit` is set."""
        with self._socket:
            self.run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Stop the searches first, since uvicorn waits for every open request."""
        self._site.close()
        await super().shutdown(sockets)
