"""Games as the data of a page.

A board has hundreds of shapes, and few change in a move. So the markup of a form is stored once,
a shape is a form at a place, and a picture is a few runs of consecutive shapes.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ludotheque.core.state import State
from ludotheque.display.frames import board_scene
from ludotheque.drawing.scene import Disc, Label, Point, Polygon, Scene, Shape, Stroke
from ludotheque.drawing.svg import element, hex_colour
from ludotheque.review.analyses import FRESH_SEED
from ludotheque.review.judge import paid_so_far
from ludotheque.review.moves import GameReview, MoveReview, outcome
from ludotheque.support.text import printable

_LONGEST_TEXT, _MOST_TAGS, _LINE_SHOWN, _WEIGHTS_SHOWN = 200, 20, 8, 5


def to_json(content: object) -> str:
    """JSON of the `content` that is safe inside a <script>, since it holds no `<`."""
    return json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")


def _short(text: object) -> str:
    plain = printable(str(text)[: _LONGEST_TEXT + 1])
    return plain if len(plain) <= _LONGEST_TEXT else f"{plain[:_LONGEST_TEXT]}…"


def _anchor(shape: Shape) -> Point:
    if isinstance(shape, Label):
        return shape.at
    return shape.centre if isinstance(shape, Disc) else next(iter(shape.points), (0, 0))


class ShapeStore:
    """The shapes of a page. `size` is what they take of it, in bytes."""

    def __init__(self) -> None:
        self.forms: dict[str, int] = {}
        self.placed: list[tuple[int, float, float]] = []
        self.size = 0
        self._numbers: dict[tuple[object, ...], int] = {}

    def _number(self, shape: Shape) -> int:
        has_points = isinstance(shape, Polygon | Stroke)
        key = (tuple(shape[0]), *shape[1:]) if has_points else shape
        try:
            number = self._numbers.get(key)
        except TypeError:  # a game may draw with lists or arrays for points and colours
            key = (element(shape),)
            number = self._numbers.get(key)
        if number is None:
            x, y = _anchor(shape)
            markup = element(shape, (x, y))
            if markup not in self.forms:
                self.forms[markup] = len(self.forms)
                self.size += len(to_json(markup)) + 1
            number = self._numbers[key] = len(self.placed)
            self.placed.append((self.forms[markup], round(float(x), 1), round(float(y), 1)))
            self.size += len(to_json(self.placed[-1])) + 1
        return number

    def runs(self, shapes: Iterable[Shape]) -> list[int]:
        """The first number and the length of each run of these `shapes`, in one flat list."""
        runs: list[int] = []
        for number in map(self._number, shapes):
            if runs and runs[-2] + runs[-1] == number:
                runs[-1] += 1
            else:
                runs += [number, 1]
        return runs


def _thoughts(move: MoveReview, seat: int, board: Scene, store: ShapeStore) -> dict[str, Any]:
    weights = islice(move.weights.items(), _WEIGHTS_SHOWN)
    content = {
        "verdict": move.verdict,
        "loss": round(move.loss, 3) if move.is_costly else 0,
        "exact": move.exact,
        "solution": move.solution,
        "line": move.line[:_LINE_SHOWN],
        "agent": move.agent and _short(move.agent),
        "weights": [[text, round(share, 3)] for text, share in weights],
        "weightMarks": store.runs(move.weight_marks(board)),
        "verdictMarks": store.runs(move.verdict_marks(board)),
        "moverValue": round(move.value, 3),
        "moverAgentValue": move.agent_value and round(move.agent_value, 3),
    }
    # The graph has the values of the page's seat.
    if move.player == seat:
        content |= {"value": content["moverValue"], "agentValue": content["moverAgentValue"]}
    elif move.state.game.type.is_duel:
        content["value"] = -round(move.value, 3)
    return content


def _copied_position(state: State, seat: int) -> str:
    """With secrets that the seat cannot tell from the true ones."""
    return (
        state.resample_hidden(seat, FRESH_SEED) if state.game.type.has_chance_or_secrets else state
    ).text()


def steps(review: GameReview, store: ShapeStore) -> Iterator[dict[str, Any]]:
    """Each position of a `review`, with the move made in it. Its shapes go to the `store`."""
    record, seat = review.record, review.seat
    # What another seat thinks would give its secrets away.
    judged = {
        move.number: move
        for move in review.moves
        if move.player == seat or not record.game.type.has_chance_or_secrets
    }
    for index, (state, last) in enumerate(record.positions()):
        board = board_scene(state, seat, last)
        step: dict[str, Any] = {
            "board": store.runs(board.shapes),
            "position": _copied_position(state, seat),
            "player": state.current_player,
            "story": state.narrate(),
        }
        if index < len(record.moves):
            step["move"] = record.moves[index]
        if move := judged.get(index + 1):
            step |= _thoughts(move, seat, board, store)
        elif state.is_over:
            step["value"] = paid_so_far(state, seat)
        yield step


def heading(review: GameReview) -> dict[str, Any]:
    """All that a page knows of the game of a `review`, but its steps."""
    record, game = review.record, review.record.game
    board = board_scene(game.initial_state(record.seed), review.seat)
    sides = [(name, hex_colour(colour)) for name, colour in board.sides]
    sides += [("", "")] * game.players
    options = "".join(f", {name}={value}" for name, value in game.changed_options().items())
    tags = islice(record.tags.items(), _MOST_TAGS)
    return {
        "number": review.number,
        "rules": _short(game.name + options),
        "seats": [
            {"name": _short(name), "side": side or f"player_{seat}", "colour": colour}
            for seat, (name, (side, colour)) in enumerate(zip(record.agents, sides, strict=False))
        ],
        "seat": review.seat,
        "hasSecrets": game.type.has_chance_or_secrets,
        "result": _short(record.result) + " (declared)" * record.declared,
        "outcome": outcome(record, review.seat),
        "moves": len(record.moves),
        "judge": _short(review.judge),
        "tags": [[_short(name), _short(value)] for name, value in tags],
        "size": [board.width, board.height],
    }
