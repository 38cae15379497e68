"""The hash of a position, for a game that gives none of its own."""

from ludotheque.core.chance import scramble
from ludotheque.jit.fields import Fields, layout
from ludotheque.jit.words import word_at, word_count

_FIRST_OWN_WORD = layout(Fields).fields["legal"][1] // 8  # type: ignore[index]


def hash_record(state: Fields) -> int:
    """Hash the player to act and all the game's own fields, its counters included."""
    total = scramble(1 + 2 * state.player + state.mid_move)
    for word in range(_FIRST_OWN_WORD, word_count(state)):
        total = scramble(total ^ word_at(state, word))
    return total
