"""The tree of a Gumbel search, and how the search chooses among a node's actions.

The formulas are those of Danihelka, Guez, Schrittwieser and Silver, "Policy improvement by planning
with Gumbel" (2022). The improved policy is softmax(logits + sigma(completed Q)).
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from ludotheque.core.flow import NO_ACTION
from ludotheque.core.game import Game
from ludotheque.jit.compiler import (
    Floats,
    FloatTable,
    Ints,
    Observation,
    States,
    rule,
    unsigned_range,
)
from ludotheque.jit.fields import array_type, new_records
from ludotheque.jit.vectors import quick_exp
from ludotheque.networks.compiled import CompiledNetwork
from ludotheque.searches.base import LINE_LENGTH, Returns, SearchOutput, value_columns

NONE = -1  # in place of a node or an edge

_MOST_CONSIDERED = 16  # actions at the root
_C_VISIT, _C_SCALE = 50.0, 0.1


class SearchNode:
    """A position in a tree. Its state and its values are the same row of other arrays."""

    first_edge: int
    last_edge: int  # one past the last
    mover: int
    column: int  # of the value that the mover maximises
    parent: int
    parent_edge: int
    # With chance, an action has a node for each outcome. They form a list, told apart by keys.
    outcome_key: int
    sibling: int


class SearchEdge:
    """A legal action of a node."""

    action: int
    child: int
    logit: float
    prior: float  # the exponential of the logit; only its ratios are used
    visits: float
    total: float  # of the values that were backed up through it, for the node's mover
    improved: float  # scratch: its Q, then its improved logit, then that logit's exponential


class Tree:
    """The progress of one search."""

    root: int
    next_node: int
    leaf: int  # of the simulation in progress
    simulations: int  # made so far
    first_world: int  # the seed of the worlds that are sampled for chance and hidden information
    # The schedule of sequential halving.
    considered: int  # how many of the root's actions are still in the running
    level: int  # the visits that an action must have to be visited in this round
    left_in_round: int
    rounds_left: int  # before the next halving


class TreeSettings(NamedTuple):
    """How a tree is grown."""

    gumbel_scale: float = 1e-6
    """The size of the Gumbel noise at the root. 1 samples an action, and a tiny one breaks ties."""
    discount: float = 0.9995
    """A factor for each action, so that a winner hurries. Reported values are not discounted."""
    heuristic_share: float = 0.0
    """How much of each value comes from the game's `evaluate` and not from the network."""
    preference_share: float = 0.0
    """How much of each logit comes from the game's `prefer` and not from the network."""
    prior_weight: float = 1.0
    """A factor of the network's logits. Below 1 it flattens the prior."""
    is_one_sided: bool = False
    """Whether only the searcher chooses, as it always does with hidden information."""
    rolls_out: bool = True
    """Without it, a one-sided search values the position just after the searcher's action."""
    playout_actions: int = 0
    """Before the game's `evaluate` is asked about a leaf, so many random actions are played."""
    least_spread: float = 0.05
    """Values that lie closer than this share of the game's `return_scale` are partly noise, so
    they move the policy less."""


Nodes = Annotated[Sequence[SearchNode], array_type(SearchNode)]
Edges = Annotated[Sequence[SearchEdge], array_type(SearchEdge)]
Trees = Annotated[Sequence[Tree], array_type(Tree)]


