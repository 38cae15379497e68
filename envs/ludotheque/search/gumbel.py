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
from ludotheque.search.selection import report
from ludotheque.search.tree import Forest, TreeSettings

MOST_SIMULATIONS = 1_000_000
_MOST_EDGES = 1 << 24  # in one tree; nodes past that stay leaves
_ROW, _IS_BEGUN = 0, 1
_LEAST_SPREAD_WITH_LUCK = 0.12


def usual_settings(game: Game[Any]) -> TreeSettings:
    """The settings that suit `game`."""
    settings = TreeSettings()
    if game.type.has_chance_or_secrets:  # sampled worlds make values noisier
        settings = settings._replace(least_spread=_LEAST_SPREAD_WITH_LUCK)
    if game.type.has_payoffs and not game.rules.gives("evaluate"):
        # Guessing that nothing more is paid would favour whichever line was searched deepest.
        settings = settings._replace(playout_actions=game.playout_actions)
    return settings


@rule
def _evaluate(forest: Forest, network: Network, values: Floats) -> None:
    leaf = forest.trees[0].leaf
    state = forest.states[leaf]
    player = simulation.observer(forest, 0, state)
    compiled.show(network, state, player)
    count = min(compiled.value_count(network), forest.values.shape[1])
    for seats_on in range(count):
        values[seats_on] = compiled.value(network, seats_on)
    simulation.set_leaf_values(forest, leaf, values, count, player)
    if simulation.can_expand(forest, 0, leaf):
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
    output: SearchOutput,
    cursor: Ints,
    values: Floats,
    work: int,
) -> bool:
    """Search the rows in turn, in one tree, for `work` simulations. Give whether all are done."""
    for _ in range(work):
        if cursor[_ROW] == len(rows):
            break
        is_live = True
        if cursor[_IS_BEGUN]:
            is_live = simulation.descend(forest, 0, network)
        else:
            row = rows[cursor[_ROW]]
            simulation.begin(forest, 0, states[row], rngs, row)
            cursor[_IS_BEGUN], forest.edges_used[0] = True, 0
        if is_live and network.width:
            _evaluate(forest, network, values)
        simulation.back_up(forest, 0)
        if forest.trees[0].simulations == forest.simulations:
            report(forest, 0, output, cursor[_ROW])
            cursor[_ROW] += 1
            cursor[_IS_BEGUN] = False
    return bool(cursor[_ROW] == len(rows))


@dataclass(frozen=True)
class TreeSearch(Search):
    """What the compiled and the batched Gumbel search share."""

    name = "gumbel"
    most_nodes = MOST_SIMULATIONS

    game: Game[Any]
    settings: TreeSettings

    @abstractmethod
    def _grow(
        self, states: States, rows: Ints, rngs: Ints, simulations: int, seconds: float
    ) -> SearchOutput | None:
        """Search with so many `simulations`. Give None if the `seconds` run out first."""

    def run(self, states: States, rows: Ints, rngs: Ints, nodes: int) -> SearchOutput:
        output = self._grow(states, rows, rngs, nodes, math.inf)
        assert output
        return output

    def run_for(self, states: States, rows: Ints, rngs: Ints, seconds: float) -> SearchOutput:
        """Halving must know its budget, so ever larger searches find the largest that fits."""
        began, simulations = time.perf_counter(), 2
        deadline, output = began + seconds, self.run(states, rows, rngs, simulations)
        while True:
            now = time.perf_counter()
            growth = 0.8 * (deadline - now) / (now - began)
            larger = min(int(simulations * (growth if growth < 32 else 8)), MOST_SIMULATIONS)
            if larger <= simulations:
                return output
            began, simulations = now, larger
            output = self._grow(states, rows, rngs, simulations, deadline - now) or output


@dataclass(frozen=True)
class GumbelSearch(TreeSearch):
    """It runs wholly in compiled code. With no `network`, both of its shares must be 1."""

    network: Network = field(default_factory=no_network)
    opponent: Network | None = None  # for a one-sided search; by default the same network

    def _grow(
        self, states: States, rows: Ints, rngs: Ints, simulations: int, seconds: float
    ) -> SearchOutput | None:
        output, advance = SearchOutput.blank(self.game, len(rows)), self.game.kernels[_advance]
        edges = min((simulations + 1) * self.game.num_actions, _MOST_EDGES)
        network = with_own_scratch(self.network)
        opponent = network if self.opponent is None else with_own_scratch(self.opponent)
        forest = Forest.reserve(self.game, 1, simulations, edges, self.settings, opponent)
        scratch = np.zeros(2, np.int64), np.zeros(MAX_PLAYERS)
        arguments = states, rows, rngs, forest, network, output, *scratch
        return output if in_slices(lambda work: advance(*arguments, work), seconds) else None
