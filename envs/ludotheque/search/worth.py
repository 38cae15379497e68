"""What the two searches share."""

from ludotheque.core import rules
from ludotheque.jit.compiler import rule
from ludotheque.jit.fields import NOBODY, PLAYING, Fields


def lowest_worth(players: int) -> float:
    """Of a loss."""
    return -1.0 / max(players - 1, 1)


@rule
def worth(state: Fields, player: int) -> float:
    """The result for a player, without shaping; the game's own guess where there is none yet."""
    if state.winner != NOBODY:
        return 1.0 if state.winner == player else -1.0 / (state.players - 1)
    # A lost solo game is still graded, or a search would see nothing but zeros.
    if state.status == PLAYING or state.players == 1:
        return rules.evaluate(state, player)
    return 0.0
