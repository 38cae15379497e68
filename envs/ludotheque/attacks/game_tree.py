"""Every position of a small game, with the chance of each outcome and the information states.

Without secrets, equal positions are one node, so the tree is really a graph. With secrets they stay
apart, since the players may know different things in them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import scramble
from ludotheque.core.chance_outcomes import ANSWERS, DEAL, LENGTH, run_script, scripted_kernels
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Bytes, Floats, FloatTable, Ints, IntTable, States, rule
from ludotheque.jit.fields import MAX_PLAYERS, NOBODY, PLAYING, Fields, array_type, new_records
from ludotheque.jit.memory import word_at, word_count
from ludotheque.searches.base import in_slices
from ludotheque.support.errors import InputError

MOST_POSITIONS = 1_500_000
_MOST_EDGES = 12_000_000
_MOST_RUNS, _MOST_RUNS_OF_AN_ACTION = 40_000_000, 3_000_000
_TABLE_SLOTS = 1 << 22
# Rules that draw until they succeed have no last draw. Paths rarer than this are dropped, and the
# others share their chance, provided that it is no more than _MOST_DROPPED in all.
_LEAST_CHANCE, _MOST_DROPPED, _MOST_DRAWS = 1e-9, 1e-4, 64
BEFORE_DEAL = 0  # the node whose edges lead to the starts


class TooLargeError(InputError):
    """A game has more positions than an exact method can hold."""


class Node:
    """A position. Its state is the same row of another array."""

    parent: int  # the node from which it was first reached
    action: int
    depth: int
    first_draw: int  # where the answers to that action's draws are stored
    first_edge: int  # its edges end where those of the next node begin


class Edge:
    """An outcome of a legal action."""

    rank: int  # of the action among the legal ones
    child: int
    chance: float


class _Counts:
    expanded: int
    nodes: int
    edges: int
    draws: int
    runs: int
    is_too_large: int


Nodes = Annotated[Sequence[Node], array_type(Node)]
Edges = Annotated[Sequence[Edge], array_type(Edge)]


class _Building(NamedTuple):
    counts: Annotated[Sequence[_Counts], array_type(_Counts)]
    states: States
    nodes: Nodes
    edges: Edges
    draws: Ints
    table: Ints  # open addressing: a node, or 0
    script: Ints
    outcomes: Ints  # [draw]: how many each draw of the script has
    chances: Floats  # [draws]: of the script's first so many answers
    has_secrets: bool


@rule
def _is_same_record(state: Fields, other: Fields) -> bool:
    for word in range(word_count(state)):
        if word_at(state, word) != word_at(other, word):
            return False
    return True


@rule
def _find_or_add(tree: _Building, parent: int, action: int) -> int:
    """The node of the state that lies just past the last node."""
    counts = tree.counts[0]
    state, key = tree.states[counts.nodes], (parent << 20 ^ action) * tree.has_secrets
    for seat in range(MAX_PLAYERS):
        state.rewards[seat] = 0.0
    for word in range(word_count(state)):
        key = scramble(key ^ word_at(state, word))
    while tree.table[key & (len(tree.table) - 1)]:
        found = tree.table[key & (len(tree.table) - 1)]
        is_sibling = tree.nodes[found].parent == parent and tree.nodes[found].action == action
        if (is_sibling or not tree.has_secrets) and _is_same_record(tree.states[found], state):
            return int(found)
        key += 1
    tree.table[key & (len(tree.table) - 1)] = counts.nodes
    node = tree.nodes[counts.nodes]
    node.parent, node.action, node.depth = parent, action, tree.nodes[parent].depth + 1
    node.first_draw = counts.draws
    for draw in range(tree.script[LENGTH]):
        tree.draws[counts.draws] = tree.script[ANSWERS + draw]
        counts.draws += 1
    counts.nodes += 1
    return counts.nodes - 1


@rule
def _next_script(tree: _Building) -> bool:
    """Count the script's answers on, like an odometer. Give False after the last."""
    script = tree.script
    while (
        script[LENGTH]
        and script[ANSWERS + script[LENGTH] - 1] + 1 == tree.outcomes[script[LENGTH] - 1]
    ):
        script[LENGTH] -= 1
    if script[LENGTH]:
        script[ANSWERS + script[LENGTH] - 1] += 1
    return bool(script[LENGTH])


