"""Solitaire: its picture, its options and its notation."""

import re
from typing import Any

from ludotheque.core.boards import PlaneLayout
from ludotheque.core.game import Game, Paint, Symmetry
from ludotheque.core.rules import Rules
from ludotheque.games.solitaire import rules as heuristic
from ludotheque.games.solitaire.rules import (
    CENTRE,
    FULL,
    HOLE_AT,
    HOLES,
    JUMPS,
    MOST_PEGS,
    NAMES,
    PLACES,
    SYMMETRIES,
    Cross,
    apply,
    begin,
    deal,
    observe,
)
from ludotheque.games.solitaire.solver import SolitaireSolver
from ludotheque.jit.bits import bits_of
from ludotheque.render import pieces
from ludotheque.render.palette import DARK_WOOD, FELT, LIGHT_WOOD, SHADOW, TRAIL, WOOD
from ludotheque.render.scene import (
    BOARD_SIZE,
    LastMove,
    Pen,
    Scene,
    Side,
    Spot,
    mix,
    reuse,
    rounded_box,
    squares_in,
)
from ludotheque.support import options
from ludotheque.support.errors import InputError, shorten

_DIRECTIONS = ((-1, 0), (0, -1), (0, 1), (1, 0))
# Some write "o" for an empty hole, so it goes with no other mark for a peg.
_PEG_MARKS, _EMPTY_MARKS = set("ox1"), set(".0_-")
_PEG = (186, 44, 58)
_PROMPT = "Choose a peg, and then the hole that it jumps to."
_STEP = 64
_MIDDLE = BOARD_SIZE / 2, BOARD_SIZE / 2
_CENTRES = [
    (_MIDDLE[0] + (column - 3) * _STEP, _MIDDLE[1] + (row - 3) * _STEP) for row, column in PLACES
]


def _place(origin: int, over: int) -> tuple[int, int]:
    (row, column), (next_row, next_column) = PLACES[origin], PLACES[over]
    return _DIRECTIONS.index((next_row - row, next_column - column)), origin


def _board(pen: Pen) -> None:
    pen.polygon(rounded_box(_MIDDLE, BOARD_SIZE, BOARD_SIZE, 0), FELT)
    pen.disc((_MIDDLE[0] + 3, _MIDDLE[1] + 5), 268, SHADOW)
    pen.disc(_MIDDLE, 266, WOOD, DARK_WOOD, 3)
    pen.disc(_MIDDLE, 246, LIGHT_WOOD, DARK_WOOD, 3)
    groove = mix(LIGHT_WOOD, WOOD, 0.4)
    for origin, _, target in JUMPS:
        if origin < target:
            pen.line([_CENTRES[origin], _CENTRES[target]], groove, 2)
    pen.ring(_CENTRES[CENTRE], 19, groove, 2)
    for name, (x, y) in zip(NAMES, _CENTRES, strict=True):
        pen.label(name, (x - 23, y - 24), 14, mix(WOOD, DARK_WOOD, 0.7))
    for centre in _CENTRES:
        pieces.hole(pen.at(centre, 11), LIGHT_WOOD)


def draw_position(cross: Cross, last: LastMove[Cross] | None) -> Scene:
    """Draw the pegs, and mark the last jump."""
    pen = Pen()
    reuse(pen, _board)
    if last:
        (x, y), (to_x, to_y) = (_CENTRES[NAMES.index(name)] for name in squares_in(last.text))
        pen.disc(((x + to_x) / 2, (y + to_y) / 2), 19, (*_PEG, 70))
        pen.arrow([(x, y), (x + (to_x - x) * 0.78, y + (to_y - y) * 0.78)], TRAIL, 5)
        pen.disc((x, y), 6, TRAIL)
        pen.ring((to_x, to_y), 24, TRAIL, 3)
    for hole, centre in enumerate(_CENTRES):
        if cross.pegs >> hole & 1:
            reuse(pen.at(centre, 20), pieces.peg, _PEG)
    spots = {name: Spot(at, 54, 54, 27) for name, at in zip(NAMES, _CENTRES, strict=True)}
    return Scene(BOARD_SIZE, BOARD_SIZE, pen.shapes, [Side("", _PEG)], spots, prompt=_PROMPT)


def _check_pegs(name: str, value: Any) -> int | tuple[int, int]:
    if isinstance(value, str):
        value = re.split(r",|\.\.|(?<=\d)\s*+-", value.strip("()[] "))
    ends = value if isinstance(value, list | tuple) else [value]
    counts = [options.whole_number(name, end, 2, MOST_PEGS) for end in ends]
    if len(counts) not in (1, 2) or counts[0] > counts[-1]:
        raise InputError(f"{name} must be a number or a range (low, high), not {shorten(value)}")
    return counts[0] if counts[0] == counts[-1] else (counts[0], counts[1])


