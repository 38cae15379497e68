"""One simulation of a tree search: down to a leaf, and back up with its value.

The evaluation in between is the caller's, so that it can be compiled or batched.

With dice, each simulation plays in a world resampled from what the searcher knows, and an action
leads to one node for each outcome that can be told apart. With secrets, the tree is its root alone:
to search another player's choice would be to let them know what the searcher does. A short rollout
follows each first action instead, and its end is valued through the searcher's own eyes.
"""

import math

from ludotheque.core import flow, rules
from ludotheque.core.chance import draw_from, scramble, split
from ludotheque.jit.compiler import Bytes, Floats, Ints, large_rule, rule
from ludotheque.jit.compiler import unsigned_range as span
from ludotheque.jit.fields import PLAYING, Fields
from ludotheque.networks import compiled
from ludotheque.networks.compiled import Network
from ludotheque.search import tree as column
from ludotheque.search.leaves import leaf_value
from ludotheque.search.tree import NONE, Forest, quick_exp, select_at_root, select_inside

_LONGEST_FORCED_RUN = 64  # both sides can be left with one move for ever
_LOTS = 1 << 30
_LEAST_LIKED = 6.0  # how far below the best the heuristic may put a logit


@large_rule
def apply_action(state: Fields, action: int) -> None:
    """`rules.apply`, compiled once for all its callers."""
    rules.apply(state, action)


@large_rule
def _prefer(state: Fields, action: int) -> float:
    return rules.prefer(state, action)


@large_rule
def enter_world(state: Fields, searcher: int, world: int) -> None:
    """Draw afresh the dice and all that `searcher` cannot see, from the number `world`."""
    state.dice = scramble(world)
    rules.resample(state, searcher)


@rule
def begin(forest: Forest, tree: int, state: Fields, rngs: Ints, row: int) -> None:
    """Start a tree afresh. Its root is the leaf, which awaits its evaluation."""
    progress = forest.progress[tree]
    edges = len(forest.edges) // len(forest.progress)
    root = progress[column.ROOT] = progress[column.LEAF] = tree * (forest.simulations + 1)
    progress[column.NEXT_NODE] = root + 1
    progress[column.NEXT_EDGE], progress[column.EDGE_LIMIT] = tree * edges, (tree + 1) * edges
    progress[column.DONE] = progress[column.LEFT_IN_ROUND] = progress[column.ROUNDS_LEFT] = 0
    progress[column.LEVEL] = -1
    flow.copy_state(forest.states[root], state)
    if forest.has_dice:
        progress[column.WORLDS] = split(rngs, row)
        enter_world(forest.states[root], state.player, ~progress[column.WORLDS])
    forest.nodes[root, column.MOVER], forest.nodes[root, column.PARENT] = state.player, NONE
    for rank in range(flow.count_legal(state)):
        uniform = (draw_from(rngs, row, _LOTS) + 0.5) / _LOTS
        forest.gumbels[tree, rank] = -forest.gumbel_scale * math.log(-math.log(uniform))
        for seat in range(state.players):
            forest.root_totals[tree, rank * state.players + seat] = 0.0


@rule
def observer(forest: Forest, tree: int, state: Fields) -> int:
    """Through whose eyes a leaf is evaluated."""
    searcher = forest.nodes[forest.progress[tree, column.ROOT], column.MOVER]
    return int(searcher) if forest.has_secrets else state.player


@rule
def can_grow(forest: Forest, tree: int, leaf: int) -> bool:
    """Whether a leaf gets edges, and so needs logits."""
    room = forest.progress[tree, column.EDGE_LIMIT] - forest.progress[tree, column.NEXT_EDGE]
    is_open = not forest.has_secrets or leaf == forest.progress[tree, column.ROOT]
    return bool(is_open and forest.states[leaf].status == PLAYING and room >= len(forest.logits))


@large_rule
def _outcome_key(state: Fields, observation: Bytes) -> int:
    rules.observe(state, state.player, observation)
    key = state.player
    for entry in span(0, len(observation)):
        if observation[entry]:
            key = scramble(key ^ entry << 8)
    for word in range(len(state.legal)):
        key = scramble(key ^ state.legal[word])
    return key


@large_rule
def _roll_out(state: Fields, searcher: int, network: Network, follows_heuristic: bool) -> None:
    """Until the searcher has acted again. Each player chooses from what they see themselves."""
    for _ in range(_LONGEST_FORCED_RUN):
        if state.status != PLAYING:
            break
        mover, best = state.player, -math.inf
        choice = action = flow.next_legal(state, flow.NO_ACTION)
        if flow.count_legal(state) > 1:
            if not follows_heuristic:
                compiled.show(network, state, mover)
                compiled.prepare_logits(network)
            while action != flow.NO_ACTION:
                liking = (
                    _prefer(state, action) if follows_heuristic else compiled.logit(network, action)
                )
                best, choice = max(best, liking), action if liking > best else choice
                action = flow.next_legal(state, action)
        apply_action(state, choice)
        if mover == searcher:
            break


