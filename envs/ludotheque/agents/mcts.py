"""Monte Carlo tree search (UCT) for any game and any number of players.

Every simulation plays in a world resampled from what the searcher knows, so it sees no hidden
information. A node is a sequence of (player, action). With dice, its children are not always
available, and exploration counts only the visits in which they were.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from ludotheque.agents.base import BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.core import flow, rules
from ludotheque.core.chance import scramble, split
from ludotheque.core.game import Game
from ludotheque.jit.bits import set_bit
from ludotheque.jit.compiler import Floats, Ints, IntTable, States, rule
from ludotheque.jit.fields import MAX_PLAYERS, PLAYING, Fields
from ludotheque.searches.base import in_slices, leaf_value
from ludotheque.searches.gumbel import apply_action

MAX_SIMULATIONS = 2_000_000
_EXPLORATION = 0.5  # times the spread of the results seen so far
_BENEFIT_OF_DOUBT = 2.0  # for the heuristic's own first action, where it guides the playouts
# With dice, a young node would choose blindly, and worse than the playout that it replaces.
_VISITS_BEFORE_GROWING_WITH_DICE = 1000
_ROOT = 0  # also stands for "no node" in the links
_PARENT, _FIRST_CHILD, _SIBLING, _ACTION, _MOVER, _VISITS, _AVAILABLE = range(7)
_COLUMNS = 7
_DONE, _WORLDS, _HUNCH, _CHOICE = range(4)  # where an unfinished search stands


@rule
def _add_child(
    nodes: IntTable, totals: Floats, child: int, node: int, action: int, mover: int
) -> None:
    nodes[child, _PARENT], nodes[child, _ACTION], nodes[child, _MOVER] = node, action, mover
    nodes[child, _SIBLING], nodes[node, _FIRST_CHILD] = nodes[node, _FIRST_CHILD], child
    nodes[child, _FIRST_CHILD], nodes[child, _VISITS], nodes[child, _AVAILABLE] = _ROOT, 0, 1
    totals[child] = 0.0


@rule
def _select(
    state: Fields,
    untried: Fields,
    nodes: IntTable,
    totals: Floats,
    node: int,
    exploration: float,
    favourite: int,
) -> int:
    """The available child with the best bound. `untried.legal` gets the actions that have none."""
    for word in range(len(state.legal)):
        untried.legal[word] = 0
    best, choice = -math.inf, _ROOT
    child = nodes[node, _FIRST_CHILD]
    while child != _ROOT:
        if nodes[child, _MOVER] == state.player and flow.is_legal(state, nodes[child, _ACTION]):
            set_bit(untried.legal, nodes[child, _ACTION])
            nodes[child, _AVAILABLE] += 1
            visits = nodes[child, _VISITS]
            doubt = math.sqrt(math.log(nodes[child, _AVAILABLE]) / visits)
            doubt *= _BENEFIT_OF_DOUBT if nodes[child, _ACTION] == favourite else 1.0
            bound = totals[child] / visits + exploration * doubt
            if bound > best:
                best, choice = bound, child
        child = nodes[child, _SIBLING]
    for word in range(len(state.legal)):
        untried.legal[word] ^= state.legal[word]
    return choice


@rule
def _play_out(state: Fields, rng: Ints, length: int, guided: bool) -> None:
    while state.status == PLAYING and (length > 0 or state.mid_move):
        if guided:
            apply_action(state, flow.preferred_action(state, rng, 0))
        else:
            apply_action(state, flow.random_action(state, rng, 0))
        length -= 1


@rule
def _most_visited(nodes: IntTable, totals: Floats) -> int:
    best = child = nodes[_ROOT, _FIRST_CHILD]
    while child != _ROOT:
        if (nodes[child, _VISITS], totals[child]) > (nodes[best, _VISITS], totals[best]):
            best = child
        child = nodes[child, _SIBLING]
    return int(nodes[best, _ACTION])


def _search(
    states: States,
    row: int,
    rngs: Ints,
    playout_actions: int,
    guided: bool,
    visits_before_growing: int,
    has_payoffs: bool,
    scratch: States,
    nodes: IntTable,
    totals: Floats,
    results: Floats,
    playout_rng: Ints,
    spread: Floats,
    cursor: Ints,
    work: int,
) -> bool:
    """True once `cursor` holds the choice."""
    root, state, untried = states[row], scratch[0], scratch[1]
    if flow.count_legal(root) == 1:
        cursor[_CHOICE] = flow.next_legal(root, flow.NO_ACTION)
        return True
    if not cursor[_DONE]:
        cursor[_WORLDS] = split(rngs, row)
        spread[0], spread[1] = math.inf, -math.inf
        nodes[_ROOT, _FIRST_CHILD] = _ROOT
        cursor[_HUNCH] = flow.preferred_action(root, rngs, row) if guided else flow.NO_ACTION
    worlds, hunch, lowest, highest = cursor[_WORLDS], cursor[_HUNCH], spread[0], spread[1]
    for new_node in range(cursor[_DONE] + 1, min(cursor[_DONE] + 1 + work, len(nodes))):
        flow.copy_state(state, root)
        exploration = _EXPLORATION * max(highest - lowest, 1e-6)
        node = _ROOT
        while node != new_node and state.status == PLAYING:
            if node != _ROOT and nodes[node, _VISITS] < visits_before_growing:
                break
            favourite = hunch if node == _ROOT else flow.NO_ACTION
            child = _select(state, untried, nodes, totals, node, exploration, favourite)
            if flow.count_legal(untried):
                child = new_node
                action = flow.random_action(untried, rngs, row)
                _add_child(nodes, totals, child, node, action, state.player)
            if node == _ROOT:
                # The k-th visits of all first actions share a world, so luck cancels between them.
                state.dice = scramble(worlds ^ nodes[child, _VISITS])
                playout_rng[0] = scramble(state.dice)
                rules.resample(state, root.player)
            apply_action(state, nodes[child, _ACTION])
            node = child
        _play_out(state, playout_rng, playout_actions, guided)

        for player in range(state.players):
            results[player] = leaf_value(state, player, has_payoffs)
        lowest, highest = min(lowest, results[root.player]), max(highest, results[root.player])
        while node != _ROOT:
            nodes[node, _VISITS] += 1
            totals[node] += results[nodes[node, _MOVER]]
            node = nodes[node, _PARENT]
    spread[0], spread[1], cursor[_CHOICE] = lowest, highest, _most_visited(nodes, totals)
    cursor[_DONE] += work
    return bool(cursor[_DONE] + 1 >= len(nodes))


class MctsAgent(BuiltInAgent):
    concurrency = "rows"

    def __init__(self, game: Game[Any], name: str, simulations: int) -> None:
        game.require_copies(name)
        super().__init__(game, name)
        self._simulations, self.search_text = simulations, f"mcts:{simulations}"

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        game, size = self.game, self._simulations + 1
        patience = _VISITS_BEFORE_GROWING_WITH_DICE if game.type.has_chance_or_secrets else 0
        settings = (game.playout_actions, game.guided_playouts, patience, game.type.has_payoffs)
        scratch = (
            game.allocate(2),
            np.empty((size, _COLUMNS), np.int64),
            np.empty(size),
            np.empty(MAX_PLAYERS),
            np.empty(1, np.int64),
            np.empty(2),
            cursor := np.zeros(_CHOICE + 1, np.int64),
        )
        search = game.kernels[_search]
        for row in rows:
            cursor[_DONE] = 0
            in_slices(partial(search, games.states, row, games.rngs, *settings, *scratch))
            actions[row] = cursor[_CHOICE]
