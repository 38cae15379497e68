"""When iterative deepening stops. In a game, easy moves leave their budget to hard ones."""

import numpy as np

from ludotheque.jit.compiler import rule
from ludotheque.search import memory
from ludotheque.search.stack import WIN, Stack

# The share of a budget after which no iteration begins, by how many in a row kept the best action.
_TOO_LATE = np.geomspace(1.28, 0.38, 7)
_BUDGETS_TO_FINISH = 2  # an iteration that is cut short tells little
_REFUTED_BY = 0.05  # a fall in the root's value between iterations, as a share of the return scale


@rule
def is_settled(stack: Stack) -> bool:
    """Between two iterations: whether a deeper one would be of no use."""
    cursor, settings = stack.cursor[0], stack.settings
    depth = cursor.iteration
    is_proven = settings.is_selective and depth > 0 and WIN - abs(cursor.score) <= depth
    too_late = _TOO_LATE[min(depth - cursor.stable_since, len(_TOO_LATE) - 1)]
    is_late = memory.can_even_out(stack) and cursor.nodes > too_late * cursor.budget
    return is_proven or is_late or depth == settings.most_depth


@rule
def is_out_of_budget(stack: Stack) -> bool:
    """Within an iteration. It goes on for longer while its best action has just been refuted."""
    cursor, root = stack.cursor[0], stack.frames[0]
    if cursor.nodes < cursor.budget:
        return False
    drop = _REFUTED_BY * stack.returns.scale * stack.score_unit
    if cursor.iteration > 1 and root.tried > 0 and cursor.score < cursor.last_score - drop:
        return cursor.nodes >= stack.settings.overrun * cursor.budget
    return not memory.can_even_out(stack) or cursor.nodes >= _BUDGETS_TO_FINISH * cursor.budget
