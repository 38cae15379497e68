"""The whole tree of a small game: its positions, its chance and its information states.

With perfect information, equal positions are usually one node, so the tree is really a graph. With
hidden information they stay apart, since the players may know different things in them. So do those
of a hosted game, whose state is its line of play.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from random import Random
from typing import Annotated, Any, NamedTuple

import numpy as np

from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import scramble
from ludotheque.core.chance_outcomes import (
    ANSWERS,
    DEAL,
    LENGTH,
    outcome_of,
    run_script,
    script_weight,
    scripted_kernels,
)
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import (
    GAMELESS,
    Floats,
    FloatTable,
    Ints,
    IntTable,
    Observation,
    States,
    rule,
)
from ludotheque.jit.fields import MAX_PLAYERS, NOBODY, PLAYING, Fields, array_type, new_records
from ludotheque.jit.memory import word_at, word_count
from ludotheque.support.errors import InputError
from ludotheque.support.progress import progress_bar
from ludotheque.support.threads import check_interrupt

BEFORE_DEAL = 0  # the root, whose edges lead to the starting positions
NO_CHOICE = -1

_EDGES_PER_POSITION = 8
_MOST_RUNS, _MOST_RUNS_OF_AN_ACTION = 40_000_000, 3_000_000
_RUNS_AT_ONCE = 4096  # compiled code hears no Ctrl-C
# Rules that draw until they succeed have no last draw. Paths rarer than this are dropped, and the
# others share their chance, provided that it is no more than _MOST_DROPPED in all.
_LEAST_CHANCE, _MOST_DROPPED, _MOST_DRAWS = 1e-9, 1e-4, 64
_PROBES, _LONGEST_PROBE = 32, 1000  # random games, and the actions of each
# An estimate of the size counts only if it is so many times the limit. Python's steps make it
# dear to find out for certain.
_PROBE_MARGIN, _HOSTED_PROBE_MARGIN = 10, 2
_LONGEST_VIEW = 4  # lines of a board that still make a description


class TooLargeError(InputError):
    """A game has more positions than an exact method can hold."""


class Node:
    """A position, whose state is the same row of `GameTree.states`."""

    parent: int  # the node from which it was first reached
    action: int
    depth: int
    first_draw: int  # where the answers to that action's draws are stored
    first_edge: int  # its edges end where those of the next node begin


class Edge:
    """One outcome of a legal action."""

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


class _TreeBuffers(NamedTuple):
    """The arrays that `_expand` fills. A *run* is one call of the rules with a script of draws."""

    counts: Annotated[Sequence[_Counts], array_type(_Counts)]
    states: States
    nodes: Nodes
    edges: Edges
    draws: Ints
    table: Ints  # open addressing: a node, or 0
    script: Ints
    outcomes: Ints  # [draw]: how many each draw of the script has
    chances: Floats  # [draws]: of the script's first so many answers
    views: IntTable  # [seat, node]: a hash of what it sees; no rows with perfect information
    observation: Observation
    keeps_lines_apart: bool


@rule
def _hash_view(state: Fields, player: int, observation: Observation) -> int:
    """Hash what `player` sees: the observation and, on that player's turn, the legal actions."""
    rules.observe(state, player, observation)
    key = scramble(player + 1)
    for entry in range(len(observation)):
        if observation[entry]:
            key = scramble(key ^ entry << 32) + int(np.float32(observation[entry]).view(np.int32))
    for word in range(len(state.legal) if player == state.player else 0):
        key = scramble(key ^ state.legal[word]) + 1
    return key


@rule
def _is_same_state(state: Fields, other: Fields) -> bool:
    for word in range(word_count(state)):
        if word_at(state, word) != word_at(other, word):
            return False
    return True


