"""The class `ChineseCheckers`: its options, its notation and its inputs for networks."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ludotheque.core.boards import PlaneLayout
from ludotheque.core.game import Game, Paint, Symmetry
from ludotheque.core.rules import Rules
from ludotheque.games.chinese_checkers import drawing
from ludotheque.games.chinese_checkers import rules as heuristic
from ludotheque.games.chinese_checkers.rules import (
    EDGE,
    EMPTY,
    MOST_PEGS,
    SIZE_FOR_PEGS,
    STARTING_POINTS,
    WALL,
    Star,
    apply,
    begin,
    deal,
    from_view,
    holes_around,
    moves_left,
    observe,
    places,
    position_hash,
)
from ludotheque.games.chinese_checkers.solver import PEGS, PLAYERS, StarSolver
from ludotheque.jit.bits import COUNTER_BITS
from ludotheque.render.scene import LastMove, Scene
from ludotheque.support import options
from ludotheque.support.errors import InputError, shorten


class ChineseCheckers(Game[Star]):
    """A race of pegs across a star, for two to six players."""

    name = "chinese_checkers"
    own_options = {
        "players": options.integer(2, 2, 6, "how many play"),
        "pegs": options.choice(10, SIZE_FOR_PEGS, "pegs for each player, on a star to match"),
        "win_rule": options.choice(
            "all", ("all", "filled"), "filled also wins with a goal that others' pegs help to fill"
        ),
        "max_turns": options.cap(150, "turns for each player before truncation"),
        "first_player": options.first_player(),
        "reward": options.choice("sparse", ("sparse", "progress"), "progress adds shaping"),
        "shaping_weight": options.number(0.05, 0, 100, "the reward for one step of progress"),
        "shaping_discount": options.number(1.0, 0, 1, "the discount of the shaping's potential"),
    }
    start_options = ("first_player",)
    mixable_options = ("win_rule",)
    rules = Rules(
        Star,
        begin,
        apply,
        observe,
        heuristic.prefer,
        heuristic.evaluate,
        deal,
        position_hash=position_hash,
        moves_left=moves_left,
    )
    has_payoffs = False
    is_long = True
    playout_actions = 0
    position_example = "0:000" + "." * 31 + "111 (with pegs=3)"

    def configure(self) -> None:
        self.players = self.options["players"]
        self.places = places(SIZE_FOR_PEGS[self.options["pegs"]])
        self.num_actions = len(self.places) + 1
        planes = (self.players + 1 + (self.players > 2)) * len(self.places)
        self.observation_size = planes + COUNTER_BITS + 1 + self.players
        self.clock_entries = range(planes, planes + COUNTER_BITS)

    def write_options(self, state: Star) -> None:
        state.peg_count, state.holes = self.options["pegs"], len(self.places)
        state.star_size = SIZE_FOR_PEGS[state.peg_count]
        state.points[: self.players] = STARTING_POINTS[self.players]
        state.filled_wins = self.options["win_rule"] == "filled"
        state.turn_limit = (self.options["max_turns"] or 0) * self.players
        state.random_first = self.options["first_player"] == "random"
        if self.options["reward"] == "progress":
            state.shaping_weight = self.options["shaping_weight"]
            state.shaping_discount = self.options["shaping_discount"]

    def set_up(self, state: Star) -> None:
        home = range(state.peg_count)
        self._lay_out(
            state, [[from_view(state, seat, hole) for hole in home] for seat in range(self.players)]
        )

    def _lay_out(self, state: Star, holes_by_player: list[list[int]]) -> None:
        state.owner[:] = [EMPTY] * state.holes + [WALL] * (len(state.owner) - state.holes)
        for player, holes in enumerate(holes_by_player):
            for peg, hole in enumerate(holes):
                state.owner[hole] = player
                state.pegs[player * MOST_PEGS + peg] = hole

    def read_position(self, state: Star, text: str) -> None:
        tidy = re.sub(r"\s", "", text).replace("…", "...")
        parts = re.fullmatch(r"([0-9]):([^:]*)(?::([0-9]{1,3}))?", tidy)
        if not parts:
            raise InputError("it needs the player to move, a colon and a character for each hole")
        digits = "012345"[: self.players]
        state.player = digits.index(options.one_of("player to move", parts[1], digits))
        marks = parts[2]
        if len(marks) != state.holes:
            raise InputError(f"it has {len(marks)} holes, and this star has {state.holes}")
        if stray := set(marks) - {".", *digits}:
            raise InputError(f"a hole is '.' or one of {', '.join(digits)}, not {min(stray)!r}")
        for digit in digits:
            if marks.count(digit) != state.peg_count:
                raise InputError(
                    f"player {digit} has {marks.count(digit)} pegs instead of {state.peg_count}"
                )
        self._lay_out(
            state, [[hole for hole, mark in enumerate(marks) if mark == digit] for digit in digits]
        )
        if parts[3]:
            state.picked, state.mid_move = int(parts[3]), 1
            if marks[state.picked : state.picked + 1] != parts[1]:
                raise InputError(f"the picked hole {shorten(parts[3])} holds no peg of the mover")

    def write_position(self, state: Star) -> str:
        marks = "".join(
            "." if owner == EMPTY else str(owner) for owner in state.owner[: state.holes]
        )
        return f"{state.player}:{marks}" + (f":{state.picked}" if state.mid_move else "")

    def action_text(self, state: Star, action: int) -> str:
        if action == state.holes or state.mid_move:
            return self.move_text(state, [action])
        return f"pick {from_view(state, state.player, action)}"

    def move_text(self, state: Star, actions: Sequence[int]) -> str:
        if actions[0] == state.holes:
            return "pass"
        holes = [from_view(state, state.player, action) for action in actions]
        return f"{state.picked if state.mid_move else holes[0]}-{holes[-1]}"

    def ending(self, state: Star) -> str:
        return f"player_{state.winner}'s goal is full."

    def curriculum(self) -> list[dict[str, Any]]:
        """Under `win_rule=all`, a beginner who leaves a peg at home stops anybody from winning."""
        return [{"win_rule": "filled"}] if self.options["win_rule"] == "all" else []

    @property
    def truncation_advice(self) -> str:
        if self.options["win_rule"] == "filled":
            return ""
        return "a peg left at home blocks a goal for ever under win_rule=all; try win_rule=filled"

    def plane_layout(self) -> PlaneLayout:
        """The star is sheared onto a square grid, so its six neighbours fit a 3×3 kernel."""
        holes, reach = len(self.places), 2 * SIZE_FOR_PEGS[self.options["pegs"]]
        cells = [(reach + down, reach + across) for across, down, _ in self.places]
        boards = range(0, self.clock_entries[0], holes)
        return PlaneLayout(cells, boards, [*((0, hole) for hole in range(holes)), None])

    def symmetries(self) -> list[Symmetry]:
        """With more than two players, a mirror would reverse the order of play."""
        if self.players > 2:
            return []
        holes = len(self.places)
        mirror = [self.places.index(place[::-1]) for place in self.places]
        planes = [plane * holes + hole for plane in range(self.players + 1) for hole in mirror]
        return [
            Symmetry(range(self.observation_size), range(self.num_actions)),
            Symmetry([*planes, *range(len(planes), self.observation_size)], [*mirror, holes]),
        ]

    def windows(self) -> list[list[int]]:
        """A window shows my pegs, all the pegs within three hops, and the picked peg.

        A hole beyond the edge counts as occupied.
        """
        holes, zero, one = len(self.places), self.observation_size, self.observation_size + 1
        in_the_way = self.players if self.players > 2 else 1
        parts = [(0, 4, zero), (in_the_way, 6, one), (in_the_way + 1, 2, zero)]
        windows = [
            [
                outside if hole == EDGE else plane * holes + hole
                for plane, reach, outside in parts
                for hole in holes_around(self.places, centre, reach)
            ]
            for centre in self.places
        ]
        return [*windows, [zero] * len(windows[0])]

    def solver(self) -> StarSolver | None:
        """Only the small star for two is solved."""
        return StarSolver(self) if (self.players, self.options["pegs"]) == (PLAYERS, PEGS) else None

    def draw(self, state: Star, viewer: int | None, last: LastMove[Star] | None) -> Scene:
        return drawing.draw(state, last)

    def board_text(self, state: Star, viewer: int | None, paint: Paint) -> str:
        """Every hole shows its number, and a peg its owner's letter before that."""
        lines = []
        for _, row in groupby(enumerate(self.places), lambda entry: entry[1][1]):
            holes = list(row)
            right, _, left = holes[0][1]
            line = "   " * (3 * state.star_size + right - left)
            for hole, _ in holes:
                owner = state.owner[hole]
                label = f"{hole}" if owner == EMPTY else f"[{'ABCDEF'[owner]}{hole}]"
                line += f"{label:^6}" if owner == EMPTY else paint(f"{label:^6}", owner)
            lines.append(line.rstrip())
        legend = [f"{paint('ABCDEF'[seat], seat)} player_{seat}" for seat in range(self.players)]
        return "\n".join([*lines, ", ".join(legend)])
