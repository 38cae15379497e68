"""The class `Dames`, which joins the options, the rules, the notation and the picture."""

from collections.abc import Sequence
from typing import NamedTuple

from ludotheque.core.boards import PlaneLayout
from ludotheque.core.game import Game, Paint
from ludotheque.core.rules import Rules
from ludotheque.games import checkerboard
from ludotheque.games.dames import drawing, notation, tablebase
from ludotheque.games.dames import rules as heuristic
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
from ludotheque.jit.fields import NOBODY
from ludotheque.render.scene import LastMove, Scene
from ludotheque.support import options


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
    """Draughts on a board of 8×8, under French, American or Czech rules."""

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
    dialect: notation.Dialect
    """How pictures name the sides and the squares. A game read from PDN has its file's."""

    def configure(self) -> None:
        self.players = 2
        self.num_actions = RESIGN + 1
        self.observation_size = PLANES * checkerboard.SQUARES + COUNTER_BITS + 1
        self.clock_entries = range(PLANES * checkerboard.SQUARES, self.observation_size - 1)
        self._preset = PRESETS[self.options["rules"]]
        self.dialect = notation.usual_dialect(self.options["rules"])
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

    def ending(self, state: Board) -> str:
        if state.winner == NOBODY:
            return f"The kings made {state.draw_after} moves in a row without a capture."
        loser = f"player_{1 - state.winner}"
        if not (state.mine and state.theirs):
            return f"{loser} has no piece left."
        return (
            f"{loser} resigned." if state.winner == state.player else f"{loser} has no move left."
        )

    def plane_layout(self) -> PlaneLayout:
        squares = checkerboard.SQUARES
        steps_and_huffs = [divmod(action, squares) for action in range(RESIGN)]
        boards = range(0, PLANES * squares, squares)
        return PlaneLayout(checkerboard.plane_cells(), boards, [*steps_and_huffs, None])

    def solver(self) -> EndgameSolver:
        """The endgame tablebases, each of which is built when a question first needs it."""
        return EndgameSolver(self)

    def draw(self, state: Board, viewer: int | None, last: LastMove[Board] | None) -> Scene:
        return drawing.draw(state, last, self.dialect)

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
