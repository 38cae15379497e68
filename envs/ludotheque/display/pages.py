"""HTML pages in one piece. Each holds its own style, script and data, and loads nothing else."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

from ludotheque.drawing.svg import ROOT_ATTRIBUTES

_SHARED = Path(__file__).with_name("static")


def to_json(content: object) -> str:
    """JSON of the `content` that is safe inside a <script>, since it holds no `<`."""
    return json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")


def build_page(
    title: str,
    files: Sequence[Path],
    data: object,
    markup: Mapping[str, str] | None = None,
    is_served: bool = False,
) -> bytes:
    """A page with this `title`, from its HTML, CSS and JavaScript `files` and the shared ones.

    The script finds `data` in a constant of that name. `markup` fills the `$names` of the HTML, and
    must already be escaped. Only a page that `is_served` may make requests, and only to its server.
    """

    def joined(suffix: str) -> str:
        paths = [_SHARED / "common.css", _SHARED / "common.js", _SHARED / "board.js", *files]
        return "\n".join(path.read_text("utf-8") for path in paths if path.suffix == suffix)

    script = joined(".js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    policy += f"script-src 'sha256-{digest}'" + ("; connect-src 'self'" if is_served else "")
    board = " ".join(f'{name}="{value}"' for name, value in ROOT_ATTRIBUTES.items())
    body = Template(joined(".html")).substitute(markup or {}, title=escape(title), board=board)
    text = Template((_SHARED / "frame.html").read_text("utf-8")).substitute(
        title=escape(title),
        policy=policy,
        style=joined(".css"),
        body=body,
        data=to_json(data),
        script=script,
    )
    return text.encode()
