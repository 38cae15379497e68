"""Gumbel tree search, with a compiled network or the game's own heuristic.

A simulation has three steps: `select_leaf`, the leaf's evaluation, and `back_up`, which also
expands the leaf. The caller evaluates, so that the network can be compiled or batched.

With chance, each simulation plays in a world that is sampled from what the searcher knows, and an
action leads to one node for each outcome that can be told apart.

A one-sided search does not grow a tree. It compares the legal actions by short rollouts, whose ends
are valued from the searcher's own observation. That suits a fixed opponent. It is also the search
for a game with hidden information, where searching another player's choice would let them know
what the searcher knows.
"""

import math
import time
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ludotheque.core import flow, rules
from ludotheque.core.chance import draw, draw_from, scramble, split
from ludotheque.core.flow import truncate, utility
from ludotheque.core.game import Game
from ludotheque.jit.compiler import (
    Floats,
    Ints,
    Observation,
    States,
    large_rule,
    rule,
    unsigned_range,
)
from ludotheque.jit.fields import MAX_PLAYERS, PLAYING, Fields
from ludotheque.jit.vectors import quick_exp
from ludotheque.networks import compiled
from ludotheque.networks.compiled import CompiledNetwork
from ludotheque.searches.base import (
    Search,
    SearchOutput,
    in_slices,
    is_lost_puzzle,
    leaf_value,
    runnable,
    within_bounds,
)
from ludotheque.searches.tree import (
    NONE,
    Forest,
    TreeSettings,
    report,
    select_at_root,
    select_interior,
)

_LONGEST_FORCED_RUN = 64  # both sides can be left with one move for ever
_UNIFORM_STEPS = 1 << 30
_LEAST_PREFERRED = 6.0  # how far below the best the heuristic may put a logit

MOST_SIMULATIONS = 1_000_000
_MOST_EDGES = 1 << 24  # in one tree; nodes past that stay leaves
_ROW, _IS_BEGUN = 0, 1
_LEAST_SPREAD_WITH_LUCK = 0.12


@large_rule
def apply_action(state: Fields, action: int) -> None:
    """`rules.apply`, compiled once for all its callers. It ends a game that cannot go on."""
    rules.apply(state, action)
    if state.status == PLAYING and not flow.has_legal(state):  # only faulty rules do this
        truncate(state)


@large_rule
def _prefer(state: Fields, action: int) -> float:
    return rules.prefer(state, action)


@large_rule
def _enter_world(state: Fields, searcher: int, world: int) -> None:
    """Draw afresh the dice and all that `searcher` cannot see, from the number `world`."""
    state.dice = scramble(world)
    rules.resample(state, searcher)


@rule
def _note_mover(forest: Forest, at: int) -> None:
    node, state = forest.nodes[at], forest.states[at]
    is_puzzle = forest.values.shape[1] > state.players
    node.mover, node.column = state.player, state.player + is_puzzle


@rule
def start_tree(forest: Forest, tree: int, state: Fields, rngs: Ints, row: int) -> None:
    """Start a tree afresh. Its root is the leaf, which awaits its evaluation."""
    progress = forest.trees[tree]
    root = progress.root = progress.leaf = tree * (forest.simulations + 1)
    progress.next_node, progress.level = root + 1, -1
    progress.simulations = progress.left_in_round = progress.rounds_left = progress.first_world = 0
    flow.copy_state(forest.states[root], state)
    if forest.samples_worlds:
        progress.first_world = split(rngs, row)
        _enter_world(forest.states[root], state.player, ~progress.first_world)
    forest.nodes[root].parent, columns = NONE, forest.values.shape[1]
    _note_mover(forest, root)
    for rank in range(flow.count_legal(state)):
        uniform = (draw_from(rngs, row, _UNIFORM_STEPS) + 0.5) / _UNIFORM_STEPS
        forest.gumbels[tree, rank] = -forest.settings.gumbel_scale * math.log(-math.log(uniform))
        for column in range(columns):
            forest.root_totals[tree, rank * columns + column] = 0.0


