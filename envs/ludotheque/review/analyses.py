"""An agent's analyses of the positions of one game, kept and put in terms of whole moves."""

import math
from collections import defaultdict

import numpy as np

from ludotheque.agents.analysis import Analysis
from ludotheque.agents.base import Agent
from ludotheque.core.record import finish_move
from ludotheque.core.state import State
from ludotheque.support.errors import InputError
from ludotheque.support.interrupts import check_interrupt

# This seed deals secrets afresh. A usual one could be the game's own, and deal the true ones again.
FRESH_SEED = 3_141_592_653_589_793
_SMALLEST_SHARE = 0.005  # a move with less weight is not listed


def can_analyse(agent: Agent) -> bool:
    """Whether `agent` has an analysis to give, and does not only choose."""
    try:
        agent.analyse(agent.game.initial_state(0))
    except InputError:
        return False
    return True


def _is_sound(found: object, state: State) -> bool:
    return (
        isinstance(found, Analysis)
        and found.action in state.legal_actions()
        and math.isfinite(found.value)
        and np.shape(found.weights) == (state.game.num_actions,)
        and bool(np.isfinite(found.weights).all())
    )


class AnalysisCache:
    """Asks an `agent` about each position once, and never shows it a secret."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self._known: dict[bytes, Analysis] = {}
        agent.seed(0)  # so that a game's review does not depend on the games before it

    def analyse(self, state: State) -> Analysis:
        """The agent's analysis of an unfinished `state`."""
        key = state.data.tobytes()
        if key not in self._known:
            check_interrupt()
            found = self.agent.analyse(state.resample_hidden(state.current_player, FRESH_SEED))
            if not _is_sound(found, state):
                raise InputError(
                    f"the analyse of agent {self.agent.name} must give an Analysis with a legal "
                    f"action, a finite value and a weight for each action; see {state.text()}"
                )
            self._known[key] = found
        return self._known[key]

    def line(self, state: State) -> list[str]:
        """The play that it expects from `state`, which holds at least its own whole move."""
        line = self.analyse(state).line
        if line and line[0] in state.legal_moves():
            return list(line)
        return [finish_move(state, lambda at: self.analyse(at).action)[0].move]

    def move_weights(self, state: State) -> dict[str, float]:
        """The whole moves from `state`, heaviest first. Their actions' shares multiply."""
        shares: dict[str, float] = defaultdict(float)
        waiting = [(state, list[int](), 1.0)]
        for node, actions, share in waiting:
            legal = node.legal_actions()
            weights = self.analyse(node).weights[legal].tolist() if len(legal) > 1 else [1.0]
            for action, weight in zip(legal, weights, strict=True):
                if share * weight < _SMALLEST_SHARE:
                    continue
                after = node.clone()
                after.apply(action)
                if after.mid_move:
                    waiting.append((after, [*actions, action], share * weight))
                else:
                    shares[state.game.move_text(state.fields, [*actions, action])] += share * weight
        return dict(sorted(shares.items(), key=lambda each: -each[1]))
