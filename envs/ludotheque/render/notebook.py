"""How states and records show themselves in a notebook."""

from __future__ import annotations

import base64
import math
from collections import deque
from collections.abc import Mapping, Sequence
from html import escape
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from ludotheque.render.frames import board_scene, captioned, frame, result_text
from ludotheque.render.scene import Scene
from ludotheque.render.svg import Svg, to_svg
from ludotheque.render.weights import weight_shapes
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.text import ResultTable, printable

if TYPE_CHECKING:
    from ludotheque.core.record import Record
    from ludotheque.core.state import State, Weights

NOTEBOOK_SCALE = 0.75
_MOST_NAMED = 5


def _shares(weights: Any, count: int) -> list[float]:
    try:
        numbers = np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"weights must be numbers, not {shorten(weights)}") from None
    if numbers.shape != (count,):
        raise InputError(f"expected {count} weights, one for each action, not {numbers.shape}")
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise InputError("weights must be finite and not negative; take the softmax of logits")
    return list(numbers.tolist())


def _common_start(routes: Sequence[Sequence[str]]) -> list[str]:
    steps = takewhile(lambda names: len(set(names)) == 1, zip(*routes, strict=False))
    return [names[0] for names in steps]


def _choices(
    state: State, board: Scene, weights: Weights
) -> list[tuple[str, Sequence[str], float]]:
    """The text, the route and the weight of each choice."""
    if isinstance(weights, Mapping):
        moves = [state.find_move(move)[0] for move in weights]
        shares = _shares(list(weights.values()), len(moves))
        return list(zip(moves, map(board.passed, moves), shares, strict=True))
    shares = _shares(weights, state.game.num_actions)
    # An action that begins several moves is drawn as far as they agree.
    routes: dict[int, list[Sequence[str]]] = {}
    for move, actions in state.move_actions().items():
        routes.setdefault(actions[0], []).append(board.passed(move))
    return [
        (state.action_text(action), _common_start(ways), shares[action])
        for action, ways in routes.items()
    ]


def state_svg(
    state: State, viewer: int | None = None, weights: Weights | None = None, remark: str = ""
) -> Svg:
    """A `state` as the seat `viewer` sees it, with `weights` on it and a `remark` after them."""
    if weights is None:
        return to_svg(frame(state, viewer), state.status_text(), NOTEBOOK_SCALE)
    board = board_scene(state, viewer)
    choices = sorted(_choices(state, board, weights), key=lambda choice: -choice[2])
    total = math.fsum(weight for _, _, weight in choices) or 1
    marks = weight_shapes(board, [(route, weight / total) for _, route, weight in choices])
    named = [
        f"{text} ({weight / total:.0%})" for text, _, weight in choices if weight / total > 0.005
    ]
    story = "; ".join(filter(None, [", ".join(named[:_MOST_NAMED]), remark]))
    return to_svg(captioned(board, state, story, marks), state.status_text(), NOTEBOOK_SCALE)


def as_image(svg: str, description: str) -> str:
    """An `svg` as HTML. Jupyter strips the tags of inline SVG from a notebook that it distrusts."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return f'<img src="{source}" alt="{escape(printable(description))}" style="max-width:100%"/>'


def record_html(record: Record) -> str:
    """The last position of a `record`, beside its players, its tags and its moves."""
    ((state, last),) = deque(record.positions(), maxlen=1)
    rows = [(f"player_{seat}", name) for seat, name in enumerate(record.agents)]
    rows += [("result", result_text(record)), *record.tags.items()]
    table = ResultTable((record.game.name, f"{len(record.moves):,} moves"), rows, left=2)
    moves = " ".join(
        f'<span style="white-space:pre"><small>{number}.</small> {escape(printable(move))}</span>'
        for number, move in enumerate(record.moves, 1)
    )
    picture = to_svg(frame(state, None, last), state.status_text(), NOTEBOOK_SCALE)
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:flex-start">'
        f"{as_image(picture, state.status_text())}"
        f'<div style="flex:1 1 16em">{table.to_html()}'
        f'<p style="max-height:18em;overflow:auto;word-spacing:.2em">{moves}</p></div></div>'
    )