class Solitaire(Game[Cross]):
    """Peg solitaire on the English cross."""

    name = "solitaire"
    own_options = {
        "goal": options.choice("any", ("any", "centre"), "where the last peg must be"),
        "vacancy": options.choice("d4", NAMES, "the hole that starts empty"),
        "pegs": options.optional(
            options.Option(
                None,
                f"2 to {MOST_PEGS}, a range (low, high)",
                "start from a random solvable position with this many pegs",
                _check_pegs,
                is_plain=True,
            )
        ),
        "reward": options.choice("sparse", ("sparse", "dense"), "dense adds 1/31 for each jump"),
    }
    start_options = ("vacancy", "pegs")
    rules = Rules(Cross, begin, apply, observe, heuristic.prefer, heuristic.evaluate, deal)
    solo = True
    has_payoffs = False
    opening_moves = 0
    position_example = "oooooooooooooooo.oooooooooooooooo"

    def configure(self) -> None:
        self.players = 1
        self.num_actions = len(JUMPS)
        self.observation_size = HOLES
        if self.options["pegs"] and self.options["vacancy"] != NAMES[CENTRE]:
            raise InputError("vacancy and pegs both choose the start; give only one of them")

    def write_options(self, state: Cross) -> None:
        state.must_end_on_centre = self.options["goal"] == "centre"
        state.dense = self.options["reward"] == "dense"
        pegs = self.options["pegs"] or 0
        state.fewest_pegs, state.most_pegs = pegs if isinstance(pegs, tuple) else (pegs, pegs)

    def set_up(self, state: Cross) -> None:
        state.pegs = FULL ^ 1 << NAMES.index(self.options["vacancy"])

    def read_position(self, state: Cross, text: str) -> None:
        holes = re.sub(r"\s", "", text).lower().replace("…", "...")
        if stray := set(holes) - _PEG_MARKS - _EMPTY_MARKS:
            raise InputError(f"a hole is 'o' or '.', not {min(stray)!r}")
        pegs = set(holes) & _PEG_MARKS
        if len(pegs) > 1 or len(set(holes) - pegs) > 1 or set(holes) == {"o", "0"}:
            marks = " and ".join(map(repr, sorted(set(holes))))
            raise InputError(f"with {marks}, it is unclear which are pegs; use 'o' and '.'")
        if len(holes) != HOLES:
            raise InputError(f"it has {len(holes)} holes, and the board has {HOLES}")
        state.pegs = bits_of(hole for hole, mark in enumerate(holes) if mark in pegs)
        if not 1 <= (count := state.pegs.bit_count()) <= MOST_PEGS:
            raise InputError(f"it has {count} pegs, and a game has 1 to {MOST_PEGS}")

    def write_position(self, state: Cross) -> str:
        return "".join(".o"[state.pegs >> hole & 1] for hole in range(HOLES))

    def action_text(self, state: Cross, action: int) -> str:
        origin, _, target = JUMPS[action]
        return f"{NAMES[origin]}-{NAMES[target]}"

    def ending(self, state: Cross) -> str:
        if (left := state.pegs.bit_count()) > 1:
            return f"{left} pegs are left, and none can jump."
        is_astray = state.must_end_on_centre and state.pegs != 1 << CENTRE
        return "One peg is left, but not on the centre." if is_astray else "One peg is left."

    def curriculum(self) -> list[dict[str, Any]]:
        """Small solvable starts teach the endings first."""
        is_chosen = self.options["pegs"] or self.options["position"]
        is_usual = not is_chosen and self.options["vacancy"] == NAMES[CENTRE]
        return [{"pegs": [3, 12]}, {"pegs": [13, 22]}] if is_usual else []

    def draw(self, state: Cross, viewer: int | None, last: LastMove[Cross] | None) -> Scene:
        return draw_position(state, last)

    def board_text(self, state: Cross, viewer: int | None, paint: Paint) -> str:
        marks = [paint(mark, 0) if mark == "o" else mark for mark in self.write_position(state)]
        lines = ["  a b c d e f g"]
        for row in range(7):
            holes = [HOLE_AT.get((row, column)) for column in range(7)]
            cells = [" " if hole is None else marks[hole] for hole in holes]
            lines.append(f"{row + 1} {' '.join(cells)}".rstrip())
        return "\n".join(lines)

    def symmetries(self) -> list[Symmetry]:
        actions = {tuple(jump): action for action, jump in enumerate(JUMPS)}
        return [
            Symmetry(holes.tolist(), [actions[tuple(jump)] for jump in holes[JUMPS]])
            for holes in SYMMETRIES
        ]

    def plane_layout(self) -> PlaneLayout:
        places = [_place(origin, over) for origin, over, _ in JUMPS.tolist()]
        return PlaneLayout(PLACES, [0], places)

    def solver(self) -> SolitaireSolver:
        return SolitaireSolver(self)

    def measures(self, state: Cross) -> dict[str, float]:
        left = state.pegs.bit_count()
        return {
            "solved": left == 1,
            "solved_on_centre": state.pegs == 1 << CENTRE,
            "pegs_left": left,
        }