@rule
def _has_room(tree: _Building) -> bool:
    counts = tree.counts[0]
    has_rows = counts.nodes + 1 < len(tree.nodes) and counts.edges < len(tree.edges)
    return has_rows and counts.draws + _MOST_DRAWS < len(tree.draws) and counts.runs < _MOST_RUNS


@rule
def _add_outcomes(tree: _Building, parent: int, action: int, rank: int) -> bool:
    """Add an edge for each outcome of an action. Give False if they are too many."""
    counts, script = tree.counts[0], tree.script
    first, total, script[LENGTH] = counts.edges, 0.0, 0
    for _ in range(_MOST_RUNS_OF_AN_ACTION):
        if not _has_room(tree):
            break
        counts.runs += 1
        length, chance = script[LENGTH], tree.chances[script[LENGTH]]
        outcomes = run_script(tree.states[counts.nodes], tree.states[parent], action, script)
        if outcomes and length < _MOST_DRAWS and chance >= _LEAST_CHANCE * outcomes:
            tree.outcomes[length], tree.chances[length + 1] = outcomes, chance / outcomes
            script[ANSWERS + length], script[LENGTH] = 0, length + 1
            continue
        if not outcomes:
            edge = tree.edges[counts.edges]
            edge.rank, edge.child, edge.chance = rank, _find_or_add(tree, parent, action), chance
            counts.edges += 1
            total += chance
        if not _next_script(tree):
            for index in range(first, counts.edges):
                tree.edges[index].chance /= total
            return total >= 1 - _MOST_DROPPED
    return False


def _expand(tree: _Building, work: int) -> bool:
    """Give so many more nodes their edges, breadth first. Give whether that is the end."""
    counts = tree.counts[0]
    for _ in range(work):
        if counts.expanded == counts.nodes or counts.is_too_large:
            return True
        parent = counts.expanded
        tree.nodes[parent].first_edge = counts.edges
        state = tree.states[parent]
        for rank in range(1 if parent == BEFORE_DEAL else flow.count_legal(state)):
            action = DEAL if parent == BEFORE_DEAL else flow.nth_legal(state, rank)
            if not _add_outcomes(tree, parent, action, rank):
                counts.is_too_large = True
                break
        counts.expanded += 1
    return False


def _hash_what_is_known(states: States, nodes: Nodes, seen: Bytes, keys: IntTable) -> None:
    """`keys[node, player]` stands for all that the player has observed and done on the way."""
    for index in range(1, len(states)):
        state, node = states[index], nodes[index]
        for player in range(state.players):
            has_acted = node.parent != BEFORE_DEAL and states[node.parent].player == player
            key = scramble(keys[node.parent, player] + 8 * (1 + node.action) * has_acted + 1)
            key = scramble(key ^ (8 * player + state.player))
            rules.observe(state, player, seen)
            for entry in range(len(seen)):
                key = scramble(key ^ entry) + 1 if seen[entry] else key
            for word in range(len(state.legal) if player == state.player else 0):
                key = scramble(key ^ state.legal[word])
            keys[index, player] = key


def _count_legal(states: States, rows: Ints, counts: Ints) -> None:
    for index in range(len(rows)):
        counts[index] = flow.count_legal(states[rows[index]])


