"""The class `MouseRace`, which joins the options, the rules, the notation and the picture."""

from ludotheque.core.boards import PlaneLayout
from ludotheque.core.game import Game, Paint
from ludotheque.core.rules import Rules
from ludotheque.games.mouse_race import drawing, layout, notation, words
from ludotheque.games.mouse_race import rules as heuristic
from ludotheque.games.mouse_race.fields import FIRST_SQUARE, NOWHERE, Race
from ludotheque.games.mouse_race.layout import COLOURS
from ludotheque.games.mouse_race.observation import (
    observation_size,
    observe,
    plane_starts,
    square_windows,
)
from ludotheque.games.mouse_race.rules import apply, begin, deal, resample
from ludotheque.jit.bits import COUNTER_BITS, bits_of, indices_of
from ludotheque.render.scene import LastMove, Scene
from ludotheque.support import options


class MouseRace(Game[Race]):
    """A race with a die, face-down cards and a hidden house for each of two to four mice."""

    name = "mouse_race"
    own_options = {
        "players": options.integer(COLOURS, 2, COLOURS, "how many play"),
        "layout": options.optional(
            options.Option(
                None, "a YAML file", "another board and deck", layout.check_layout_option
            )
        ),
        "max_turns": options.cap(200, "turns for each player before truncation"),
    }
    rules = Rules(Race, begin, apply, observe, heuristic.prefer, heuristic.evaluate, deal, resample)
    guided_playouts = True
    opening_moves = 0
    position_example = "player=0 roll=4 mice=0,0 houses=30,27,36,33 cards=cat,push1,…"

    def configure(self) -> None:
        self.layout = self.options["layout"] or layout.shipped_layout()
        self.players = self.options["players"]
        self.num_actions = FIRST_SQUARE + self.layout["track"] + 1
        self.observation_size = observation_size(self.layout["track"], self.players)
        self.clock_entries = range(self.observation_size - COUNTER_BITS, self.observation_size)

    def write_options(self, state: Race) -> None:
        state.track, state.rocket = self.layout["track"], self.layout["rocket"]
        state.house_squares[: layout.HOUSES] = self.layout["houses"]
        state.squares_of_houses[:] = [
            bits_of(self.layout["houses"][house] for house in indices_of(houses))
            for houses in range(len(state.squares_of_houses))
        ]
        state.card_squares = bits_of(layout.card_squares(self.layout))
        state.turn_limit = (self.options["max_turns"] or 0) * self.players
        state.stop = state.trap = NOWHERE

    def set_up(self, state: Race) -> None:
        state.next_player = 1
        state.seen[: self.players] = [1 << player for player in range(self.players)]
        squares, deck = layout.card_squares(self.layout), layout.deck(self.layout)
        for square, card in zip(squares, deck, strict=True):
            state.cards[square] = card

    def read_position(self, state: Race, text: str) -> None:
        notation.read_position(state, text, layout.deck(self.layout))

    def write_position(self, state: Race) -> str:
        return notation.write_position(state)

    def action_text(self, state: Race, action: int) -> str:
        return notation.action_text(state, action)

    def narrate(self, state: Race) -> str:
        return words.narrate(state)

    def ending(self, state: Race) -> str:
        return words.ending(state)

    def plane_layout(self) -> PlaneLayout:
        squares = range(self.layout["track"] + 1)
        return PlaneLayout(
            [(0, square) for square in squares],
            plane_starts(self.layout["track"], self.players),
            [*[None] * FIRST_SQUARE, *((0, square) for square in squares)],
        )

    def windows(self) -> list[list[int]]:
        squares = square_windows(self.layout["track"], self.players)
        return [[self.observation_size] * len(squares[0])] * FIRST_SQUARE + squares

    def draw(self, state: Race, viewer: int | None, last: LastMove[Race] | None) -> Scene:
        return drawing.draw(state, viewer, last)

    def board_text(self, state: Race, viewer: int | None, paint: Paint) -> str:
        return words.board_text(state, viewer, paint)
