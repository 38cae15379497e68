"""The attacker's own judgement of positions, which costs the victim no query."""

import contextlib
from typing import Any

import numpy as np

from ludotheque.agents import make_agent
from ludotheque.core import arrays
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Floats, Ints, States
from ludotheque.jit.fields import PLAYING
from ludotheque.networks.base import TrainedPolicy
from ludotheque.search.gumbel import TreeSearch
from ludotheque.search.spec import make_search
from ludotheque.support.errors import InputError

_DEPTH_FIRST_NODES, _SIMULATIONS = 1000, 64
_GLANCE = 16  # a glance has this many times less


def master_network(game: Game[Any]) -> TrainedPolicy | None:
    """The network of the `master` of `game`, if one is shipped."""
    with contextlib.suppress(InputError):
        return make_agent("master", game).policy
    return None


class Guide:
    """A search with `policy` or the master's network; else with the heuristic, or with playouts."""

    def __init__(self, game: Game[Any], policy: TrainedPolicy | None = None) -> None:
        self._game, self._policy = game, policy or master_network(game)
        search = make_search(game, self._policy, None, tablebase=self._policy is not None)
        self.name = "policy" if policy else "master" if self._policy else "heuristic"
        if not (self._policy or game.rules.gives("evaluate")):
            self.name, search = "random playouts", make_search(game, None, "gumbel")
            search = search.with_settings(playout_actions=game.playout_actions)
        self._search = search
        self._nodes = _SIMULATIONS if isinstance(search, TreeSearch) else _DEPTH_FIRST_NODES
        self._is_one_sided = bool(self._policy and self._policy.value_meaning(game).is_one_sided)

    def _run(self, states: States, nodes: int) -> Any:
        rngs = np.zeros(len(states), np.int64)  # so that a position always gets the same value
        return self._search.run(states, np.arange(len(states)), rngs, nodes)

    def best_actions(self, states: States) -> Ints:
        """What it would play in each of these unfinished `states`."""
        actions: Ints = self._run(states, self._nodes).actions
        return actions

    def returns(self, states: States, seats: Ints, is_glance: bool = False) -> Floats:
        """The return that it expects for `seats[k]` in `states[k]`. A glance is much quicker."""
        game, rows = self._game, np.arange(len(states))
        status, movers, _ = arrays.progress(game, states)
        returns: Floats = arrays.utilities(game, states)[rows, seats]
        is_searched = status == PLAYING
        if self._policy and self._is_one_sided:  # its search speaks only for the mover
            others = np.flatnonzero(is_searched & (movers != seats))
            seen = arrays.observe(game, states, others, seats[others])[0]
            returns[others] += self._policy.values(seen)
            is_searched[others] = False
        nodes = self._nodes // _GLANCE if is_glance else self._nodes
        values = self._run(states[is_searched], nodes).values
        returns[is_searched] += values[np.arange(len(values)), seats[is_searched]]
        return returns
