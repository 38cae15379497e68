"""Iterative deepening within a budget: alpha-beta, and the forecasting search.

The two share one loop, and differ only in how they open a node.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ludotheque.core import flow
from ludotheque.core.chance import scramble, split
from ludotheque.core.flow import NO_ACTION, utility
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Bytes, Ints, IntTable, States, rule
from ludotheque.jit.fields import Fields
from ludotheque.networks import compiled
from ludotheque.networks.compiled import CompiledNetwork
from ludotheque.searches import negamax
from ludotheque.searches.base import LINE_LENGTH, Search, SearchOutput, in_slices, runnable
from ludotheque.searches.stack import (
    INFINITE,
    MOST_PLIES,
    SURE,
    WIN,
    DepthSettings,
    Stack,
    can_even_out,
    claim_evaluation,
    has_memory,
    load_memory,
    margin_below,
    save_memory,
    store_transposition,
)
from ludotheque.solving.solver import Solver

# The share of a budget after which no iteration begins, by how many in a row kept the best action.
_TOO_LATE = np.geomspace(1.28, 0.38, 7)
_BUDGETS_TO_FINISH = 2  # an iteration that is cut short tells little
_REFUTED_BY = 0.05  # a fall in the root's value between iterations, as a share of the return scale

MOST_NODES = 10_000_000_000
_NODES_A_SECOND = 2_000_000  # roughly, to size the table of a search by the clock
_MARGIN_IN_TEMPERATURES = 3.0


@rule
def _is_settled(stack: Stack) -> bool:
    """Between two iterations: whether a deeper one would be of no use."""
    cursor, settings = stack.cursor[0], stack.settings
    depth = cursor.iteration
    is_proven = settings.is_selective and depth > 0 and WIN - abs(cursor.score) <= depth
    too_late = _TOO_LATE[min(depth - cursor.stable_since, len(_TOO_LATE) - 1)]
    is_late = can_even_out(stack) and cursor.nodes > too_late * cursor.budget
    return is_proven or is_late or depth == settings.most_depth


@rule
def _is_out_of_budget(stack: Stack) -> bool:
    """Within an iteration. It goes on for longer while its best action has just been refuted."""
    cursor, root = stack.cursor[0], stack.frames[0]
    if cursor.nodes < cursor.budget:
        return False
    drop = _REFUTED_BY * stack.returns.scale * stack.score_unit
    if cursor.iteration > 1 and root.tried > 0 and cursor.score < cursor.last_score - drop:
        return cursor.nodes >= stack.settings.overrun * cursor.budget
    return not can_even_out(stack) or cursor.nodes >= _BUDGETS_TO_FINISH * cursor.budget


@rule
def _begin(stack: Stack, state: Fields, tie_breaker: int) -> None:
    flow.copy_state(stack.line[0], state)
    cursor = stack.cursor[0]
    cursor.salt, cursor.tie_breaker = scramble(cursor.row + 1), tie_breaker
    cursor.nodes = cursor.iteration = cursor.stable_since = 0
    cursor.ply, cursor.is_begun, cursor.budget = -1, True, stack.most_nodes
    if has_memory(stack):
        load_memory(stack)
    for action in range(len(stack.root_scores)):
        stack.root_scores[action] = -INFINITE
        stack.history[0, action] = stack.history[1, action] = 0
    for ply in range(MOST_PLIES):
        stack.frames[ply].killer = flow.NO_ACTION


@rule
def _begin_iteration(stack: Stack, output: SearchOutput) -> int:
    """Set the root for one more move of depth. Return the action to try first."""
    cursor, root = stack.cursor[0], stack.frames[0]
    first = output.actions[cursor.row] if cursor.iteration else flow.NO_ACTION
    cursor.iteration, cursor.last_score = cursor.iteration + 1, cursor.score
    root.alpha, root.beta, root.depth, root.moves = -INFINITE, INFINITE, cursor.iteration, 0
    return first


@rule
def _keep_best(stack: Stack, output: SearchOutput) -> None:
    """The best action so far stands even if the budget ends within this iteration."""
    cursor, root = stack.cursor[0], stack.frames[0]
    if cursor.iteration == 1 or root.action != output.actions[cursor.row]:
        cursor.stable_since = cursor.iteration
    output.actions[cursor.row], cursor.score = root.action, root.best_score
    for place in range(LINE_LENGTH):
        is_known = place < root.line_length
        output.lines[cursor.row, place] = stack.variations[0, place] if is_known else flow.NO_ACTION


@rule
def _report(stack: Stack, output: SearchOutput) -> None:
    cursor, root, returns = stack.cursor[0], stack.line[0], stack.returns
    row, score, players = cursor.row, cursor.score, output.values.shape[1]
    value = score / stack.score_unit
    if not returns.has_payoffs:  # proofs score beyond every value
        value = min(max(value, returns.lowest), returns.highest)
    for seat in range(players):
        total = value if seat == root.player else -value / (players - 1)
        output.values[row, seat] = total - utility(root, seat, returns.has_payoffs)
    output.nodes[row] = cursor.nodes
    stack.root_scores[output.actions[row]], total = score, 0.0
    margin = margin_below(stack, score)
    for action in range(len(stack.root_scores)):
        behind = max(score - stack.root_scores[action], 0)
        if action == output.actions[row] or (behind < margin and abs(score) < SURE):
            weight = math.exp(-_MARGIN_IN_TEMPERATURES * behind / max(margin, 1))
            output.weights[row, action] = weight
            total += weight
    for action in range(len(stack.root_scores)):
        output.weights[row, action] /= total
    if has_memory(stack):
        save_memory(stack)
    cursor.row += 1
    cursor.is_begun = False


def _deepening_kernel(
    open_node: Callable[[Stack, CompiledNetwork, int, int], int],
) -> Callable[..., bool]:
    """The kernel of a search that opens its nodes with the rule `open_node`.

    `open_node(stack, network, ply, first)` gives the mover's score if the node needs no child, and
    otherwise OPEN. `first` is the action to try first, if one is known.
    """

    def advance(
        states: States,
        rows: Ints,
        rngs: Ints,
        stack: Stack,
        network: CompiledNetwork,
        output: SearchOutput,
        work: int,
    ) -> bool:
        """Search the rows in turn, for `work` steps. Return whether all are done."""
        cursor = stack.cursor[0]
        for _ in range(work):
            if not cursor.is_begun:
                if cursor.row == len(rows):
                    break
                _begin(stack, states[rows[cursor.row]], split(rngs, rows[cursor.row]))
            ply, first = cursor.ply, flow.NO_ACTION
            if _is_settled(stack) if ply < 0 else _is_out_of_budget(stack):
                _report(stack, output)
                continue
            if ply < 0 or negamax.has_child_to_try(stack, ply):
                if ply < 0:
                    first = _begin_iteration(stack, output)
                else:
                    negamax.enter_child(stack, ply)
                # The mask spares Numba its test for a negative index, wherever a ply is one.
                score = open_node(stack, network, ply + 1 & 0xFFFF, first)
                if score == negamax.OPEN:
                    if not cursor.nodes:  # in case the budget ends before any child does
                        output.actions[cursor.row] = negamax.take_next(stack, 0)[0]
                    cursor.ply += 1
                    continue
            else:
                frame = stack.frames[ply]
                if frame.depth and len(stack.table):
                    store_transposition(stack, frame)
                score = frame.best_score
                ply = cursor.ply = ply - 1
            if ply >= 0 and negamax.back_up(stack, ply, score) and not ply:
                _keep_best(stack, output)
        return cursor.row == len(rows)

    return advance


@dataclass(frozen=True)
class DeepeningSearch(Search):
    """With `no_network`, the heuristic share must be 1. A `solver` lends its endgame tablebase."""

    kernel: ClassVar[Any]  # from `_deepening_kernel`

    game: Game[Any]
    settings: DepthSettings
    network: CompiledNetwork
    opponent: CompiledNetwork | None = None  # for a forecast; by default the same network
    solver: Solver | None = None
    pieces: int | None = None  # of that tablebase; by default, of the solver's usual one
    uses_table: bool = True
    memories: IntTable = field(default_factory=lambda: np.zeros((0, 0), np.int64))  # [root]
    most_nodes = MOST_NODES

    def _tablebase(self) -> Bytes:
        if not self.solver:
            return np.zeros(0, np.int8)
        return (
            self.solver.search_table_of(self.pieces) if self.pieces else self.solver.search_table()
        )

    def _search(
        self, states: States, rows: Ints, rngs: Ints, nodes: int, seconds: float
    ) -> SearchOutput:
        expected = int(min(nodes, seconds * _NODES_A_SECOND + 1)) if self.uses_table else 0
        output, advance = SearchOutput.blank(self.game, len(rows)), self.game.kernels[self.kernel]
        network, opponent = runnable(self.network, self.opponent)
        stack = Stack.reserve(
            self.game, nodes, expected, self.memories, self._tablebase(), self.settings, opponent
        )

        def go_on(work: int) -> bool:
            return bool(advance(states, rows, rngs, stack, network, output, work))

        if not in_slices(go_on, seconds):
            stack = stack._replace(most_nodes=0)
            stack.cursor[0]["budget"] = 0  # type: ignore[index]
            in_slices(go_on)
        return output

    def run(self, states: States, rows: Ints, rngs: Ints, nodes: int) -> SearchOutput:
        return self._search(states, rows, rngs, nodes, math.inf)

    def run_for(self, states: States, rows: Ints, rngs: Ints, seconds: float) -> SearchOutput:
        return self._search(states, rows, rngs, MOST_NODES, seconds)


@rule
def _open_alphabeta_node(stack: Stack, network: CompiledNetwork, ply: int, first: int) -> int:
    score, first = negamax.look_up(stack, ply, first)
    if score != negamax.OPEN:
        return score
    may_stand, is_quiet = negamax.list_children(stack, ply)
    mover = stack.line[ply].player
    return negamax.evaluate_and_rank(
        stack, network, ply, first, mover, may_stand, is_quiet, may_be_futile=True
    )


class AlphaBetaSearch(DeepeningSearch):
    """Both players try all their actions, and each position is evaluated for its mover."""

    name = "alphabeta"
    kernel = staticmethod(_deepening_kernel(_open_alphabeta_node))


@rule
def _keep_likeliest(stack: Stack, network: CompiledNetwork, ply: int) -> None:
    state, frame = stack.line[ply], stack.frames[ply]
    claim_evaluation(stack, ply, state.player)
    compiled.show(network, state, state.player)
    frame.is_guided = True
    negamax.rank_actions(stack, network, ply, NO_ACTION)
    negamax.take_next(stack, ply)
    frame.to_try = frame.listed = 1


@rule
def _open_forecast_node(stack: Stack, network: CompiledNetwork, ply: int, first: int) -> int:
    score, first = negamax.look_up(stack, ply, first)
    if score != negamax.OPEN:
        return score
    may_stand, is_quiet = negamax.list_children(stack, ply)
    searcher = stack.line[0].player
    if stack.line[ply].player != searcher and not may_stand:
        _keep_likeliest(stack, stack.opponent, ply)
        return negamax.OPEN
    return negamax.evaluate_and_rank(
        stack, network, ply, first, searcher, may_stand, is_quiet, may_be_futile=False
    )


class ForecastSearch(DeepeningSearch):
    """The searcher tries all its actions, and the others play the network's likeliest.

    Their actions cost no depth, and a value of 1 is no proof. Every position is evaluated from the
    searcher's own observation, so the network needs one-sided values.
    """

    name = "forecast"
    kernel = staticmethod(_deepening_kernel(_open_forecast_node))