@dataclass(frozen=True, eq=False)
class GameTree:
    """The nodes of `game` in breadth-first order, from BEFORE_DEAL on.

    A *choice* is a legal action of an information state. A *strategy* has a chance for each choice.
    """

    game: Game[Any]
    states: States
    nodes: Any  # with one more at the end, where the last node's edges and draws stop
    edges: Any
    draws: Ints
    movers: Ints  # [node]; NOBODY before the deal and after the end
    utilities: FloatTable  # [node, seat]
    levels: Ints  # the first node of each depth, and then their number
    infos: Ints  # [node]: the mover's information state, or -1
    first_nodes: Ints  # [information state]
    first_choices: Ints  # [information state], and then their number

    def edges_of(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Each edge of these `nodes`, and the node that it leaves."""
        first = self.nodes["first_edge"]
        counts = first[nodes + 1] - first[nodes]
        return ranges(first[nodes], counts), nodes.repeat(counts)

    def choices_of(self, infos: Ints) -> Ints:
        """Each choice of these information states, in order."""
        first = self.first_choices
        return ranges(first[infos], first[infos + 1] - first[infos])

    def path_to(self, node: int) -> list[int]:
        """The nodes from a start to `node`, by the way that it was first reached."""
        path = [node]
        while (parent := int(self.nodes["parent"][path[-1]])) != BEFORE_DEAL:
            path.append(parent)
        return path[::-1]


def ranges(firsts: Ints, counts: Ints) -> Ints:
    """So many consecutive integers from each of `firsts`, in one array."""
    joined: Ints = np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)
    return joined


def _list_positions(game: Game[Any]) -> tuple[States, Any, Any, Ints]:
    room = _Building(
        counts=(counts := np.zeros_like(new_records(_Counts, 1))),
        states=game.allocate(MOST_POSITIONS + 2),
        nodes=(nodes := new_records(Node, MOST_POSITIONS + 2)),
        edges=(edges := new_records(Edge, _MOST_EDGES)),
        draws=np.empty(_MOST_EDGES, np.int64),
        table=np.zeros(_TABLE_SLOTS, np.int64),
        script=np.zeros(ANSWERS + _MOST_DRAWS, np.int64),
        outcomes=np.zeros(_MOST_DRAWS, np.int64),
        chances=np.ones(_MOST_DRAWS + 1),
        has_secrets=game.type.has_secrets,
    )
    room.states[BEFORE_DEAL], nodes[BEFORE_DEAL], counts["nodes"] = game.template[0], 0, 1
    expand = scripted_kernels(game.rules)[_expand]
    in_slices(lambda work: expand(room, work))
    (done,) = counts
    if done["is_too_large"]:
        raise TooLargeError(
            f"{game.name} is too large for the exact method, whose limit is "
            f"{MOST_POSITIONS:,} positions and {_MOST_EDGES:,} outcomes of actions"
        )
    count = done["nodes"]
    nodes[count] = 0
    nodes["first_edge"][count], nodes["first_draw"][count] = done["edges"], done["draws"]
    used = room.states[:count], nodes[: count + 1], edges[: done["edges"]]
    return used[0].copy(), used[1].copy(), used[2].copy(), room.draws[: done["draws"]].copy()


@lru_cache(maxsize=2)
def _tree_of(kind: type, game: Game[Any]) -> GameTree:
    states, nodes, edges, draws = _list_positions(game)
    status, players, _ = arrays.progress(game, states)
    movers = np.where(status == PLAYING, players, NOBODY)
    movers[BEFORE_DEAL] = NOBODY
    first_nodes = live = np.flatnonzero(movers != NOBODY)
    infos = np.full(len(states), -1)
    infos[live] = np.arange(len(live))
    if game.type.has_secrets:
        keys = np.zeros((len(states), game.players), np.int64)
        seen = np.empty(game.observation_size, np.int8)
        game.kernels[_hash_what_is_known](states, nodes, seen, keys)
        _, firsts, infos[live] = np.unique(
            keys[live, movers[live]], return_index=True, return_inverse=True
        )
        first_nodes = live[firsts]
    legal = np.empty_like(first_nodes)
    game.kernels[_count_legal](states, first_nodes, legal)
    depths = nodes["depth"][:-1]
    return GameTree(
        game=game,
        states=states,
        nodes=nodes,
        edges=edges,
        draws=draws,
        movers=movers,
        utilities=arrays.utilities(game, states),
        levels=np.searchsorted(depths, np.arange(depths[-1] + 2)),
        infos=infos,
        first_nodes=first_nodes,
        first_choices=np.append(0, legal.cumsum()),
    )


def tree_of(game: Game[Any]) -> GameTree:
    """The whole tree of `game`, or TooLargeError. The last two trees are kept for the next call."""
    kind: Any = type(game)  # part of the key, since games of two classes can be equal
    return _tree_of(kind, game)