@rule
def _find_or_add(tree: _TreeBuffers, parent: int, action: int) -> int:
    """Return the node of the state in the first free row, adding a node if it is new."""
    counts = tree.counts[0]
    state, key = tree.states[counts.nodes], (parent << 20 ^ action) * tree.keeps_lines_apart
    for seat in range(MAX_PLAYERS):
        state.rewards[seat] = 0.0
    for word in range(word_count(state)):
        key = scramble(key ^ word_at(state, word))
    while tree.table[key & (len(tree.table) - 1)]:
        found = tree.table[key & (len(tree.table) - 1)]
        is_sibling = tree.nodes[found].parent == parent and tree.nodes[found].action == action
        may_merge = is_sibling or not tree.keeps_lines_apart
        if may_merge and _is_same_state(tree.states[found], state):
            return int(found)
        key += 1
    tree.table[key & (len(tree.table) - 1)] = counts.nodes
    node = tree.nodes[counts.nodes]
    node.parent, node.action, node.depth = parent, action, tree.nodes[parent].depth + 1
    node.first_draw = counts.draws
    for draw in range(tree.script[LENGTH]):
        tree.draws[counts.draws] = tree.script[ANSWERS + draw]
        counts.draws += 1
    # A hosted game has the position at hand now, and would have to replay it later.
    for seat in range(len(tree.views) if state.status == PLAYING else 0):
        tree.views[seat, counts.nodes] = _hash_view(state, seat, tree.observation)
    counts.nodes += 1
    return counts.nodes - 1


@rule
def _next_script(tree: _TreeBuffers) -> bool:
    """Advance the script to the next outcome, like an odometer. Return False after the last."""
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
def _has_room(tree: _TreeBuffers) -> bool:
    counts = tree.counts[0]
    has_rows = counts.nodes + 1 < len(tree.nodes) and counts.edges < len(tree.edges)
    return has_rows and counts.draws + _MOST_DRAWS < len(tree.draws) and counts.runs < _MOST_RUNS


@rule
def _add_outcomes(tree: _TreeBuffers, parent: int, action: int, rank: int) -> bool:
    """Add an edge for each outcome of an action. Return False if there are too many."""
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
            edge.rank, edge.child = rank, _find_or_add(tree, parent, action)
            edge.chance = chance * script_weight(script)
            counts.edges += 1
            total += edge.chance
        if not _next_script(tree):
            for index in range(first, counts.edges):
                tree.edges[index].chance /= total
            return total >= 1 - _MOST_DROPPED
    return False


def _expand(tree: _TreeBuffers) -> bool:
    """Expand some more nodes, breadth first, and return True when none is left."""
    counts = tree.counts[0]
    last_run = counts.runs + _RUNS_AT_ONCE
    while counts.expanded < counts.nodes and not counts.is_too_large:
        if counts.runs >= last_run:
            return False
        parent = counts.expanded
        tree.nodes[parent].first_edge = counts.edges
        state = tree.states[parent]
        for rank in range(1 if parent == BEFORE_DEAL else flow.count_legal(state)):
            action = DEAL if parent == BEFORE_DEAL else flow.nth_legal(state, rank)
            if not _add_outcomes(tree, parent, action, rank):
                counts.is_too_large = True
                break
        counts.expanded += 1
    return True


def _hash_views(states: States, observation: Observation, keys: Ints) -> None:
    for row in range(len(states)):
        keys[row] = _hash_view(states[row], states[row].player, observation)


def view_keys(game: Game[Any], states: States) -> Ints:
    """Return a hash of what the player to act sees in each state."""
    keys = np.empty(len(states), np.int64)
    game.kernels[_hash_views](states, np.empty(game.observation_size, game.observation_dtype), keys)
    return keys


def _hash_information_states(
    nodes: Nodes, movers: Ints, seat: int, views: Ints, keys: Ints
) -> None:
    """Set `keys[node]` to a hash of all that `seat` has seen and done on the way to the node.

    An action of another player that leaves the seat's view unchanged tells it nothing.
    """
    for index in range(1, len(keys)):
        parent = nodes[index].parent
        keys[index] = keys[parent]
        if movers[parent] == seat:
            keys[index] = scramble(keys[index] + 1 + nodes[index].action)
        if parent == BEFORE_DEAL or movers[parent] == seat or views[index] != views[parent]:
            keys[index] = scramble(keys[index] ^ views[index])


def _count_legal(states: States, rows: Ints, counts: Ints) -> None:
    for index in range(len(rows)):
        counts[index] = flow.count_legal(states[rows[index]])


