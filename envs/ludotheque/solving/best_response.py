"""Best responses to a strategy in a game's tree.

With perfect information, values are backed up through the nodes until they stop changing. With
hidden information, the work is done on the *sequence form*, which equilibria use too. There a
seat's *plan* gives each of its choices the product of its own probabilities on the way to it.
"""

from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from ludotheque.jit.compiler import (
    GAMELESS,
    Floats,
    FloatTable,
    Ints,
    IntTable,
    rule,
    unsigned_range,
)
from ludotheque.solving.game_tree import BEFORE_DEAL, NO_CHOICE, Edges, GameTree, Nodes
from ludotheque.support.threads import check_interrupt

_SAME_VALUE = 1e-12  # relative to the game's `return_scale`
_NEVER_ENDS = 1e9  # actions
_MOST_SWEEPS = 1000  # for each player; play that goes on for longer pays nothing more


class Response(NamedTuple):
    """Best play for some seats, while the others keep to a strategy."""

    values: Floats
    """For each of those seats, its expected return."""
    strategy: Floats
    """The strategy, with the best choices of those seats in it."""
    choice_values: Floats
    """For each choice of those seats, its value with best play afterwards. With hidden information
    it is counterfactual: weighted by the probability that chance and the others lead there."""


class Gains(NamedTuple):
    """For each seat: its expected return, and what it expects by a best response."""

    values: Floats
    best_values: Floats
    responses: list[Floats]  # the strategy, with that seat's best choices in it

    @property
    def nash_conv(self) -> float:
        """The sum of what the seats gain. It is 0 for a Nash equilibrium."""
        return float(np.maximum(self.best_values - self.values, 0).sum())

    @property
    def exploitability(self) -> float:
        """The mean of what the seats gain."""
        return self.nash_conv / len(self.values)


class _Graph(NamedTuple):
    """The arrays of a `GameTree` that kernels read."""

    nodes: Nodes
    edges: Edges
    movers: Ints
    infos: Ints
    first_choices: Ints


class _Sweep(NamedTuple):
    """What a sweep over the nodes reads and writes."""

    seats: Ints  # those whose values are wanted
    responders: int  # a bit for each seat that takes its best action instead of the strategy's
    tolerance: float
    strategy: Floats
    values: FloatTable  # [node, seat]: the expected return
    lengths: Floats  # [node]: the expected number of actions to the end
    choice_values: Floats
    choice_lengths: Floats


def _graph_of(tree: GameTree) -> _Graph:
    return _Graph(tree.nodes, tree.edges, tree.movers, tree.infos, tree.first_choices)


@rule
def _edges_of(graph: _Graph, node: int) -> range:
    following: Any = np.uint64(node + 1)  # so that Numba need not test it for being negative
    return unsigned_range(graph.nodes[node].first_edge, graph.nodes[following].first_edge)


@rule
def _probability(graph: _Graph, strategy: Floats, node: int, index: int) -> float:
    """The probability that play leaves `node` by the edge of this `index`."""
    edge, info = graph.edges[index], graph.infos[node]
    return edge.chance * (strategy[graph.first_choices[info] + edge.rank] if info >= 0 else 1.0)


def _spread_reach(graph: _Graph, strategy: Floats, reach: Floats) -> None:
    for node in range(len(reach)):
        for index in _edges_of(graph, node):
            child = graph.edges[index].child
            if child > node:  # a return to an earlier position is not counted again
                reach[child] += reach[node] * _probability(graph, strategy, node, index)


def reach_chances(tree: GameTree, strategy: Floats) -> Floats:
    """Return the probability that play by `strategy` comes to each node."""
    reach = np.zeros(len(tree.movers))
    reach[BEFORE_DEAL] = 1.0
    GAMELESS[_spread_reach](_graph_of(tree), strategy, reach)
    return reach


@rule
def _take_best_choice(graph: _Graph, work: _Sweep, node: int) -> None:
    """Of equal values it takes the quickest, so that a winner does not go round in circles."""
    best, end = graph.first_choices[graph.infos[node]], graph.first_choices[graph.infos[node] + 1]
    for choice in range(best, end):
        work.strategy[choice] = work.choice_values[choice] = work.choice_lengths[choice] = 0.0
    for index in _edges_of(graph, node):
        edge = graph.edges[index]
        value = work.values[edge.child, graph.movers[node]]
        work.choice_values[best + edge.rank] += edge.chance * value
        work.choice_lengths[best + edge.rank] += edge.chance * work.lengths[edge.child]
    for choice in range(best, end):
        gain = work.choice_values[choice] - work.choice_values[best]
        is_quicker = work.choice_lengths[choice] < work.choice_lengths[best]
        if gain > work.tolerance or (gain >= -work.tolerance and is_quicker):
            best = choice
    work.strategy[best] = 1.0


def _sweep(graph: _Graph, work: _Sweep) -> bool:
    """Value every node from its children, deepest first. Return whether any value changed."""
    changed = False
    for node in range(len(graph.movers) - 1, -1, -1):
        if not len(_edges_of(graph, node)):
            work.lengths[node] = 0.0
            continue
        if graph.movers[node] >= 0 and work.responders >> graph.movers[node] & 1:
            _take_best_choice(graph, work, node)
        for seat in work.seats:
            value = length = 0.0
            for index in _edges_of(graph, node):
                probability = _probability(graph, work.strategy, node, index)
                value += probability * work.values[graph.edges[index].child, seat]
                length += probability * work.lengths[graph.edges[index].child]
            changed |= abs(value - work.values[node, seat]) > work.tolerance
            work.values[node, seat], work.lengths[node] = value, 1 + length
    return changed


