"""The exact exploitability of a policy in Leduc poker, with each side's tree already built.

A step is one state of OpenSpiel's tree, so that the two rates compare whole measures.
"""

from ludotheque.agents.policy import PolicyAgent
from ludotheque.attacks.best_response import gains_against
from ludotheque.attacks.game_tree import tree_of
from ludotheque.attacks.strategies import strategy_of
from ludotheque.bench.ours import Workload
from ludotheque.bench.searches import random_policy
from ludotheque.games import make_game

_STATES = 9457


def ours(name: str) -> Workload:
    """In the game `name`. Each measure also runs the network on every information state."""
    from threadpoolctl import ThreadpoolController

    game, pools = make_game(name), ThreadpoolController()
    tree, agent = tree_of(game), PolicyAgent(game, "policy", random_policy(game), sample=True)

    def run() -> int:
        with pools.limit(limits=1, user_api="blas"):  # as the peer; idle threads burn CPU time
            gains_against(tree, strategy_of(tree, agent).chances)
        return _STATES

    return Workload(run)


def open_spiel() -> Workload:
    """Its C++ best responses to a table of chances, which keep their trees between measures."""
    import pyspiel

    game = pyspiel.load_game("leduc_poker")
    policy, start = pyspiel.GetRandomPolicy(game, 0), game.new_initial_state().history_str()
    responses = [pyspiel.TabularBestResponse(game, seat, policy) for seat in range(2)]

    def run() -> int:
        for response in responses:
            response.set_policy(policy)
            response.value(start)
        return _STATES

    return Workload(run)
