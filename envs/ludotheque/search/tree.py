"""The memory and the settings of Gumbel tree search. Many trees may share one set of arrays."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from ludotheque.core.game import Game
from ludotheque.jit.compiler import Bytes, Floats, FloatTable, Ints, States
from ludotheque.jit.fields import array_type, new_records
from ludotheque.networks.compiled import Network
from ludotheque.search.base import value_columns
from ludotheque.search.leaves import Returns

NONE = -1  # in place of a node or an edge


class Node:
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


class Edge:
    """A legal action of a node."""

    action: int
    child: int
    logit: float
    prior: float  # the exponential of the logit; only its ratios are used
    visits: float
    total: float  # of the values that were backed up through it, for the node's mover
    improved: float  # scratch: its Q, then its improved logit, then that logit's exponential


class Tree:
    """How far one search has come."""

    root: int
    next_node: int
    leaf: int  # of the simulation in progress
    simulations: int  # made so far
    first_world: int  # the seed of the worlds that are sampled for chance and secrets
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
    """Whether only the searcher chooses, as it always does where there are secrets."""
    rolls_out: bool = True
    """Without it, a one-sided search values the position just after the searcher's action."""
    playout_actions: int = 0
    """Before the game's `evaluate` is asked about a leaf, so many random actions are played."""
    least_spread: float = 0.05
    """Values that lie closer than this share of the game's `return_scale` are partly noise, so
    they move the policy less."""


Nodes = Annotated[Sequence[Node], array_type(Node)]
Edges = Annotated[Sequence[Edge], array_type(Edge)]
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
    observation: Bytes  # scratch
    simulations: int
    settings: TreeSettings
    returns: Returns
    samples_worlds: bool  # the game has chance or secrets
    is_one_sided: bool  # the game has secrets, or the settings ask for it
    has_secrets: bool
    opponent: Network  # plays the other seats in a one-sided search

    @classmethod
    def reserve(
        cls,
        game: Game[Any],
        trees: int,
        simulations: int,
        edges: int,
        settings: TreeSettings,
        opponent: Network,
    ) -> Self:
        """Room for so many `trees` of so many `simulations`, with so many `edges` in all."""
        nodes, actions, columns = trees * (simulations + 1), game.num_actions, value_columns(game)
        return cls(
            trees=new_records(Tree, trees),
            states=game.allocate(nodes),
            nodes=new_records(Node, nodes),
            values=np.empty((nodes, columns)),
            edges=new_records(Edge, edges),
            edges_used=np.zeros(1, np.int64),
            gumbels=np.empty((trees, actions)),
            root_totals=np.empty((trees, actions * columns)),
            playout=game.allocate(1),
            logits=np.empty(actions),
            observation=np.empty(game.observation_size, np.int8),
            simulations=simulations,
            settings=settings,
            returns=Returns.of(game),
            samples_worlds=game.type.has_chance_or_secrets,
            is_one_sided=game.type.has_secrets or settings.is_one_sided,
            has_secrets=game.type.has_secrets,
            opponent=opponent,
        )

    def with_room_for_a_leaf_each(self) -> Self:
        """The same trees, with a larger pool of edges if each might not fit one more node."""
        used = int(self.edges_used[0])
        needed = used + len(self.trees) * len(self.logits)
        if needed <= len(self.edges):
            return self
        larger = new_records(Edge, needed + used)
        kept: Any = self.edges[:used]
        larger[:used].view(np.uint8)[:] = kept.view(np.uint8)  # NumPy would copy field by field
        return self._replace(edges=larger)