@rule
def observer(forest: Forest, tree: int, state: Fields) -> int:
    """The seat whose observation of a leaf the network is given."""
    return forest.nodes[forest.trees[tree].root].mover if forest.is_one_sided else state.player


@rule
def _can_expand(forest: Forest, tree: int, leaf: int) -> bool:
    """Whether a leaf gets edges, and so needs logits."""
    has_room = len(forest.edges) - forest.edges_used[0] >= len(forest.logits)
    is_open = not forest.is_one_sided or leaf == forest.trees[tree].root
    return bool(is_open and forest.states[leaf].status == PLAYING and has_room)


@large_rule
def _outcome_key(state: Fields, observation: Observation, words: Ints) -> int:
    """Hash what the mover sees. `words` is the memory of `observation`, as integers."""
    rules.observe(state, state.player, observation)
    key = scramble(state.player + 1)
    for word in words:
        key = scramble(key ^ word)
    for word in range(len(state.legal)):
        key = scramble(key ^ state.legal[word])
    return key


@large_rule
def _likeliest_action(state: Fields, network: CompiledNetwork, follows_heuristic: bool) -> int:
    """What the mover would choose from its own observation."""
    choice = action = flow.next_legal(state, flow.NO_ACTION)
    if flow.count_legal(state) == 1:
        return choice
    if not follows_heuristic:
        compiled.show(network, state, state.player)
        compiled.prepare_logits(network)
    best = -math.inf
    while action != flow.NO_ACTION:
        score = _prefer(state, action) if follows_heuristic else compiled.logit(network, action)
        best, choice = max(best, score), action if score > best else choice
        action = flow.next_legal(state, action)
    return choice


@rule
def _rollout_action(forest: Forest, state: Fields, network: CompiledNetwork, luck: int) -> int:
    """The network's choice, or else the heuristic's. With neither, `luck` picks an action."""
    follows_heuristic = not compiled.exists(network) or forest.settings.preference_share > 0.5
    if follows_heuristic and not forest.has_heuristic:
        return flow.nth_legal(state, scramble(luck) % flow.count_legal(state))
    return _likeliest_action(state, network, follows_heuristic)


@rule
def _roll_out(forest: Forest, tree: int, state: Fields, network: CompiledNetwork) -> None:
    """Play on to the searcher's next turn. With hidden information, play that one too."""
    progress = forest.trees[tree]
    searcher = forest.nodes[progress.root].mover
    luck = scramble(progress.first_world ^ progress.simulations)
    for step in range(_LONGEST_FORCED_RUN):
        if state.status != PLAYING or state.player == searcher:
            break
        apply_action(state, _rollout_action(forest, state, forest.opponent, luck + step))
    if forest.has_secrets and state.status == PLAYING and state.player == searcher:
        apply_action(state, _rollout_action(forest, state, network, luck - 1))


@rule
def _select_in_a_world(forest: Forest, tree: int, edge: int) -> tuple[int, int]:
    """Play from the root's `edge` in a sampled world. Return the path's last node and edge."""
    progress = forest.trees[tree]
    node, leaf = progress.root, progress.next_node
    state = forest.states[leaf]
    flow.copy_state(state, forest.states[node])
    # The k-th visits of all first actions share a world, so luck cancels between them.
    _enter_world(state, state.player, progress.first_world + int(forest.edges[edge].visits))
    while True:
        apply_action(state, forest.edges[edge].action)
        if not _can_expand(forest, tree, leaf):
            return node, edge
        key = _outcome_key(state, forest.observation, forest.observation_words)
        forest.nodes[leaf].outcome_key = key
        child = forest.edges[edge].child
        while child != NONE and forest.nodes[child].outcome_key != key:
            child = forest.nodes[child].sibling
        if child == NONE:
            return node, edge
        node, edge = child, select_interior(forest, child)


