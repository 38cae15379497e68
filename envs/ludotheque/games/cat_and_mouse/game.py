"""Cat and Mouse: its picture, its options and its notation."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ludotheque.core.boards import PlaneLayout
from ludotheque.core.game import Game, Paint
from ludotheque.core.rules import Rules
from ludotheque.games import checkerboard
from ludotheque.games.cat_and_mouse import rules as heuristic
from ludotheque.games.cat_and_mouse.rules import (
    CAT_COUNT,
    CATS,
    MOUSE,
    Chase,
    apply,
    begin,
    deal,
    observe,
    trace,
)
from ludotheque.games.cat_and_mouse.solver import ChaseSolver
from ludotheque.games.checkerboard import (
    SQUARES,
    diagram_of,
    draw_board,
    numbers_of,
    read_number,
    scene_of,
    squares_of,
)
from ludotheque.render import pieces
from ludotheque.render.palette import SHADOW
from ludotheque.render.scene import LastMove, Pen, Scene, Side, arc, reuse, squares_in
from ludotheque.support import options
from ludotheque.support.errors import InputError

_SIDES = (Side("Mouse", pieces.GREY), Side("Cats", pieces.GINGER))
_SIDE_LETTERS = "MC"
_DIAGRAM = diagram_of([str(number) for number in range(1, SQUARES + 1)])
_PROMPT = "Choose an animal, and then a square for it."


def _animal(pen: Pen, is_mouse: bool) -> None:
    pen.polygon(arc((0, 0.8), 0.62, 0.17), SHADOW)
    if is_mouse:
        pieces.mouse(pen)
    else:
        pieces.cat(pen)


def draw_position(mouse: int, cats: Sequence[int], last: LastMove[Chase] | None) -> Scene:
    """Draw the animals on their squares, and mark the last move."""
    pen = Pen()
    draw_board(pen, _DIAGRAM, [int(square) for square in squares_in(last.text)] if last else [])
    for number in (mouse, *cats):
        reuse(pen.at(_DIAGRAM.centres[number]).at((3, 7), 25), _animal, number == mouse)
    return replace(scene_of(pen, _DIAGRAM, _SIDES), prompt=_PROMPT)


def animals(chase: Chase) -> tuple[int, list[int]]:
    """The numbers of the mouse's square and of the cats'."""
    is_turned = chase.player == MOUSE
    mouse, cats = (chase.mine, chase.theirs) if is_turned else (chase.theirs, chase.mine)
    return numbers_of(mouse, is_turned)[0], numbers_of(cats, is_turned)


class CatAndMouse(Game[Chase]):
    """One mouse tries to get past four cats, which can only go forward."""

    name = "cat_and_mouse"
    own_options = {
        "mouse_start": options.choice(30, (29, 30, 31, 32, "random"), "the mouse's first square")
    }
    start_options = ("mouse_start",)
    rules = Rules(Chase, begin, apply, observe, heuristic.prefer, heuristic.evaluate, deal)
    search = "alphabeta"
    position_example = "M:M30:C1,2,3,4"

    def configure(self) -> None:
        self.players = 2
        self.num_actions = checkerboard.STEP_ACTIONS
        self.observation_size = 2 * SQUARES + 2

    def write_options(self, state: Chase) -> None:
        state.random_start = self.options["mouse_start"] == "random"

    def set_up(self, state: Chase) -> None:
        mouse = 30 if state.random_start else self.options["mouse_start"]
        self.read_position(state, f"M:M{mouse}:C1,2,3,4")

    def read_position(self, state: Chase, text: str) -> None:
        parts = re.fullmatch(r"([MC]):M([^:]*):C([^:]*)", re.sub(r"\s", "", text).upper())
        if not parts:
            raise InputError("it needs the side to move (M or C), the mouse and the cats")
        mouse = [read_number(parts[2])]
        cats = [read_number(number) for number in parts[3].split(",")]
        if len(cats) != CAT_COUNT:
            raise InputError(f"it has {len(cats)} cats, and the game has {CAT_COUNT}")
        checkerboard.refuse_repeats(mouse + cats)
        state.player = _SIDE_LETTERS.index(parts[1])
        is_turned = state.player == MOUSE
        sides = squares_of(mouse, is_turned), squares_of(cats, is_turned)
        state.mine, state.theirs = sides[state.player], sides[1 - state.player]

    def write_position(self, state: Chase) -> str:
        mouse, cats = animals(state)
        return f"{_SIDE_LETTERS[state.player]}:M{mouse}:C{','.join(map(str, cats))}"

    def action_text(self, state: Chase, action: int) -> str:
        return "-".join(str(numbers_of(end, state.player == MOUSE)[0]) for end in trace(action))

    def ending(self, state: Chase) -> str:
        if state.winner == CATS:
            return "The mouse is shut in."
        mouse, cats = animals(state)
        is_past = (mouse - 1) // 4 <= (min(cats) - 1) // 4
        return "The mouse has got past the cats." if is_past else "No cat can step."

    def plane_layout(self) -> PlaneLayout:
        steps = [divmod(action, SQUARES) for action in range(self.num_actions)]
        return PlaneLayout(checkerboard.plane_cells(), [0, SQUARES], steps)

    def solver(self) -> ChaseSolver:
        return ChaseSolver(self)

    def draw(self, state: Chase, viewer: int | None, last: LastMove[Chase] | None) -> Scene:
        return draw_position(*animals(state), last)

    def board_text(self, state: Chase, viewer: int | None, paint: Paint) -> str:
        mouse, cats = animals(state)
        letters = {mouse: paint("M", MOUSE), **dict.fromkeys(cats, paint("C", CATS))}
        board = checkerboard.board_text(lambda number: f" {letters.get(number, '.')} ")
        return f"{board}\n{paint('M', MOUSE)} mouse (player_0), {paint('C', CATS)} cats (player_1)"
