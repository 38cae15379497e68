"""Dames: its picture, its options, and its parts put together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ludotheque.core.boards import PlaneLayout
from ludotheque.core.game import Game, Paint
from ludotheque.core.rules import Rules
from ludotheque.games import checkerboard
from ludotheque.games.checkerboard import centre_of, draw_board, scene_of
from ludotheque.games.dames import notation, tablebase
from ludotheque.games.dames import rules as heuristic
from ludotheque.games.dames.notation import marked, pieces
from ludotheque.games.dames.rules import (
    FIRST_HUFF,
    PLANES,
    RESIGN,
    Board,
    apply,
    begin,
    deal,
    moves_left,
    observe,
    position_hash,
)
from ludotheque.games.dames.solver import EndgameSolver
from ludotheque.jit.bits import COUNTER_BITS
from ludotheque.render.palette import GOLD, INK, RED, SHADOW, TRAIL, WHITE
from ludotheque.render.scene import Colour, LastMove, Pen, Scene, Side, arc, mix, reuse, squares_in
from ludotheque.support import options

_SIDES = (Side("Black", (62, 58, 66)), Side("White", (251, 247, 236)))
_RADIUS = 24
_PROMPT = "Choose a piece, and then each square that it lands on."
_HUFF_PROMPT = (
    "Your opponent overlooked a capture. You may huff one piece with a red badge, which takes it "
    "off the board, and then still move. Or just move."
)


def _describe(move: str) -> str:
    return f"huff {move[1:]}" if move.startswith("*") else move


def _piece(pen: Pen, colour: Colour, is_king: bool) -> None:
    rim, groove = mix(colour, (0, 0, 0), 0.3), mix(colour, (140, 130, 124), 0.5)
    pen.disc((0.07, 0.2), 1.02, SHADOW)
    pen.disc((0, 0.12), 1, rim, INK, 0.05)
    pen.disc((0, 0), 1, colour, INK, 0.05)
    pen.ring((0, 0), 0.78, groove, 0.05)
    if is_king:
        _crown(pen)
    else:
        pen.ring((0, 0), 0.54, groove, 0.05)
        pen.ring((0, 0), 0.3, groove, 0.05)


def _crown(pen: Pen) -> None:
    edge = (122, 78, 12)
    tips = [(-0.54, -0.26), (0, -0.46), (0.54, -0.26)]
    outline = [(-0.42, 0.4), tips[0], (-0.24, 0.02), tips[1], (0.24, 0.02), tips[2], (0.42, 0.4)]
    pen.polygon(outline, GOLD, edge, 0.06)
    pen.line([(-0.44, 0.24), (0.44, 0.24)], edge, 0.05)
    for tip in tips:
        pen.disc(tip, 0.1, GOLD, edge, 0.05)


def _huffable(pen: Pen) -> None:
    """A dashed ring, and a badge with a puff of breath."""
    for start in range(0, 360, 30):
        pen.line(arc((0, 0.05), 1.2, 1.2, start, start + 16, 3), RED, 0.12)
    badge = pen.at((0.85, -0.85), 0.46)
    badge.disc((0, 0), 1, RED, WHITE, 0.14)
    badge.line([(-0.58, -0.16), *arc((0.16, -0.38), 0.22, 0.22, 90, -150, 8)], WHITE, 0.15)
    badge.line([(-0.58, 0.18), *arc((0.32, 0.36), 0.18, 0.18, -90, 130, 8)], WHITE, 0.15)


def _cross_out(pen: Pen) -> None:
    for side in pen.both_sides():
        side.line([(-0.4, -0.4), (0.4, 0.4)], RED, 0.18)


def draw_position(board: Board, last: LastMove[Board] | None) -> Scene:
    """The `board`, with the move `last` and what it took."""
    pen = Pen()
    path = [int(square) for square in squares_in(last.text) if square.isdigit()] if last else []
    draw_board(pen, path)

    def pen_on(number: int) -> Pen:
        return pen.at(centre_of(number)).at((1.5, 1), _RADIUS)

    standing = pieces(board)
    for number, (owner, is_king) in standing.items():
        reuse(pen_on(number), _piece, _SIDES[owner].colour, is_king)
    for number, (owner, _) in pieces(last.before).items() if last else ():
        if last and owner != last.before.player and number not in standing:
            pen_on(number).disc((0, 0), 0.8, (*_SIDES[owner].colour, 130))
            _cross_out(pen_on(number))
    for number in marked(board, board.taken):
        _cross_out(pen_on(number))
    for number in marked(board, board.jumper):
        pen_on(number).ring((0, 0.05), 1.18, TRAIL, 0.12)
    for number in marked(board, board.huffable):
        _huffable(pen_on(number))
    prompt = _HUFF_PROMPT if board.huffable else _PROMPT
    return replace(scene_of(pen, _SIDES), prompt=prompt, describe=_describe)


class Preset(NamedTuple):
    flying_kings: bool
    victims_stay: bool
    kings_capture_first: bool
    huffing: bool


PRESETS = {
    "leaflet": Preset(
        flying_kings=True, victims_stay=False, kings_capture_first=False, huffing=True
    ),
    "american": Preset(
        flying_kings=False, victims_stay=True, kings_capture_first=False, huffing=False
    ),
    "czech": Preset(flying_kings=True, victims_stay=True, kings_capture_first=True, huffing=False),
}


class Dames(Game[Board]):
    name = "dames"
    own_options = {
        "rules": options.choice("leaflet", PRESETS, "the preset"),
        "huffing": options.optional(
            options.flag(None, "whether a capture may be overlooked; none follows the preset")
        ),
        "allow_resign": options.flag(False, "whether resigning is legal"),
        "draw_after": options.cap(80, "moves without a capture, a huff or a man's move that draw"),
        "first_player": options.first_player(),
    }
    start_options = ("first_player",)
    rules = Rules(
        Board,
        begin,
        apply,
        observe,
        heuristic.prefer,
        heuristic.evaluate,
        deal,
        urgency=heuristic.urgency,
        position_hash=position_hash,
        moves_left=moves_left,
        probe=tablebase.probe,
    )
    search = "alphabeta"
    position_example = "B:W21,K22:B1,2"
    record_formats = {".pdn": "ludotheque.games.dames.pdn"}

    def configure(self) -> None:
        self.players = 2
        self.num_actions = RESIGN + 1
        self.observation_size = PLANES * checkerboard.SQUARES + COUNTER_BITS + 1
        self.clock_entries = range(PLANES * checkerboard.SQUARES, self.observation_size - 1)
        self._preset = PRESETS[self.options["rules"]]
        if self.options["huffing"] == self._preset.huffing:  # equal games get equal options
            self.options["huffing"] = None
        elif self.options["huffing"] is not None:
            self._preset = self._preset._replace(huffing=self.options["huffing"])
        if self._preset.huffing:  # random playouts would overlook nearly every capture
            self.guided_playouts, self.playout_actions = True, 6
        huffs = [] if self._preset.huffing else range(FIRST_HUFF, RESIGN)
        self.unused_actions = [*huffs] if self.options["allow_resign"] else [*huffs, RESIGN]

    def write_options(self, state: Board) -> None:
        for field, value in self._preset._asdict().items():
            setattr(state, field, value)
        state.allow_resign = self.options["allow_resign"]
        state.draw_after = self.options["draw_after"] or 0
        state.random_first = self.options["first_player"] == "random"

    def set_up(self, state: Board) -> None:
        notation.read_position(state, "B:W21-32:B1-12")

    def read_position(self, state: Board, text: str) -> None:
        notation.read_position(state, text)

    def write_position(self, state: Board) -> str:
        return notation.write_position(state)

    def action_text(self, state: Board, action: int) -> str:
        return notation.move_text(state, [action])

    def move_text(self, state: Board, actions: Sequence[int]) -> str:
        return notation.move_text(state, actions)

    def matching_moves(self, typed: str, moves: Sequence[str]) -> list[str]:
        return notation.matching_moves(typed, moves)

    def plane_layout(self) -> PlaneLayout:
        squares = checkerboard.SQUARES
        steps_and_huffs = [divmod(action, squares) for action in range(RESIGN)]
        boards = range(0, PLANES * squares, squares)
        return PlaneLayout(checkerboard.plane_cells(), boards, [*steps_and_huffs, None])

    def solver(self) -> EndgameSolver:
        """The endgame tablebases, each of which is built when a question first needs it."""
        return EndgameSolver(self)

    def draw(self, state: Board, viewer: int | None, last: LastMove[Board] | None) -> Scene:
        return draw_position(state, last)

    def board_text(self, state: Board, viewer: int | None, paint: Paint) -> str:
        pieces = notation.pieces(state)
        huffable = notation.marked(state, state.huffable)

        def symbol(number: int) -> str:
            if number not in pieces:
                return " . "
            owner, is_king = pieces[number]
            letter = notation.SIDES[owner] if is_king else notation.SIDES[owner].lower()
            return f" {paint(letter, owner)}{'*' if number in huffable else ' '}"

        legend = f"{paint('b', 0)} player_0, {paint('w', 1)} player_1, capitals kings, * huffable"
        return f"{checkerboard.board_text(symbol)}\n{legend}"
