"""The trees of Gumbel search (Danihelka et al., 2022), and how an action is chosen in them.

A tree's nodes and edges are consecutive rows of arrays that many trees may share.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from ludotheque.core.flow import NO_ACTION
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Bytes, Floats, FloatTable, Ints, IntTable, States, rule
from ludotheque.jit.compiler import unsigned_range as span
from ludotheque.search.base import LINE_LENGTH, SearchOutput

MOST_CONSIDERED = 16
_VISIT_OFFSET, _VALUE_SCALE = 50.0, 0.1  # the paper's c_visit and c_scale
_MOST_EDGES = 1 << 24  # in one tree; nodes past that stay leaves
NONE = -1
_EXP_STEPS = 32
_EXPONENTIALS = np.exp(np.arange(40 * _EXP_STEPS) / -_EXP_STEPS)

# The columns of `nodes`. KEY and SIBLING tell apart the outcomes of one action under dice.
FIRST_EDGE, LAST_EDGE, MOVER, PARENT, PARENT_EDGE, KEY, SIBLING = range(7)
ACTION, CHILD = range(2)  # of `edges`
LOGIT, PRIOR, VISITS, TOTAL, IMPROVED = range(5)  # of `statistics`
# Of `progress`. The last four are the schedule of sequential halving.
ROOT, NEXT_NODE, NEXT_EDGE, EDGE_LIMIT, LEAF, DONE, WORLDS = range(7)
CONSIDERED, LEVEL, LEFT_IN_ROUND, ROUNDS_LEFT = range(7, 11)


class Forest(NamedTuple):
    """The arrays of some trees, and the settings that they are grown with."""

    states: States
    nodes: IntTable
    values: FloatTable  # [node, seat], as first evaluated
    edges: IntTable
    statistics: FloatTable
    progress: IntTable  # [tree]
    gumbels: FloatTable  # [tree, rank of a root's edge]
    root_totals: FloatTable  # [tree, rank * players + seat]
    logits: Floats  # scratch, by action
    observation: Bytes  # scratch

    simulations: int
    gumbel_scale: float
    discount: float
    heuristic_share: float  # of each value
    preference_share: float  # of each logit
    least_spread: float  # of a node's values; a smaller one is not stretched to the full scale
    prior_weight: float  # a factor of the network's logits
    has_dice: bool
    has_secrets: bool

    @classmethod
    def plant(cls, game: Game[Any], trees: int, simulations: int, *settings: float) -> Self:
        """Room for `trees` trees. `settings` are its floats, from `gumbel_scale` on."""
        nodes, actions = trees * (simulations + 1), game.num_actions
        edges = trees * min((simulations + 1) * actions, _MOST_EDGES)
        members = (
            game.allocate(nodes),
            np.empty((nodes, SIBLING + 1), np.int64),
            np.empty((nodes, game.players)),
            np.empty((edges, CHILD + 1), np.int64),
            np.empty((edges, IMPROVED + 1)),
            np.zeros((trees, ROUNDS_LEFT + 1), np.int64),
            np.empty((trees, actions)),
            np.empty((trees, actions * game.players)),
            np.empty(actions),
            np.empty(game.observation_size, np.int8),
            simulations,
            *map(float, settings),
            bool(game.type.has_chance_or_secrets),
            game.type.has_secrets,
        )
        return cls._make(members)


@rule
def quick_exp(x: float) -> float:
    """For `x` of at most 0, within 1e-5 of its size down to -40, and never 0."""
    steps = min(-x * _EXP_STEPS, len(_EXPONENTIALS) - 1.0) if x < 0 else 0.0
    whole = int(steps)
    rest = (steps - whole) * (1 / _EXP_STEPS)
    return float(_EXPONENTIALS[np.uint64(whole)]) * (1.0 - rest * (1.0 - 0.5 * rest))


@rule
def improve(forest: Forest, node: int) -> tuple[float, float]:
    """Set IMPROVED to each logit plus its scaled, completed Q. Gives their maximum and the visits.

    An action that was never tried takes the mean of the node's own value and the others' Q.
    """
    table = forest.statistics
    first, last = forest.nodes[node, FIRST_EDGE], forest.nodes[node, LAST_EDGE]
    visits = most = tried_prior = tried_value = 0.0
    lowest, highest, tried = math.inf, -math.inf, 0
    for edge in span(first, last):
        count = table[edge, VISITS]
        if count:
            q = table[edge, IMPROVED] = table[edge, TOTAL] / count
            visits, most = visits + count, max(most, count)
            tried_prior += table[edge, PRIOR]
            tried_value += table[edge, PRIOR] * q
            lowest, highest = min(lowest, q), max(highest, q)
            tried += 1
    mixed = forest.values[node, forest.nodes[node, MOVER]]
    if visits:
        mixed = (mixed + visits * tried_value / tried_prior) / (visits + 1)
    if tried < len(forest.logits):  # illegal actions count as untried, as they do in mctx
        lowest, highest = min(lowest, mixed), max(highest, mixed)
    scale = (_VISIT_OFFSET + most) * _VALUE_SCALE / max(highest - lowest, forest.least_spread)
    best = -math.inf
    for edge in span(first, last):
        q = table[edge, IMPROVED] if table[edge, VISITS] else mixed
        table[edge, IMPROVED] = table[edge, LOGIT] + scale * (q - lowest)
        best = max(best, table[edge, IMPROVED])
    return best, visits


@rule
def _exponentiate(forest: Forest, node: int, highest: float) -> float:
    table, total = forest.statistics, 0.0
    for edge in span(forest.nodes[node, FIRST_EDGE], forest.nodes[node, LAST_EDGE]):
        table[edge, IMPROVED] = quick_exp(table[edge, IMPROVED] - highest)
        total += table[edge, IMPROVED]
    return total


@rule
def select_inside(forest: Forest, node: int) -> int:
    """The edge whose share of the visits falls furthest short of the improved policy."""
    table = forest.statistics
    highest, visits = improve(forest, node)
    # Before any visit the largest logit is the answer, and needs no softmax.
    per_visit = _exponentiate(forest, node, highest) / (1 + visits) if visits else 0.0
    best, choice = -math.inf, np.uint64(0)
    for edge in span(forest.nodes[node, FIRST_EDGE], forest.nodes[node, LAST_EDGE]):
        shortfall = table[edge, IMPROVED] - per_visit * table[edge, VISITS]
        choice = np.uint64(edge) if shortfall > best else choice
        best = max(best, shortfall)
    return int(np.int64(choice))


@rule
def _best_at_level(forest: Forest, tree: int, visits: float) -> int:
    """Among the root's edges with this many visits, after `improve`."""
    root, table = forest.progress[tree, ROOT], forest.statistics
    first = forest.nodes[root, FIRST_EDGE]
    best, choice = -math.inf, int(first)
    for rank in range(forest.nodes[root, LAST_EDGE] - first):
        score = table[first + rank, IMPROVED] + forest.gumbels[tree, rank]
        if table[first + rank, VISITS] == visits and score > best:
            best, choice = score, first + rank
    return choice


