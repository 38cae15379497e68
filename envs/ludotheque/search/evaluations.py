"""A cache of the network's outputs, for the search of one root.

Iterative deepening and transpositions bring a search back to about half of its positions. The
transposition table does not help with those that it must search again, nor with the leaves.
"""

from ludotheque.core import rules
from ludotheque.jit.compiler import rule, view_rule
from ludotheque.search import transpositions
from ludotheque.search.stack import Evaluation, Stack


@view_rule
def entry_of(stack: Stack, ply: int) -> Evaluation:
    """The entry of the node at `ply`, once `claim` has given it one."""
    return stack.evaluations[stack.frames[ply].evaluation]


@rule
def claim(stack: Stack, ply: int, seat: int) -> bool:
    """Give the node an entry for the view of `seat`. Give whether that is filled already."""
    state, frame, key = stack.line[ply], stack.frames[ply], 0
    is_cached = len(stack.evaluations) > 1
    if is_cached:
        key = transpositions.key_of(stack, state, rules.position_hash(state))
        key ^= stack.cursor[0].salt + seat
    frame.evaluation = key & (len(stack.evaluations) - 1)
    entry = entry_of(stack, ply)
    if is_cached and entry.key == key:
        return True
    entry.key, entry.has_logits = key, False
    return False
