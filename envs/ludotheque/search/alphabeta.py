"""Alpha-beta, for zero-sum games of two players with no chance and no secrets."""

from ludotheque.jit.compiler import rule
from ludotheque.networks.compiled import Network
from ludotheque.search import negamax
from ludotheque.search.deepening import DeepeningSearch, deepening_kernel
from ludotheque.search.stack import Stack


@rule
def _open_node(stack: Stack, network: Network, ply: int, first: int) -> int:
    score, first = negamax.look_up(stack, ply, first)
    if score != negamax.OPEN:
        return score
    may_stand, is_quiet = negamax.list_children(stack, ply)
    mover = stack.line[ply].player
    return negamax.evaluate_and_rank(
        stack, network, ply, first, mover, may_stand, is_quiet, may_be_futile=True
    )


class AlphaBetaSearch(DeepeningSearch):
    """Both players try all their actions, and each position is evaluated for its mover."""

    name = "alphabeta"
    kernel = staticmethod(deepening_kernel(_open_node))