@rule
def select_at_root(forest: Forest, tree: int) -> int:
    """Sequential halving: equal rounds of visits, each phase among half as many actions."""
    progress: Ints = forest.progress[tree]
    root = progress[ROOT]
    if not progress[LEFT_IN_ROUND]:
        progress[LEVEL] += 1
        if not progress[ROUNDS_LEFT]:
            at_first = forest.nodes[root, LAST_EDGE] - forest.nodes[root, FIRST_EDGE]
            at_first, phases = min(at_first, MOST_CONSIDERED), 1
            while 1 << phases < at_first:
                phases += 1
            halved = max(progress[CONSIDERED] >> 1, 2) if progress[LEVEL] else at_first
            progress[CONSIDERED] = min(halved, at_first)
            progress[ROUNDS_LEFT] = max(forest.simulations // (phases * progress[CONSIDERED]), 1)
        progress[ROUNDS_LEFT] -= 1
        progress[LEFT_IN_ROUND] = progress[CONSIDERED]
    progress[LEFT_IN_ROUND] -= 1
    improve(forest, root)
    return _best_at_level(forest, tree, float(progress[LEVEL]))


@rule
def _most_visited(forest: Forest, node: int) -> int:
    best = int(forest.nodes[node, FIRST_EDGE])
    for edge in range(best, forest.nodes[node, LAST_EDGE]):
        best = edge if forest.statistics[edge, VISITS] > forest.statistics[best, VISITS] else best
    return best


@rule
def report(forest: Forest, tree: int, found: SearchOutput, row: int) -> None:
    """Write a tree's result. Its values are those of the tried actions, by the improved policy."""
    root, table, players = forest.progress[tree, ROOT], forest.statistics, forest.values.shape[1]
    highest = improve(forest, root)[0]
    edge = _best_at_level(forest, tree, table[_most_visited(forest, root), VISITS])
    found.actions[row], found.nodes[row] = forest.edges[edge, ACTION], forest.progress[tree, DONE]
    total, tried = _exponentiate(forest, root, highest), 0.0
    first, last = forest.nodes[root, FIRST_EDGE], forest.nodes[root, LAST_EDGE]
    for each in range(first, last):
        found.weights[row, forest.edges[each, ACTION]] = table[each, IMPROVED] / total
        if table[each, VISITS]:
            tried += table[each, IMPROVED]
            q = table[each, TOTAL] / table[each, VISITS]
            found.action_values[row, forest.edges[each, ACTION]] = q
    for seat in range(players):
        value = 0.0
        for each in range(first, last):
            if table[each, VISITS]:
                mean = (
                    forest.root_totals[tree, (each - first) * players + seat] / table[each, VISITS]
                )
                value += table[each, IMPROVED] / tried * mean
        found.values[row, seat] = value if tried else forest.values[root, seat]
    for place in range(LINE_LENGTH):
        found.lines[row, place] = NO_ACTION if edge == NONE else forest.edges[edge, ACTION]
        node = NONE if edge == NONE or forest.has_dice else forest.edges[edge, CHILD]
        edge = NONE
        if node != NONE and forest.nodes[node, LAST_EDGE] > forest.nodes[node, FIRST_EDGE]:
            edge = _most_visited(forest, node)
            edge = edge if table[edge, VISITS] else NONE
