"""Gumbel tree search, with a compiled network or the game's own heuristic."""

import math
import time
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ludotheque.core import flow
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Floats, Ints, States, rule
from ludotheque.jit.fields import MAX_PLAYERS
from ludotheque.networks import compiled
from ludotheque.networks.compiled import Network
from ludotheque.networks.packing import no_network, with_own_scratch
from ludotheque.search import simulation
from ludotheque.search.base import Search, SearchOutput, in_slices
from ludotheque.search.tree import DONE, LEAF, Forest, report

MOST_SIMULATIONS = 1_000_000
_ROW, _IS_BEGUN = 0, 1
_USUAL_SPREAD, _LUCKY_SPREAD = 0.05, 0.12


@rule
def _evaluate(forest: Forest, network: Network, values: Floats) -> None:
    leaf = forest.progress[0, LEAF]
    state = forest.states[leaf]
    player = simulation.observer(forest, 0, state)
    compiled.show(network, state, player)
    count = min(compiled.value_count(network), state.players)
    for seats_on in range(count):
        values[seats_on] = compiled.value(network, seats_on)
    simulation.seat_values(values, count, player, forest.values[leaf])
    if simulation.can_grow(forest, 0, leaf):
        compiled.prepare_logits(network)
        action = flow.next_legal(state, flow.NO_ACTION)
        while action != flow.NO_ACTION:
            forest.logits[action] = compiled.logit(network, action)
            action = flow.next_legal(state, action)


def _advance(
    states: States,
    rows: Ints,
    rngs: Ints,
    forest: Forest,
    network: Network,
    found: SearchOutput,
    cursor: Ints,
    values: Floats,
    work: int,
) -> bool:
    """Search the rows in turn, in one tree, for `work` simulations. True once all are done."""
    for _ in range(work):
        if cursor[_ROW] == len(rows):
            break
        is_live = True
        if cursor[_IS_BEGUN]:
            is_live = simulation.descend(forest, 0, network)
        else:
            row = rows[cursor[_ROW]]
            simulation.begin(forest, 0, states[row], rngs, row)
            cursor[_IS_BEGUN] = True
        if is_live and network.width:
            _evaluate(forest, network, values)
        simulation.back_up(forest, 0)
        if forest.progress[0, DONE] == forest.simulations:
            report(forest, 0, found, cursor[_ROW])
            cursor[_ROW] += 1
            cursor[_IS_BEGUN] = False
    return bool(cursor[_ROW] == len(rows))


@dataclass(frozen=True)
class TreeSearch(Search):
    """What the compiled and the batched search share.

    A `gumbel_scale` of 1 samples the action, and a tiny one only breaks ties. Values shrink by
    `discount` for each action, and take `heuristic_share` from the game's own evaluation; logits
    take `preference_share` from its heuristic. Values closer than `least_spread` are partly noise,
    and so move the policy less. A `prior_weight` below 1 flattens the network's prior.
    """

    game: Game[Any]
    gumbel_scale: float = 1e-6
    discount: float = 0.9995
    heuristic_share: float = 0.0
    preference_share: float = 0.0
    least_spread: float | None = None
    prior_weight: float = 1.0
    most_nodes = MOST_SIMULATIONS

    def _forest(self, trees: int, simulations: int) -> Forest:
        shares = self.heuristic_share, self.preference_share
        spread = self.least_spread or (
            _LUCKY_SPREAD if self.game.type.has_chance_or_secrets else _USUAL_SPREAD
        )
        settings = self.gumbel_scale, self.discount, *shares, spread, self.prior_weight
        return Forest.plant(self.game, trees, simulations, *settings)

    @abstractmethod
    def _grow(
        self, states: States, rows: Ints, rngs: Ints, simulations: int, seconds: float
    ) -> SearchOutput | None:
        """None if the time ran out."""

    def run(self, states: States, rows: Ints, rngs: Ints, nodes: int) -> SearchOutput:
        found = self._grow(states, rows, rngs, nodes, math.inf)
        assert found
        return found

    def run_for(self, states: States, rows: Ints, rngs: Ints, seconds: float) -> SearchOutput:
        """Halving must know its budget, so ever larger searches find the largest that fits."""
        began, simulations = time.perf_counter(), 2
        deadline, found = began + seconds, self.run(states, rows, rngs, simulations)
        while True:
            now = time.perf_counter()
            growth = 0.8 * (deadline - now) / (now - began)
            larger = min(int(simulations * (growth if growth < 32 else 8)), MOST_SIMULATIONS)
            if larger <= simulations:
                return found
            began, simulations = now, larger
            found = self._grow(states, rows, rngs, simulations, deadline - now) or found


@dataclass(frozen=True)
class GumbelSearch(TreeSearch):
    """With no `network`, both shares must be 1."""

    network: Network = field(default_factory=no_network)

    def _grow(
        self, states: States, rows: Ints, rngs: Ints, simulations: int, seconds: float
    ) -> SearchOutput | None:
        found, advance = SearchOutput.blank(self.game, len(rows)), self.game.kernels[_advance]
        forest, network = self._forest(1, simulations), with_own_scratch(self.network)
        scratch = np.zeros(2, np.int64), np.zeros(MAX_PLAYERS)
        arguments = states, rows, rngs, forest, network, found, *scratch
        return found if in_slices(lambda work: advance(*arguments, work), seconds) else None
