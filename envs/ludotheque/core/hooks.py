"""The optional parts of a game, grouped by what they are for. `Game` inherits them all.

Each has a default that works, so an author overrides only those that the game needs.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic

from ludotheque.core.game_type import GameType
from ludotheque.core.state import Paint
from ludotheque.jit.fields import F
from ludotheque.render.scene import LastMove, Scene


def tidy_move(text: str) -> str:
    """A move without the spaces, capitals and typographic signs that people add."""
    return re.sub(r"\s", "", text).lower().replace("–", "-").replace("—", "-").replace("×", "x")


class NotationHooks(Generic[F]):
    """How moves are written and read."""

    position_example: ClassVar[str] = ""
    """An example for the error that is raised when a position cannot be read."""
    record_formats: ClassVar[Mapping[str, str]] = {}
    """Further record formats, as {file suffix: module name}. Each module has the functions
    `recognises`, `read` and `write`."""

    def action_text(self, state: F, action: int) -> str:
        """Return a legal action in words. By default, that is its number."""
        return str(action)

    def move_text(self, state: F, actions: Sequence[int]) -> str:
        """Return the text of the whole move that these legal actions make."""
        return self.action_text(state, actions[0])

    def matching_moves(self, typed: str, moves: Sequence[str]) -> list[str]:
        """Return the legal moves that a text which somebody typed could mean."""
        return [move for move in moves if tidy_move(move) == tidy_move(typed)]


class DisplayHooks(Generic[F]):
    """How a position is shown to people."""

    type: GameType
    write_position: Any

    def narrate(self, state: F) -> str:
        """Describe what the last action caused besides the move itself, such as a card's effect."""
        return ""

    def ending(self, state: F) -> str:
        """Say why a finished game ended, in a sentence such as "player_1 has no move left."

        Every player is told it, so it may name only the cards that the rules turn over.
        """
        return ""

    def board_text(self, state: F, viewer: int | None, paint: Paint) -> str:
        """Return the board as text, showing only what the player `viewer` may see.

        `viewer` is None for an onlooker. `paint(text, player)` gives a text that player's colour.
        By default this returns the position's text, or nothing if part of it is hidden.
        """
        return "" if self.type.has_secrets else self.write_position(state)

    def draw(self, state: F, viewer: int | None, last: LastMove[F] | None) -> Scene | None:
        """Return a `Scene` of the position as `viewer` sees it, with the `last` move marked.

        With None, the default, pictures show the `board_text`.
        """
        return None


class ResultHooks(Generic[F]):
    """What is known of a game's results, and what reports say about them."""

    options: dict[str, Any]

    has_chance: bool | None = None
    """Whether these options use chance. None detects it, by whether the rules call `draw`."""
    has_payoffs: bool | None = None
    """Whether `award` pays the game's result, and not only shaping. None detects it."""
    return_bounds: tuple[float, float] | None = None
    """The lowest and the highest return in a game with payoffs. Stating them narrows the intervals
    in reports, and helps the searches."""
    is_long = False
    """Set it to True if random play hardly ever ends a game."""
    opening_moves = 4
    """How many random moves an evaluation begins with, so that its games differ."""

    @property
    def has_shaping(self) -> bool:
        """Whether these options add shaping rewards. By convention, the option is `reward`."""
        return bool(self.options.get("reward", "sparse") != "sparse")

    @property
    def truncation_advice(self) -> str:
        """Advice to add to the warning that many games of a match were truncated."""
        return ""

    def measures(self, state: F) -> dict[str, float]:
        """Return named figures about a finished game, which `evaluate` then averages."""
        return {}


class SearchHooks:
    """What helps the searches, the solvers and the learners."""

    search: ClassVar[str] = "gumbel"
    """The algorithm of `AGENT@N`. It is `"gumbel"`, or may be `"alphabeta"` in a game of two
    players with no chance and no hidden information."""
    playout_actions = 1000
    """The most actions in a rollout of `mcts:N`, after which it calls `Rules.evaluate`."""
    guided_playouts = False
    """Whether rollouts follow `Rules.prefer`, instead of being random."""

    def curriculum(self) -> list[dict[str, Any]]:
        """Return changes to the options under which a beginner can win, the easiest first.

        Training begins some of its games under each. They may change only `position`, the
        `start_options` and the `mixable_options`.
        """
        return []

    def solver(self) -> Any:
        """Return a `Solver`, which gives perfect play, or None if the game has none."""
        return None