@rule
def _select_without_chance(forest: Forest, tree: int, edge: int) -> tuple[int, int]:
    """Follow stored nodes from the root's `edge`, then play one action and any forced ones."""
    node, state = forest.trees[tree].root, forest.states[forest.trees[tree].next_node]
    while forest.edges[edge].child != NONE:
        node = forest.edges[edge].child
        edge = select_interior(forest, node)
    flow.copy_state(state, forest.states[node])
    action = forest.edges[edge].action
    for _ in range(_LONGEST_FORCED_RUN):
        apply_action(state, action)
        if flow.count_legal(state) != 1:
            break
        action = flow.next_legal(state, flow.NO_ACTION)
    return node, edge


@rule
def select_leaf(forest: Forest, tree: int, network: CompiledNetwork) -> bool:
    """Go down to a leaf. Return False if its game is over, so that it needs no evaluation.

    The `network` makes the searcher's choices in a rollout. With none, the heuristic makes all.
    """
    progress, first = forest.trees[tree], select_at_root(forest, tree)
    progress.simulations += 1
    progress.leaf = progress.next_node
    state, leaf = forest.states[progress.leaf], forest.nodes[progress.leaf]
    if forest.samples_worlds:
        leaf.parent, leaf.parent_edge = _select_in_a_world(forest, tree, first)
    else:
        leaf.parent, leaf.parent_edge = _select_without_chance(forest, tree, first)
    if forest.is_one_sided and forest.settings.rolls_out:
        _roll_out(forest, tree, state, network)
    _note_mover(forest, progress.leaf)
    return bool(state.status == PLAYING)


@rule
def _expand(forest: Forest, tree: int, leaf: int) -> None:
    """Give the `leaf` an edge for each legal action, and link it into the tree."""
    node, state = forest.nodes[leaf], forest.states[leaf]
    first = last = forest.edges_used[0]
    share, highest, most_preferred = forest.settings.preference_share, -math.inf, -math.inf
    action = flow.next_legal(state, flow.NO_ACTION)
    while action != flow.NO_ACTION:
        edge = forest.edges[last]
        edge.action, edge.child = action, NONE
        edge.logit = forest.settings.prior_weight * forest.logits[action] if share < 1 else 0.0
        if share:
            edge.prior = _prefer(state, action)
            most_preferred = max(most_preferred, edge.prior)
        highest, last = max(highest, edge.logit), last + 1
        action = flow.next_legal(state, action)
    for index in unsigned_range(first, last):
        edge = forest.edges[index]
        edge.logit -= highest
        if share:
            preference = max(edge.prior - most_preferred, -_LEAST_PREFERRED)
            edge.logit = (1 - share) * edge.logit + share * preference
        edge.prior, edge.visits, edge.total = quick_exp(edge.logit), 0.0, 0.0
    node.first_edge, node.last_edge, forest.edges_used[0] = first, last, last
    if leaf != forest.trees[tree].root:
        parent_edge = forest.edges[node.parent_edge]
        node.sibling, parent_edge.child = parent_edge.child, leaf
        forest.trees[tree].next_node += 1


@rule
def set_leaf_values(forest: Forest, leaf: int, values: Floats, count: int, player: int) -> None:
    """Store a network's `count` `values`, counted from the seat `player`.

    If it values that seat alone, the others share the opposite. In a puzzle, the last of its
    values serves as the graded one.
    """
    state, players = forest.states[leaf], forest.states[leaf].players
    if forest.values.shape[1] > players:
        forest.values[leaf, 1] = within_bounds(values[count - 1], state, 0, forest.returns)
    for seats_on in range(players):
        seat = player + seats_on - players * (player + seats_on >= players)
        if seats_on < count:
            forest.values[leaf, seat] = within_bounds(values[seats_on], state, seat, forest.returns)
        else:
            forest.values[leaf, seat] = -forest.values[leaf, player] / (players - 1)


@large_rule
def _play_at_random(state: Fields, actions: int, dice: int) -> None:
    state.dice = dice
    for _ in range(actions):
        if state.status != PLAYING:
            break
        apply_action(state, flow.nth_legal(state, draw(state, flow.count_legal(state))))


