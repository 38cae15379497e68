"""Dames as a picture, with the colours and the squares' names of a `Dialect`."""

from dataclasses import replace
from functools import cache

from ludotheque.games.checkerboard import SQUARES, Diagram, diagram_of, draw_board, scene_of
from ludotheque.games.dames.notation import Dialect, marked, pieces
from ludotheque.games.dames.rules import Board
from ludotheque.render.palette import GOLD, INK, RED, SHADOW, TRAIL, WHITE
from ludotheque.render.scene import Colour, LastMove, Pen, Scene, Side, arc, mix, reuse, squares_in

_COLOURS = {"Black": (62, 58, 66), "White": (251, 247, 236)}
_RADIUS = 23
_PROMPT = "Choose a piece, and then each square that it lands on."
_HUFF_PROMPT = (
    "Your opponent overlooked a capture. You may huff one piece with a red badge, which takes it "
    "off the board, and then still move. Or just move."
)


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


@cache
def _diagram(dialect: Dialect) -> Diagram:
    return diagram_of([dialect.write_squares(str(number)) for number in range(1, SQUARES + 1)])


def draw(board: Board, last: LastMove[Board] | None, dialect: Dialect) -> Scene:
    """Draw the pieces, and mark the last move and what it took."""
    pen, diagram = Pen(), _diagram(dialect)
    sides = [Side(name, _COLOURS[name]) for name in dialect.colours]
    path = [int(square) for square in squares_in(last.text) if square.isdigit()] if last else []
    draw_board(pen, diagram, path)

    def pen_on(number: int) -> Pen:
        return pen.at(diagram.centres[number]).at((4, 3.5), _RADIUS)

    standing = pieces(board)
    for number, (owner, is_king) in standing.items():
        reuse(pen_on(number), _piece, sides[owner].colour, is_king)
    for number, (owner, _) in pieces(last.before).items() if last else ():
        if last and owner != last.before.player and number not in standing:
            pen_on(number).disc((0, 0), 0.8, (*sides[owner].colour, 130))
            _cross_out(pen_on(number))
    for number in marked(board, board.taken):
        _cross_out(pen_on(number))
    for number in marked(board, board.jumper):
        pen_on(number).ring((0, 0.05), 1.18, TRAIL, 0.12)
    for number in marked(board, board.huffable):
        _huffable(pen_on(number))
    return replace(
        scene_of(pen, diagram, sides),
        prompt=_HUFF_PROMPT if board.huffable else _PROMPT,
        describe=lambda move: dialect.write_squares(move).replace("*", "huff "),
        notation=dialect.write_squares,
        confirmations={"resign": "Resign, and lose this game?"},
    )
