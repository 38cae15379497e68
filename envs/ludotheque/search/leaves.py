"""The value of a position at which a search stops, in the game's own units."""

from typing import Any, NamedTuple, Self

from ludotheque.core import rules
from ludotheque.core.game import Game
from ludotheque.core.outcome import utility
from ludotheque.jit.compiler import rule
from ludotheque.jit.fields import NOBODY, PLAYING, Fields


class Returns(NamedTuple):
    """What compiled code needs to know of a game's `type`."""

    has_payoffs: bool
    lowest: float
    highest: float
    scale: float

    @classmethod
    def of(cls, game: Game[Any]) -> Self:
        """Those of `game`."""
        kind = game.type
        # A game that starts from a given position may have nothing left to pay.
        lowest, highest = min(kind.min_return, 0.0), max(kind.max_return, 0.0)
        return cls(kind.has_payoffs, lowest, highest, kind.return_scale)


@rule
def is_lost_puzzle(state: Fields, has_payoffs: bool) -> bool:
    """Whether a game of one player has ended with nothing to show for it."""
    is_unwon = state.status != PLAYING and state.winner == NOBODY
    return is_unwon and state.players == 1 and not has_payoffs


@rule
def leaf_value(state: Fields, player: int, has_payoffs: bool) -> float:
    """The utility for `player`, plus the game's guess at what an unfinished game has still to pay.

    A lost puzzle gets that guess too, or a search would see nothing but zeros. That grade only
    guides the search, and is not a value to report.
    """
    value = utility(state, player, has_payoffs)
    if state.status == PLAYING or is_lost_puzzle(state, has_payoffs):
        value += rules.evaluate(state, player)
    return value


@rule
def within_bounds(value: float, state: Fields, player: int, returns: Returns) -> float:
    """A critic's `value` for `player`, cut to what the unfinished `state` can still pay."""
    if not returns.has_payoffs:  # a critic's estimates below a loss still rank the positions
        return min(max(value, -1.0), 1.0)
    paid = state.returns[player]
    return min(max(value, returns.lowest - paid), returns.highest - paid)