@rule
def descend(forest: Forest, tree: int, network: Network) -> bool:
    """Go down to a leaf. False if its game is over, so that it needs no evaluation.

    The `network` makes the choices of a rollout; with none, the game's heuristic does.
    """
    progress, nodes, edges = forest.progress[tree], forest.nodes, forest.edges
    node, leaf = progress[column.ROOT], progress[column.NEXT_NODE]
    state, edge, key = forest.states[leaf], select_at_root(forest, tree), 0
    progress[column.DONE] += 1
    if forest.has_dice:
        # The k-th visits of all first actions share a world, so luck cancels between them.
        flow.copy_state(state, forest.states[node])
        world = progress[column.WORLDS] + int(forest.statistics[edge, column.VISITS])
        enter_world(state, state.player, world)
    while True:
        child = edges[edge, column.CHILD]
        if forest.has_dice:
            apply_action(state, edges[edge, column.ACTION])
            if can_grow(forest, tree, leaf):
                key = _outcome_key(state, forest.observation)
                while child != NONE and nodes[child, column.KEY] != key:
                    child = nodes[child, column.SIBLING]
            else:
                child = NONE
        if child == NONE:
            break
        node, edge = child, select_inside(forest, child)
    if forest.has_secrets:
        follows_heuristic = not network.width or forest.preference_share > 0.5
        _roll_out(state, nodes[node, column.MOVER], network, follows_heuristic)
    if not forest.has_dice:
        flow.copy_state(state, forest.states[node])
        action = edges[edge, column.ACTION]
        for _ in range(_LONGEST_FORCED_RUN):
            apply_action(state, action)
            if flow.count_legal(state) != 1:
                break
            action = flow.next_legal(state, flow.NO_ACTION)
    nodes[leaf, column.MOVER], nodes[leaf, column.KEY] = state.player, key
    nodes[leaf, column.PARENT], nodes[leaf, column.PARENT_EDGE] = node, edge
    progress[column.LEAF] = leaf
    return bool(state.status == PLAYING)


@rule
def _grow(forest: Forest, tree: int, leaf: int) -> None:
    progress, state, table = forest.progress[tree], forest.states[leaf], forest.statistics
    first = last = progress[column.NEXT_EDGE]
    share, highest, best_liked = forest.preference_share, -math.inf, -math.inf
    action = flow.next_legal(state, flow.NO_ACTION)
    while action != flow.NO_ACTION:
        forest.edges[last, column.ACTION], forest.edges[last, column.CHILD] = action, NONE
        logit = forest.prior_weight * forest.logits[action] if share < 1 else 0.0
        table[last, column.LOGIT] = logit
        if share:
            liking = table[last, column.PRIOR] = _prefer(state, action)
            best_liked = max(best_liked, liking)
        highest, last = max(highest, logit), last + 1
        action = flow.next_legal(state, action)
    if share:
        for edge in span(first, last):
            liking = max(table[edge, column.PRIOR] - best_liked, -_LEAST_LIKED)
            table[edge, column.LOGIT] = (1 - share) * (
                table[edge, column.LOGIT] - highest
            ) + share * liking
        highest = 0.0
    for edge in span(first, last):
        table[edge, column.LOGIT] -= highest
        table[edge, column.PRIOR] = quick_exp(table[edge, column.LOGIT])  # only ratios are used
        table[edge, column.VISITS] = table[edge, column.TOTAL] = 0.0
    forest.nodes[leaf, column.FIRST_EDGE], forest.nodes[leaf, column.LAST_EDGE] = first, last
    progress[column.NEXT_EDGE] = last
    if leaf != progress[column.ROOT]:
        edge = forest.nodes[leaf, column.PARENT_EDGE]
        forest.nodes[leaf, column.SIBLING] = forest.edges[edge, column.CHILD]
        forest.edges[edge, column.CHILD] = leaf
        progress[column.NEXT_NODE] += 1


@rule
def seat_values(values: Floats, count: int, player: int, out: Floats) -> None:
    """From `count` values, counted from `player`, to one for each seat. They sum to zero."""
    players = len(out)
    for seats_on in range(players):
        seat = player + seats_on - players * (player + seats_on >= players)
        out[seat] = values[seats_on] if seats_on < count else -values[0] / (players - 1)


@rule
def back_up(forest: Forest, tree: int) -> None:
    """Finish a simulation. For a live leaf, the caller has set its values and `forest.logits`."""
    node = forest.progress[tree, column.LEAF]
    state, values, players = forest.states[node], forest.values[node], forest.values.shape[1]
    share = forest.heuristic_share if state.status == PLAYING else 1.0
    for seat in range(players if share else 0):
        rest = (1 - share) * values[seat] if share < 1 else 0.0
        values[seat] = share * leaf_value(state, seat, False) + rest
    if can_grow(forest, tree, node):
        _grow(forest, tree, node)
    factor, root = 1.0, forest.progress[tree, column.ROOT]
    while node != root:
        edge, node = forest.nodes[node, column.PARENT_EDGE], forest.nodes[node, column.PARENT]
        factor *= forest.discount
        forest.statistics[edge, column.VISITS] += 1
        forest.statistics[edge, column.TOTAL] += factor * values[forest.nodes[node, column.MOVER]]
        if node == root:
            at = (edge - forest.nodes[root, column.FIRST_EDGE]) * players
            for seat in range(players):
                forest.root_totals[tree, at + seat] += factor * values[seat]
