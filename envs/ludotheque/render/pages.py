"""Self-contained HTML pages, and scenes as the data that `static/board.js` paints.

A board has hundreds of shapes, and few change in a move. So the markup of a *form* is stored once,
a shape is a form at a place, and a picture is a few runs of consecutive shapes.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from ludotheque.render.scene import Bitmap, Disc, Label, Polygon, Shape, Stroke
from ludotheque.render.svg import ROOT_ATTRIBUTES, element

_SHARED = Path(__file__).with_name("static")
_MOST_CACHED = 8192

_Placed = tuple[str, float, float]  # the markup of a form, and where it lies

# Our games hand over the same objects again and again, which is far quicker to notice than equal
# points. Each entry holds its shape, so that no other shape can get that id.
_by_id: dict[int, tuple[Shape, _Placed]] = {}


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


def _place(shape: Shape) -> _Placed:
    if isinstance(shape, Label | Bitmap):
        x, y = shape.at
    else:
        x, y = shape.centre if isinstance(shape, Disc) else next(iter(shape.points), (0, 0))
    return element(shape, (x, y)), round(float(x), 1), round(float(y), 1)


_place_by_value = lru_cache(_MOST_CACHED)(_place)


def _placed(shape: Shape) -> _Placed:
    if isinstance(shape, Bitmap):  # too large to keep, and seldom seen twice
        return _place(shape)
    if known := _by_id.get(id(shape)):
        return known[1]
    try:
        if isinstance(shape, Polygon | Stroke):
            placed = _place_by_value(shape._replace(points=tuple(shape.points)))
        else:
            placed = _place_by_value(shape)
    except TypeError:  # a game may draw with lists or arrays for points and colours
        placed = _place(shape)
    if len(_by_id) >= _MOST_CACHED:
        _by_id.clear()
    _by_id[id(shape)] = shape, placed
    return placed


class ShapeStore:
    """The shapes of some pictures. `size` is the number of bytes that they take as JSON."""

    def __init__(self) -> None:
        self.forms: dict[str, int] = {}
        self.shapes: list[tuple[int, float, float]] = []
        self.size = 0
        self._numbers: dict[_Placed, int] = {}

    def _add(self, placed: _Placed) -> int:
        markup, x, y = placed
        if markup not in self.forms:
            self.forms[markup] = len(self.forms)
            self.size += len(to_json(markup)) + 1
        self._numbers[placed] = len(self.shapes)
        self.shapes.append((self.forms[markup], x, y))
        self.size += len(f"[{self.forms[markup]},{x},{y}],")
        return self._numbers[placed]

    def runs(self, shapes: Iterable[Shape]) -> list[int]:
        """The first number and the length of each run of these `shapes`, in one flat list."""
        runs: list[int] = []
        for placed in map(_placed, shapes):
            number = self._numbers[placed] if placed in self._numbers else self._add(placed)
            if runs and runs[-2] + runs[-1] == number:
                runs[-1] += 1
            else:
                runs += [number, 1]
        return runs

    def data(self) -> dict[str, Any]:
        """What a browser needs to paint the runs."""
        return {"forms": list(self.forms), "shapes": self.shapes}


def painted(shapes: Iterable[Shape]) -> dict[str, Any]:
    """Return what a browser needs to paint one picture, which shares no store with others."""
    store = ShapeStore()
    return {"runs": store.runs(shapes), **store.data()}