@dataclass(frozen=True, eq=False)
class GameTree:
    """The nodes of `game` in breadth-first order, from BEFORE_DEAL on.

    An *information state* is a set of nodes that the player to act cannot tell apart. They are
    numbered in the order of their first nodes. A *choice* is a legal action of an information
    state, and a *strategy* is an array with a probability for each choice.
    """

    game: Game[Any]
    merges_positions: bool  # whether a node may be reached by more than one line
    states: States
    nodes: Any  # with one more at the end, where the last node's edges and draws stop
    edges: Any
    draws: Ints
    movers: Ints  # [node]; NOBODY before the deal and after the end
    utilities: FloatTable  # [node, seat]
    infos: Ints  # [node]: the mover's information state, or -1
    first_nodes: Ints  # [information state]
    first_choices: Ints  # [information state], and then the number of choices

    def edges_of(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return each edge of these nodes, and the node that it leaves."""
        first = self.nodes["first_edge"]
        counts = first[nodes + 1] - first[nodes]
        return _ranges(first[nodes], counts), nodes.repeat(counts)

    def choices_of(self, infos: Ints) -> Ints:
        """Return each choice of these information states, in order."""
        first = self.first_choices
        return _ranges(first[infos], first[infos + 1] - first[infos])

    def path_to(self, node: int) -> list[int]:
        """Return the nodes from a start to `node`, along the line that first reached it."""
        path = [node]
        while (parent := int(self.nodes["parent"][path[-1]])) != BEFORE_DEAL:
            path.append(parent)
        return path[::-1]

    def child_like(self, node: int, rank: int, state: State) -> int | None:
        """Return the child of `node` that is `state`, after the legal action of this `rank`."""
        edges = self.edges[self.nodes["first_edge"][node] : self.nodes["first_edge"][node + 1]]
        children, plain = edges["child"][edges["rank"] == rank], state.clone()
        plain.fields.dice, plain.fields.rewards = 0, type(plain.fields.rewards)()
        return next(iter(children[self.states[children] == plain.data].tolist()), None)

    def state_of(self, info: int) -> State:
        """Return one of the positions of an information state."""
        return arrays.state_at(self.game, self.states, self.first_nodes[info])

    def describe(self, info: int) -> str:
        """Return what the player to act knows in an information state, on one line."""
        state = self.state_of(info)
        if not self.game.type.has_secrets:
            return state.text()
        view = self.game.board_text(state.fields, state.current_player, lambda text, _: text)
        if view.strip() and view.count("\n") < _LONGEST_VIEW:
            return view.replace("\n", "; ")
        return f"{state.text()}, or any position that looks the same"

    def by_action(self, info: int, numbers: Floats) -> dict[str, float]:
        """Return the entries of `numbers[choice]` for an information state, by action text."""
        state, first = self.state_of(info), self.first_choices[info]
        actions = enumerate(state.legal_actions(), first)
        return {state.action_text(action): float(numbers[choice]) for choice, action in actions}

    @cached_property
    def last_choices(self) -> IntTable:
        """For each [node, seat], the seat's latest choice on the way there, or NO_CHOICE."""
        assert not self.merges_positions
        ranks, depths = np.zeros(len(self.states), np.int64), self.nodes["depth"][:-1]
        ranks[self.edges["child"]] = self.edges["rank"]
        last = np.full((len(self.states), self.game.players), NO_CHOICE)
        for first, end in pairwise(np.searchsorted(depths, np.arange(2, depths[-1] + 2))):
            level, parents = np.arange(first, end), self.nodes["parent"][first:end]
            last[level] = last[parents]
            choices = self.first_choices[self.infos[parents]] + ranks[level]
            last[level, self.movers[parents]] = choices
        return last


def _ranges(firsts: Ints, counts: Ints) -> Ints:
    """Join the ranges that begin at `firsts` and have the lengths `counts`."""
    joined: Ints = np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)
    return joined


def _probe_step(game: Game[Any], before: States, action: int, rng: Random) -> tuple[State, int]:
    """Return a random outcome of an action, and among how many distinct ones it was drawn."""
    if not game.is_hosted:  # compiled draws may come to the same state, so they do not count
        if action == DEAL:
            return game.initial_state(rng.getrandbits(32)), 1
        (state := State(game, before)).apply(action)
        return state, 1
    answers, ways = list[int](), 1
    while isinstance(outcome := outcome_of(game, before, action, answers), int):
        answers.append(rng.randrange(outcome))
        ways *= outcome
    return outcome, ways


def _has_too_many_lines(game: Game[Any], most: int) -> bool:
    """Whether the lines of play far outnumber `most`, by Knuth's estimate from random games."""
    rng, total = Random(0), 0
    margin = _HOSTED_PROBE_MARGIN if game.is_hosted else _PROBE_MARGIN
    for _ in range(_PROBES):
        state, lines = _probe_step(game, game.template, DEAL, rng)
        for _ in range(_LONGEST_PROBE):
            if not (legal := state.legal_actions()):
                break
            state, ways = _probe_step(game, state.data, rng.choice(legal), rng)
            lines *= len(legal) * ways
            if (total := total + lines) > _PROBES * margin * most:
                return True
    return False


