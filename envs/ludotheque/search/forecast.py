"""The forecasting search, for three or more players or a fixed opponent, and no chance or secrets.

Only the searcher chooses. Each other player is forecast to take the action that a network thinks
likeliest, which costs no depth. So a value of 1 is a forecast, and no proof. Every position is
evaluated from the searcher's own observation, which takes a network with one-sided values.
"""

from ludotheque.core.flow import NO_ACTION
from ludotheque.jit.compiler import rule
from ludotheque.networks import compiled
from ludotheque.networks.compiled import Network
from ludotheque.search import evaluations, negamax, ordering
from ludotheque.search.deepening import DeepeningSearch, deepening_kernel
from ludotheque.search.stack import Stack


@rule
def _keep_likeliest(stack: Stack, network: Network, ply: int) -> None:
    state, frame = stack.line[ply], stack.frames[ply]
    evaluations.claim(stack, ply, state.player)
    compiled.show(network, state, state.player)
    frame.is_guided = True
    ordering.rank_actions(stack, network, ply, NO_ACTION)
    ordering.take_next(stack, ply)
    frame.to_try = frame.listed = 1


@rule
def _open_node(stack: Stack, network: Network, ply: int, first: int) -> int:
    score, first = negamax.look_up(stack, ply, first)
    if score != negamax.OPEN:
        return score
    may_stand, is_quiet = negamax.list_children(stack, ply)
    searcher = stack.line[0].player
    if stack.line[ply].player != searcher and not may_stand:
        _keep_likeliest(stack, stack.opponent, ply)
        return negamax.OPEN
    return negamax.evaluate_and_rank(
        stack, network, ply, first, searcher, may_stand, is_quiet, may_be_futile=False
    )


class ForecastSearch(DeepeningSearch):
    """The searcher tries all its actions, and the others play the network's likeliest."""

    name = "forecast"
    kernel = staticmethod(deepening_kernel(_open_node))