@rule
def _complete_leaf_values(forest: Forest, tree: int) -> None:
    """Blend in the game's own evaluation, and add what has been paid since the root."""
    progress, has_payoffs = forest.trees[tree], forest.returns.has_payoffs
    state, values = forest.states[progress.leaf], forest.values[progress.leaf]
    share, evaluated = forest.settings.heuristic_share if state.status == PLAYING else 1.0, state
    if share and forest.settings.playout_actions:
        evaluated = forest.playout[0]
        flow.copy_state(evaluated, state)
        # Without chance the dice are those of the real game, which must not matter.
        dice = state.dice if forest.samples_worlds else 0
        _play_at_random(
            evaluated, forest.settings.playout_actions, scramble(dice + progress.simulations)
        )
    for column in range(len(values) if share or has_payoffs else 0):
        seat = min(column, state.players - 1)
        is_worthless = column == 0 and is_lost_puzzle(evaluated, has_payoffs)
        value = (
            share * leaf_value(evaluated, seat, has_payoffs) if share and not is_worthless else 0.0
        )
        if share < 1:
            value += (1 - share) * (values[column] + utility(state, seat, has_payoffs))
        values[column] = value - utility(forest.states[progress.root], seat, has_payoffs)


@rule
def back_up(forest: Forest, tree: int) -> None:
    """Finish a simulation. For a live leaf, the caller has set its values and `forest.logits`."""
    root, at = forest.trees[tree].root, forest.trees[tree].leaf
    values, columns = forest.values[at], forest.values.shape[1]
    _complete_leaf_values(forest, tree)
    if _can_expand(forest, tree, at):
        _expand(forest, tree, at)
    factor = 1.0
    while at != root:
        edge, at = forest.nodes[at].parent_edge, forest.nodes[at].parent
        factor *= forest.settings.discount
        forest.edges[edge].visits += 1
        forest.edges[edge].total += factor * values[forest.nodes[at].column]
        if at == root:
            place = (edge - forest.nodes[root].first_edge) * columns
            for column in range(columns):
                forest.root_totals[tree, place + column] += values[column]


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
def _evaluate(forest: Forest, network: CompiledNetwork, values: Floats) -> None:
    leaf = forest.trees[0].leaf
    state = forest.states[leaf]
    player = observer(forest, 0, state)
    compiled.show(network, state, player)
    count = min(compiled.value_count(network), forest.values.shape[1])
    for seats_on in range(count):
        values[seats_on] = compiled.value(network, seats_on)
    set_leaf_values(forest, leaf, values, count, player)
    if _can_expand(forest, 0, leaf):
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
    network: CompiledNetwork,
    output: SearchOutput,
    cursor: Ints,
    values: Floats,
    work: int,
) -> bool:
    """Search the rows in turn, in one tree, for `work` simulations. Return whether all are done."""
    for _ in range(work):
        if cursor[_ROW] == len(rows):
            break
        is_live = True
        if cursor[_IS_BEGUN]:
            is_live = select_leaf(forest, 0, network)
        else:
            row = rows[cursor[_ROW]]
            start_tree(forest, 0, states[row], rngs, row)
            cursor[_IS_BEGUN], forest.edges_used[0] = True, 0
        if is_live and compiled.exists(network):
            _evaluate(forest, network, values)
        back_up(forest, 0)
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
        """Search with so many `simulations`. Return None if the `seconds` run out first."""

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
    """It runs wholly in compiled code. With `no_network`, both of its shares must be 1."""

    network: CompiledNetwork
    opponent: CompiledNetwork | None = None  # for a one-sided search; by default the same network

    def _grow(
        self, states: States, rows: Ints, rngs: Ints, simulations: int, seconds: float
    ) -> SearchOutput | None:
        output, advance = SearchOutput.blank(self.game, len(rows)), self.game.kernels[_advance]
        edges = min((simulations + 1) * self.game.num_actions, _MOST_EDGES)
        network, opponent = runnable(self.network, self.opponent)
        forest = Forest.reserve(self.game, 1, simulations, edges, self.settings, opponent)
        scratch = np.zeros(2, np.int64), np.zeros(MAX_PLAYERS)
        arguments = states, rows, rngs, forest, network, output, *scratch
        return output if in_slices(lambda work: advance(*arguments, work), seconds) else None