def _list_positions(game: Game[Any], merges: bool, most: int) -> _TreeBuffers:
    """Fill buffers with every position of a game, or raise TooLargeError."""
    most_edges = _EDGES_PER_POSITION * most
    too_large = TooLargeError(
        f"{game.name} is too large for the exact method, whose limit is "
        f"{most:,} positions and {most_edges:,} outcomes of actions"
    )
    if not merges and _has_too_many_lines(game, most):
        raise too_large
    buffers = _TreeBuffers(
        counts=(counts := new_records(_Counts, 1, np.zeros)),
        states=(states := game.allocate(most + 2)),
        nodes=(nodes := new_records(Node, most + 2)),
        edges=new_records(Edge, most_edges),
        draws=np.empty(most_edges + _MOST_DRAWS, np.int64),
        table=np.zeros(2 << most.bit_length(), np.int64),
        script=np.zeros(ANSWERS + _MOST_DRAWS, np.int64),
        outcomes=np.zeros(_MOST_DRAWS, np.int64),
        chances=np.ones(_MOST_DRAWS + 1),
        views=np.zeros((game.players if game.type.has_secrets else 0, most + 2), np.int64),
        observation=np.empty(game.observation_size, game.observation_dtype),
        keeps_lines_apart=not merges,
    )
    states[BEFORE_DEAL], nodes[BEFORE_DEAL], counts["nodes"] = game.template[0], 0, 1
    expand = scripted_kernels(game.rules)[_expand]
    with progress_bar(desc=f"listing {game.name}", unit=" positions") as bar:
        while not expand(buffers):
            check_interrupt()
            bar.update(counts["nodes"][0] - bar.n)
    if counts["is_too_large"][0]:
        raise too_large
    return buffers


def _first_alike(nodes: Any, movers: Ints, views: IntTable) -> Ints:
    """For each node, return the first node that its mover cannot tell from it."""
    firsts: Ints = np.arange(len(movers))
    for seat, its_views in enumerate(views):
        keys, own = np.zeros_like(movers), np.flatnonzero(movers == seat)
        GAMELESS[_hash_information_states](nodes, movers, seat, its_views, keys)
        _, first, inverse = np.unique(keys[own], return_index=True, return_inverse=True)
        firsts[own] = own[first[inverse]]
    return firsts


@lru_cache(maxsize=2)
def _tree_of(kind: type, game: Game[Any], merges: bool, most: int) -> GameTree:
    buffers: Any = _list_positions(game, merges, most)
    (used,) = buffers.counts
    # The rest of each buffer was never touched, and so takes no memory.
    states, nodes = buffers.states[: used["nodes"]], buffers.nodes[: used["nodes"] + 1]
    nodes["first_edge"][-1], nodes["first_draw"][-1] = used["edges"], used["draws"]
    status, players, _ = arrays.progress(game, states)
    movers = np.where(status == PLAYING, players, NOBODY)
    movers[BEFORE_DEAL] = NOBODY
    infos = np.full(len(states), -1)
    first_nodes, infos[movers != NOBODY] = np.unique(
        _first_alike(nodes, movers, buffers.views)[movers != NOBODY], return_inverse=True
    )
    legal = np.empty_like(first_nodes)
    game.kernels[_count_legal](states, first_nodes, legal)
    return GameTree(
        game=game,
        merges_positions=merges,
        states=states,
        nodes=nodes,
        edges=buffers.edges[: used["edges"]],
        draws=buffers.draws[: used["draws"]],
        movers=movers,
        utilities=arrays.utilities(game, states),
        infos=infos,
        first_nodes=first_nodes,
        first_choices=np.append(0, legal.cumsum()),
    )


def tree_of(
    game: Game[Any], most_positions: int | None = None, *, keep_lines_apart: bool = False
) -> GameTree:
    """Return the whole tree of a game, or raise TooLargeError. The last two trees are cached.

    `most_positions` lowers the game's own limit. With `keep_lines_apart`, equal positions are never
    merged, so each node has only one past.
    """
    game.require_enumeration("the exact method")
    most = min(most_positions or game.most_listed_positions, game.most_listed_positions)
    merges = not (keep_lines_apart or game.type.has_secrets or game.is_hosted)
    kind: Any = type(game)  # part of the key, since games of two classes can be equal
    return _tree_of(kind, game, merges, most)
