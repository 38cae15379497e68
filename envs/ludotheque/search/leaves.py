"""What a search takes a position to be worth when it looks no further."""

from ludotheque.core import rules
from ludotheque.core.outcome import utility
from ludotheque.jit.compiler import rule
from ludotheque.jit.fields import NOBODY, PLAYING, Fields


@rule
def leaf_value(state: Fields, player: int, has_payoffs: bool) -> float:
    """The utility for `player`, plus the game's guess at what an unfinished game has still to pay.

    A lost puzzle gets that guess too, or a search would see nothing but zeros. That grade only
    guides the search, and is not a value to report.
    """
    is_lost_puzzle = state.players == 1 and state.winner == NOBODY and not has_payoffs
    value = utility(state, player, has_payoffs)
    if state.status == PLAYING or is_lost_puzzle:
        value += rules.evaluate(state, player)
    return value