def respond_by_sweeps(tree: GameTree, strategy: Floats, responders: list[int]) -> Response:
    """Return best play for all the `responders` at once, in a game of perfect information.

    With no responders, the values are those of the strategy itself, for every seat.
    """
    work = _Sweep(
        seats=np.array(responders or range(tree.game.players), np.int64),
        responders=sum(1 << seat for seat in responders),
        tolerance=_SAME_VALUE * tree.game.type.return_scale,
        strategy=strategy.copy(),
        values=tree.utilities.copy(),
        lengths=np.full(len(tree.movers), _NEVER_ENDS),
        choice_values=np.zeros(len(strategy)),
        choice_lengths=np.zeros(len(strategy)),
    )
    # Only a merged position can lead to one that was found earlier, and so need another sweep.
    for _ in range(_MOST_SWEEPS * tree.game.players if tree.merges_positions else 1):
        check_interrupt()
        if not GAMELESS[_sweep](_graph_of(tree), work):
            break
    return Response(work.values[BEFORE_DEAL, work.seats], work.strategy, work.choice_values)


class SequenceForm(NamedTuple):
    """A tree reduced to its endings and to the order of each seat's choices.

    Arrays by choice have one entry more at the end, for NO_CHOICE.
    """

    endings: IntTable  # [ending, seat]: the seat's last choice
    payoffs: FloatTable  # [ending, seat]: its return, times the probability that chance gives it
    movers: Ints  # [information state]
    earlier: Ints  # [information state]: the mover's choice before it
    first_choices: Ints


@lru_cache(maxsize=1)
def sequence_form(tree: GameTree) -> SequenceForm:
    """Return the sequence form of a tree that merges no positions."""
    is_ending, movers = np.diff(tree.nodes["first_edge"]) == 0, tree.movers[tree.first_nodes]
    chances = reach_chances(tree, np.ones(tree.first_choices[-1]))
    return SequenceForm(
        endings=tree.last_choices[is_ending],
        payoffs=(chances[:, None] * tree.utilities)[is_ending],
        movers=movers,
        earlier=tree.last_choices[tree.first_nodes, movers],
        first_choices=tree.first_choices,
    )


@rule
def write_plans(form: SequenceForm, strategy: Floats, plans: Floats) -> None:
    """Write the plans of all the seats, when they play by `strategy`."""
    plans[NO_CHOICE] = 1.0
    for info in range(len(form.movers)):
        for choice in unsigned_range(form.first_choices[info], form.first_choices[info + 1]):
            plans[choice] = plans[form.earlier[info]] * strategy[choice]


@rule
def value_endings(form: SequenceForm, plans: Floats, seat: int, values: Floats) -> None:
    """Give each choice of `seat` the counterfactual value of the endings that follow directly."""
    for choice in range(len(values)):
        values[choice] = 0.0
    for ending in range(len(form.endings)):
        payoff = form.payoffs[ending, seat]
        for other in range(form.endings.shape[1]):
            payoff *= plans[form.endings[ending, other]] if other != seat else 1.0
        values[form.endings[ending, seat]] += payoff


def _respond(
    form: SequenceForm, strategy: Floats, seat: int, plans: Floats, values: Floats
) -> None:
    write_plans(form, strategy, plans)
    value_endings(form, plans, seat, values)
    for info in range(len(form.movers) - 1, -1, -1):
        if form.movers[info] == seat:
            best = form.first_choices[info]
            for choice in range(best, form.first_choices[info + 1]):
                best = choice if values[choice] > values[best] else best
                strategy[choice] = 0.0
            strategy[best] = 1.0
            values[form.earlier[info]] += values[best]


def respond(tree: GameTree, strategy: Floats, seat: int) -> Response:
    """Return a best response of one seat, while all the others play by `strategy`."""
    if not tree.game.type.has_secrets:
        return respond_by_sweeps(tree, strategy, [seat])
    response, (plans, values) = strategy.copy(), np.empty((2, len(strategy) + 1))
    GAMELESS[_respond](sequence_form(tree), response, seat, plans, values)
    return Response(values[NO_CHOICE:], response, values[:NO_CHOICE])


def _write_plans(form: SequenceForm, strategy: Floats, plans: Floats) -> None:
    write_plans(form, strategy, plans)


def plans_of(tree: GameTree, strategy: Floats) -> Floats:
    """Return the plans of all the seats, with a last entry of 1 for NO_CHOICE."""
    plans = np.empty(len(strategy) + 1)
    GAMELESS[_write_plans](sequence_form(tree), strategy, plans)
    return plans


def gains_against(tree: GameTree, strategy: Floats) -> Gains:
    """Return what each seat gains by a best response, while the others play by `strategy`."""
    if tree.game.type.has_secrets:
        form, plans = sequence_form(tree), plans_of(tree, strategy)
        values = reduce(np.multiply, (plans[last] for last in form.endings.T)) @ form.payoffs
    else:
        values = respond_by_sweeps(tree, strategy, []).values
    responses = [respond(tree, strategy, seat) for seat in range(tree.game.players)]
    best_values = np.concatenate([each.values for each in responses])
    return Gains(values, best_values, [each.strategy for each in responses])
