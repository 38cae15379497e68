"""Alpha-beta with iterative deepening, for games without dice."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ludotheque.core import flow
from ludotheque.core.chance import scramble, split
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Ints, States, rule
from ludotheque.jit.fields import Fields
from ludotheque.networks.compiled import Network
from ludotheque.networks.packing import no_network, with_own_scratch
from ludotheque.search.base import LINE_LENGTH, Search, SearchOutput, in_slices
from ludotheque.search.negamax import OPEN, enter_child, first_ranked, open_node, take_score
from ludotheque.search.stack import (
    ACTION,
    ALPHA,
    BEST,
    BETA,
    COUNT,
    DEPTH,
    INFINITE,
    IS_BEGUN,
    ITERATION,
    KILLER,
    LINE_END,
    LOT,
    MOST_PLIES,
    MOVES,
    NODES,
    PLY,
    ROW,
    SALT,
    SCORE,
    SURE,
    TRIED,
    UNIT,
    WIN,
    Stack,
    margin_below,
    remember,
)  # fmt: skip
from ludotheque.solving.solver import Solver

MOST_NODES = 10_000_000_000
MOST_DEPTH = 100
_NODES_A_SECOND = 2_000_000  # roughly, to size the table of a search by the clock
_MARGIN_IN_TEMPERATURES = 3.0


@rule
def _begin(stack: Stack, state: Fields, lot: int) -> None:
    flow.copy_state(stack.line[0], state)
    status = stack.status
    status[SALT], status[LOT] = scramble(status[ROW] + 1), lot
    status[NODES] = status[ITERATION] = 0
    status[PLY], status[IS_BEGUN] = -1, True
    for action in range(len(stack.root_scores)):
        stack.root_scores[action] = -INFINITE
        stack.history[0, action] = stack.history[1, action] = 0
    for ply in range(MOST_PLIES):
        stack.frames[ply, KILLER] = flow.NO_ACTION


@rule
def _keep_best(stack: Stack, found: SearchOutput) -> None:
    """The best so far of an unfinished iteration is at least as good as the last one's."""
    row, root = stack.status[ROW], stack.frames[0]
    found.actions[row], stack.status[SCORE] = root[ACTION], root[BEST]
    for place in range(LINE_LENGTH):
        is_known = place < root[LINE_END]
        found.lines[row, place] = stack.variations[0, place] if is_known else flow.NO_ACTION


@rule
def _report(stack: Stack, found: SearchOutput) -> None:
    row, score, mover = stack.status[ROW], stack.status[SCORE], stack.line[0].player
    value, players = min(max(score / UNIT, stack.lowest_value), 1.0), found.values.shape[1]
    for seat in range(players):
        found.values[row, seat] = value if seat == mover else -value / (players - 1)
    found.nodes[row] = stack.status[NODES]
    stack.root_scores[found.actions[row]], total = score, 0.0
    margin = margin_below(stack, score)
    for action in range(len(stack.root_scores)):
        behind = max(score - stack.root_scores[action], 0)
        if action == found.actions[row] or (behind < margin and abs(score) < SURE):
            weight = math.exp(-_MARGIN_IN_TEMPERATURES * behind / max(margin, 1))
            found.weights[row, action] = weight
            total += weight
    for action in range(len(stack.root_scores)):
        found.weights[row, action] /= total
    stack.status[ROW] += 1
    stack.status[IS_BEGUN] = False


@rule
def _is_settled(stack: Stack) -> bool:
    """Whether a deeper iteration would be of no use."""
    depth = stack.status[ITERATION]
    is_proven = stack.is_selective and depth > 0 and WIN - abs(stack.status[SCORE]) <= depth
    return bool(is_proven or depth == stack.most_depth)


def _advance(
    states: States,
    rows: Ints,
    rngs: Ints,
    stack: Stack,
    network: Network,
    found: SearchOutput,
    work: int,
) -> bool:
    """Search the rows in turn, for `work` steps. True once all are done."""
    status = stack.status
    for _ in range(work):
        if not status[IS_BEGUN]:
            if status[ROW] == len(rows):
                break
            row = rows[status[ROW]]
            _begin(stack, states[row], split(rngs, row))
        ply, first = status[PLY], flow.NO_ACTION
        if _is_settled(stack) if ply < 0 else status[NODES] >= stack.most_nodes:
            _report(stack, found)
            continue
        frame = stack.frames[max(ply, 0)]
        if ply < 0 or (frame[TRIED] < frame[COUNT] and frame[ALPHA] < frame[BETA]):
            if ply < 0:
                first = found.actions[status[ROW]] if status[ITERATION] else first
                status[ITERATION] += 1
                frame[ALPHA], frame[BETA] = -INFINITE, INFINITE
                frame[DEPTH], frame[MOVES] = status[ITERATION], 0
            else:
                enter_child(stack, ply)
            score = open_node(stack, network, ply + 1, first)
            if score == OPEN:
                if not status[NODES]:
                    found.actions[status[ROW]] = first_ranked(stack)
                status[PLY] += 1
                continue
        else:
            if frame[DEPTH] and len(stack.table):
                remember(stack, frame)
            score = frame[BEST]
            ply = status[PLY] = ply - 1
        if ply >= 0 and take_score(stack, ply, score) and not ply:
            _keep_best(stack, found)
    return bool(status[ROW] == len(rows))


@dataclass(frozen=True)
class AlphaBetaSearch(Search):
    """With no `network`, `heuristic_share` must be 1. A `solver` lends its table of endings.

    The weights are a softmax over the actions within `margin` of the best value; by default the
    best has them all. Without `is_selective`, the value is that of minimax to `most_depth`.
    A `breadth` above 0 prunes the actions that are more logits than that behind the network's best.
    With three or more players, the network values the searcher's seat, through their eyes.
    """

    game: Game[Any]
    network: Network = field(default_factory=no_network)
    heuristic_share: float = 0.0
    solver: Solver | None = None
    margin: float = 0.0
    most_depth: int = MOST_DEPTH
    is_selective: bool = True
    uses_table: bool = True
    breadth: float = 0.0
    most_nodes = MOST_NODES

    def _search(
        self, states: States, rows: Ints, rngs: Ints, nodes: int, seconds: float
    ) -> SearchOutput:
        expected = int(min(nodes, seconds * _NODES_A_SECOND + 1)) * self.uses_table
        floats = self.heuristic_share, self.margin, self.game.type.min_return, self.breadth
        settings = nodes, self.most_depth, self.is_selective, *map(float, floats)
        endings = self.solver.search_table() if self.solver else np.zeros(0, np.int8)
        stack = Stack.reserve(self.game, expected, endings, *settings)
        found, advance = SearchOutput.blank(self.game, len(rows)), self.game.kernels[_advance]
        network = with_own_scratch(self.network)

        def go_on(work: int) -> bool:
            return bool(advance(states, rows, rngs, stack, network, found, work))

        if not in_slices(go_on, seconds):
            stack = stack._replace(most_nodes=0)
            in_slices(go_on)
        return found

    def run(self, states: States, rows: Ints, rngs: Ints, nodes: int) -> SearchOutput:
        return self._search(states, rows, rngs, nodes, math.inf)

    def run_for(self, states: States, rows: Ints, rngs: Ints, seconds: float) -> SearchOutput:
        return self._search(states, rows, rngs, MOST_NODES, seconds)