class Forest(NamedTuple):
    """The arrays of some trees, and what they are grown with."""

    trees: Trees
    states: States  # [node]
    nodes: Nodes
    values: FloatTable  # [node, value column]: the reward from the root on, as first evaluated
    edges: Edges  # one pool for all the trees
    edges_used: Ints  # a single number
    gumbels: FloatTable  # [tree, rank of an edge of the root]
    root_totals: FloatTable  # [tree, rank * columns + column]: undiscounted sums, to report
    playout: States  # scratch, a single one
    logits: Floats  # scratch, by action
    observation: Observation  # scratch
    observation_words: Ints  # the same memory
    simulations: int
    settings: TreeSettings
    returns: Returns
    samples_worlds: bool  # the game has chance or hidden information
    is_one_sided: bool  # the game has hidden information, or the settings ask for it
    has_secrets: bool
    has_heuristic: bool
    opponent: CompiledNetwork  # plays the other seats in a one-sided search

    @classmethod
    def reserve(
        cls,
        game: Game[Any],
        trees: int,
        simulations: int,
        edges: int,
        settings: TreeSettings,
        opponent: CompiledNetwork,
    ) -> Self:
        """Room for so many `trees` of so many `simulations`, with so many `edges` in all."""
        nodes, actions, columns = trees * (simulations + 1), game.num_actions, value_columns(game)
        words = np.zeros(-(-game.observation_size * game.observation_dtype.itemsize // 8), np.int64)
        return cls(
            trees=new_records(Tree, trees),
            states=game.allocate(nodes),
            nodes=new_records(SearchNode, nodes),
            values=np.empty((nodes, columns)),
            edges=new_records(SearchEdge, edges),
            edges_used=np.zeros(1, np.int64),
            gumbels=np.empty((trees, actions)),
            root_totals=np.empty((trees, actions * columns)),
            playout=game.allocate(1),
            logits=np.empty(actions),
            observation=words.view(game.observation_dtype)[: game.observation_size],
            observation_words=words,
            simulations=simulations,
            settings=settings,
            returns=Returns.of(game),
            samples_worlds=game.type.has_chance_or_secrets,
            is_one_sided=game.type.has_secrets or settings.is_one_sided,
            has_secrets=game.type.has_secrets,
            has_heuristic=game.has_heuristic,
            opponent=opponent,
        )

    def with_room_for_a_leaf_each(self) -> Self:
        """The same trees, with a larger pool of edges if each might not fit one more node."""
        used = int(self.edges_used[0])
        needed = used + len(self.trees) * len(self.logits)
        if needed <= len(self.edges):
            return self
        larger = new_records(SearchEdge, needed + used)
        kept: Any = self.edges[:used]
        larger[:used].view(np.uint8)[:] = kept.view(np.uint8)  # NumPy would copy field by field
        return self._replace(edges=larger)


class _Tried(NamedTuple):
    """Totals over the actions of a node that have been visited."""

    actions: int
    visits: float
    most_visits: float
    prior: float
    weighted_q: float  # the sum of prior times Q
    lowest_q: float
    highest_q: float


@rule
def _edges_of(node: SearchNode) -> range:
    return unsigned_range(node.first_edge, node.last_edge)


@rule
def _average_visits(forest: Forest, node: SearchNode) -> _Tried:
    """Set `improved` to Q, the mean of the backed-up values, for each visited edge."""
    visits = most = prior = weighted_q = 0.0
    lowest, highest, actions = math.inf, -math.inf, 0
    for index in _edges_of(node):
        edge = forest.edges[index]
        if edge.visits:
            q = edge.improved = edge.total / edge.visits
            visits, most = visits + edge.visits, max(most, edge.visits)
            prior += edge.prior
            weighted_q += edge.prior * q
            lowest, highest = min(lowest, q), max(highest, q)
            actions += 1
    return _Tried(actions, visits, most, prior, weighted_q, lowest, highest)


@rule
def _mixed_value(own_value: float, tried: _Tried) -> float:
    """The Q of an unvisited action: (v + N × the prior's mean of the visited Q) / (1 + N)."""
    if not tried.visits:
        return own_value
    return (own_value + tried.visits * tried.weighted_q / tried.prior) / (tried.visits + 1)


@rule
def _sigma(forest: Forest, tried: _Tried, mixed: float) -> tuple[float, float]:
    """The slope and the origin of sigma(q) = (c_visit + max N) × c_scale × q rescaled to [0, 1]."""
    lowest, highest = tried.lowest_q, tried.highest_q
    if tried.actions < len(forest.logits):  # illegal actions count as unvisited, as in mctx
        lowest, highest = min(lowest, mixed), max(highest, mixed)
    spread = max(highest - lowest, forest.settings.least_spread * forest.returns.scale)
    return (_C_VISIT + tried.most_visits) * _C_SCALE / spread, lowest


@rule
def _improve_logits(forest: Forest, at: int) -> tuple[float, float]:
    """Set `improved` to logit + sigma(completed Q). Return the highest, and the visits."""
    node = forest.nodes[at]
    tried = _average_visits(forest, node)
    mixed = _mixed_value(forest.values[at, node.column], tried)
    slope, origin = _sigma(forest, tried, mixed)
    highest = -math.inf
    for index in _edges_of(node):
        edge = forest.edges[index]
        completed_q = edge.improved if edge.visits else mixed
        edge.improved = edge.logit + slope * (completed_q - origin)
        highest = max(highest, edge.improved)
    return highest, tried.visits


@rule
def _exponentiate(forest: Forest, node: SearchNode, highest: float) -> float:
    """Turn the improved logits into the numerators of their softmax, and return their sum."""
    total = 0.0
    for index in _edges_of(node):
        edge = forest.edges[index]
        edge.improved = quick_exp(edge.improved - highest)
        total += edge.improved
    return total


@rule
def select_interior(forest: Forest, at: int) -> int:
    """The edge whose share of the visits falls furthest short of the improved policy."""
    node = forest.nodes[at]
    highest, visits = _improve_logits(forest, at)
    # Before any visit the largest logit is the answer, and needs no softmax.
    per_visit = _exponentiate(forest, node, highest) / (1 + visits) if visits else 0.0
    best, choice = -math.inf, np.uint64(node.first_edge)  # which stands if the values are NaN
    for index in _edges_of(node):
        shortfall = forest.edges[index].improved - per_visit * forest.edges[index].visits
        choice = np.uint64(index) if shortfall > best else choice
        best = max(best, shortfall)
    return int(np.int64(choice))


@rule
def _best_with_visits(forest: Forest, tree: int, visits: float) -> int:
    """Of the root's edges with so many `visits`, the one of highest improved logit plus noise."""
    root = forest.nodes[forest.trees[tree].root]
    best, choice = -math.inf, root.first_edge
    for rank in range(root.last_edge - root.first_edge):
        edge = forest.edges[root.first_edge + rank]
        score = edge.improved + forest.gumbels[tree, rank]
        if edge.visits == visits and score > best:
            best, choice = score, root.first_edge + rank
    return choice


@rule
def _advance_schedule(tree: Tree, actions: int, simulations: int) -> None:
    """Sequential halving makes equal rounds of visits, each phase among half as many actions."""
    if not tree.left_in_round:
        tree.level += 1
        if not tree.rounds_left:
            at_first, phases = min(actions, _MOST_CONSIDERED), 1
            while 1 << phases < at_first:
                phases += 1
            halved = max(tree.considered >> 1, 2) if tree.level else at_first
            tree.considered = min(halved, at_first)
            tree.rounds_left = max(simulations // (phases * tree.considered), 1)
        tree.rounds_left -= 1
        tree.left_in_round = tree.considered
    tree.left_in_round -= 1


@rule
def select_at_root(forest: Forest, tree: int) -> int:
    """The edge of the root that sequential halving visits next."""
    progress = forest.trees[tree]
    root = forest.nodes[progress.root]
    _advance_schedule(progress, root.last_edge - root.first_edge, forest.simulations)
    _improve_logits(forest, progress.root)
    return _best_with_visits(forest, tree, float(progress.level))


@rule
def _most_visited(forest: Forest, node: SearchNode) -> int:
    best = node.first_edge
    for index in range(best, node.last_edge):
        best = index if forest.edges[index].visits > forest.edges[best].visits else best
    return best


@rule
def _report_values(forest: Forest, tree: int, output: SearchOutput, row: int) -> None:
    """Each visited action's mean value, and their mean under the improved policy."""
    at, columns, returns = forest.trees[tree].root, forest.values.shape[1], forest.returns
    root = forest.nodes[at]
    for column in range(columns):
        total = weight = 0.0
        for rank in range(root.last_edge - root.first_edge):
            edge = forest.edges[root.first_edge + rank]
            if edge.visits:
                mean = forest.root_totals[tree, rank * columns + column] / edge.visits
                if not returns.has_payoffs:  # a critic may have guessed below a loss
                    mean = max(mean, returns.lowest)
                total, weight = total + edge.improved * mean, weight + edge.improved
                if column == root.mover:
                    output.action_values[row, edge.action] = mean
        output.values[row, column] = total / weight


@rule
def _report_line(forest: Forest, edge: int, output: SearchOutput, row: int) -> None:
    """The action of `edge`, and then the most visited ones. Past chance, there is no one line."""
    for place in range(LINE_LENGTH):
        output.lines[row, place] = NO_ACTION if edge == NONE else forest.edges[edge].action
        child = NONE if edge == NONE or forest.samples_worlds else forest.edges[edge].child
        edge = NONE if child == NONE else _most_visited(forest, forest.nodes[child])
        if edge != NONE and not forest.edges[edge].visits:
            edge = NONE


@rule
def report(forest: Forest, tree: int, output: SearchOutput, row: int) -> None:
    """Write the result of a finished `tree` into this `row` of `output`."""
    progress = forest.trees[tree]
    root = forest.nodes[progress.root]
    highest = _improve_logits(forest, progress.root)[0]
    best = _best_with_visits(forest, tree, forest.edges[_most_visited(forest, root)].visits)
    output.actions[row], output.nodes[row] = forest.edges[best].action, progress.simulations
    total = _exponentiate(forest, root, highest)
    for index in _edges_of(root):
        output.weights[row, forest.edges[index].action] = forest.edges[index].improved / total
    _report_values(forest, tree, output, row)
    _report_line(forest, best, output, row)
