"""The memory of a depth-first search: its stack, its transposition table and its caches.

The *transposition table* holds what is known of searched nodes. The *evaluation cache* holds the
network's outputs, since iterative deepening comes back to about half of its positions.

A game's *memory* lasts from one move to the next. A match plays thousands of games at once, so it
holds only the table's deepest entries, the last positions searched, and the budget left over.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from ludotheque.core import rules
from ludotheque.core.chance import scramble
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Bytes, Ints, IntTable, States, rule, unsigned_range, view_rule
from ludotheque.jit.fields import Fields, FloatRow, array_type, new_records
from ludotheque.networks.compiled import CompiledNetwork
from ludotheque.searches import MOST_DEPTH
from ludotheque.searches.base import LINE_LENGTH, Returns

MOST_PLIES = 128  # actions from the root

# Scores are integers, and speak for the player to act at their node.
UNIT = 1 << 20  # the highest score of a position that is not a proven win
WIN = 2 * UNIT  # less the whole moves that it takes
SURE = WIN - 4096  # any score beyond it is a proven result
INFINITE = WIN + 1

# How many times the game's `return_scale` still fits in a score.
_ROOM_FOR_PAYOFFS, _ROOM_WITHOUT_BOUNDS = 2, 256
_LEAST_SLOPE = 0.02
_MOST_ENTRIES = 1 << 22  # 64 MB
_MOST_EVALUATIONS = 1 << 12  # a larger cache is no faster
CACHED_LOGITS = 13  # so that an evaluation fills two cache lines

UPPER, LOWER, EXACT = 1, 2, 3  # the kind of bound that a stored score is
_DEPTH_MASK = 0x7F
_INHERITED = 1 << 9  # the entry comes from the search of the game's last move
_CLOCK_HORIZON = 24  # moves; a draw further off than this does not tell positions apart

_SAVED, _SEARCHES, _ROOTS = 0, 1, 2  # where each part of a memory begins
_ROOTS_KEPT = 8
_ENTRIES = _ROOTS + _ROOTS_KEPT
_FEWEST_REMEMBERED, _MOST_REMEMBERED = 64, 1024
_MOVES_TO_EVEN_OUT = 4  # a saving or an excess is spread over about so many moves
_MOST_SAVED = 4  # budgets


class Frame:
    """A node on the path from the root."""

    alpha: int
    beta: int
    first_alpha: int  # before any child raised it
    depth: int  # whole moves that are still to be searched; 0 in quiescence
    moves: int  # whole moves from the root
    had_choice: int  # the move that led here was not forced, so it costs depth
    position: int  # the position's hash, to find repetitions
    key: int  # of the transposition table: the hash, with the draw clock if that matters
    listed: int  # actions in this ply's row of `Stack.actions`
    to_try: int  # how many of those were not pruned
    tried: int
    action: int  # the one that is being searched
    stage: int  # how closely it is being searched
    best_score: int
    best_action: int
    line_length: int  # of this ply's principal variation
    killer: int  # the action that last caused a cutoff at this ply
    is_guided: int  # the actions are ranked by the network's prior
    top_ranking: int
    static_score: int  # from the node's own evaluation, which every guided node has
    evaluation: int  # the index of the node's entry in `Stack.evaluations`


class CachedOutput:
    """What the network gave for a position."""

    key: int
    value: float
    has_logits: int
    logits: Annotated[FloatRow, CACHED_LOGITS]  # of the legal actions, in their order


class SearchCursor:
    """How far a search of several roots has come, so that it can go on after a pause."""

    row: int  # the index of the root
    is_begun: int
    ply: int  # of the open node; -1 between two iterations
    nodes: int
    iteration: int  # the depth of the root
    score: int  # the best of the root so far
    last_score: int  # that of the last whole iteration
    stable_since: int  # the iteration in which the best action last changed
    budget: int  # the nodes for this root: `Stack.most_nodes`, and some of what was saved
    salt: int  # hides the table's entries of earlier roots
    tie_breaker: int


class DepthSettings(NamedTuple):
    """How a depth-first search looks ahead."""

    heuristic_share: float = 0.0
    """How much of each value comes from the game's `evaluate` and not from the network."""
    margin: float = 0.0
    """The weights are a softmax over the actions within this share of the game's `return_scale`
    of the best value. With 0, the best action has all the weight."""
    breadth: float = 0.0
    """Actions that are more logits than this behind the network's best are pruned. 0 keeps all."""
    most_depth: int = MOST_DEPTH
    """The most whole moves to look ahead."""
    is_selective: bool = True
    """Without it nothing is reduced or cut short, and the value is that of plain minimax."""
    overrun: float = 1.0
    """How many times its budget a search may take to replace an action that it has just refuted."""


Frames = Annotated[Sequence[Frame], array_type(Frame)]
Evaluations = Annotated[Sequence[CachedOutput], array_type(CachedOutput)]
SearchCursors = Annotated[Sequence[SearchCursor], array_type(SearchCursor)]


class Stack(NamedTuple):
    """Scratch space for one search at a time, and what it is run with."""

    cursor: SearchCursors  # a single one
    line: States  # [ply]
    frames: Frames  # [ply]
    actions: IntTable  # [ply]: each with its ranking in the high bits
    variations: IntTable  # [ply]
    root_scores: Ints  # by action
    history: IntTable  # [player, action]: the history heuristic
    table: IntTable  # the transposition table: a key, and what is known
    evaluations: Evaluations  # the evaluation cache; a single entry is only scratch space
    memories: IntTable  # [root]: its game's memory; it has no rows outside a game
    tablebase: Bytes  # the solver's endgame tablebase
    opponent: CompiledNetwork  # whose likeliest actions a forecast gives the other seats
    most_nodes: int
    settings: DepthSettings
    returns: Returns
    score_unit: float  # the score of a return of 1

    @classmethod
    def reserve(
        cls,
        game: Game[Any],
        most_nodes: int,
        table_nodes: int,
        memories: IntTable,
        tablebase: Bytes,
        settings: DepthSettings,
        opponent: CompiledNetwork,
    ) -> Self:
        """Room for a search, with a table that suits `table_nodes` positions, or none for 0."""
        entries = min(1 << (2 * table_nodes).bit_length(), _MOST_ENTRIES) if table_nodes else 0
        revisits = entries and settings.is_selective and settings.most_depth > 1
        evaluations = min(entries, _MOST_EVALUATIONS) if revisits else 1
        returns = Returns.of(game)
        room = (
            _ROOM_FOR_PAYOFFS
            if np.isfinite(returns.highest - returns.lowest)
            else _ROOM_WITHOUT_BOUNDS
        )
        return cls(
            cursor=new_records(SearchCursor, 1, np.zeros),
            line=game.allocate(MOST_PLIES + 1),
            frames=new_records(Frame, MOST_PLIES + 1, np.zeros),
            actions=np.empty((MOST_PLIES + 1, game.num_actions), np.int64),
            variations=np.empty((MOST_PLIES + 1, LINE_LENGTH), np.int64),
            root_scores=np.empty(game.num_actions, np.int64),
            history=np.empty((2, game.num_actions), np.int64),
            table=np.zeros((entries, 2), np.int64),
            evaluations=new_records(CachedOutput, evaluations, np.zeros),
            memories=memories,
            tablebase=tablebase,
            opponent=opponent,
            most_nodes=most_nodes,
            settings=settings,
            returns=returns,
            score_unit=UNIT / (room * returns.scale) if returns.has_payoffs else float(UNIT),
        )


@rule
def as_score(stack: Stack, value: float) -> int:
    """A return as a score, which no faulty evaluation can make pass for a proof."""
    score = value * stack.score_unit
    return int(min(score, UNIT)) if score > -UNIT else -UNIT


@rule
def margin_below(stack: Stack, score: int) -> int:
    """How far below the best `score` an action of the root still gets some weight.

    It narrows near a win or a loss, as values do, so that a winner still tells moves apart.
    """
    returns, slope = stack.returns, 1.0
    if not returns.has_payoffs:
        value = score / UNIT
        slope = 2 * (1 - value) * (value - returns.lowest) / (1 - returns.lowest)
    return int(stack.score_unit * returns.scale * stack.settings.margin * max(slope, _LEAST_SLOPE))


@rule
def transposition_key(stack: Stack, state: Fields, position: int) -> int:
    """The hash of the `position` of `state`, with the draw clock if that matters."""
    clock = rules.moves_left(state)
    clock_matters = clock < _CLOCK_HORIZON or not stack.settings.is_selective
    return position ^ (scramble(clock + 1) if clock_matters else 0)


@rule
def _slot(stack: Stack, key: int) -> Any:
    return np.uint64(key & (len(stack.table) - 1))


@rule
def store_transposition(stack: Stack, frame: Frame) -> None:
    """Store a finished node. A proven result counts its moves from there, not from the root."""
    score = frame.best_score
    bound = LOWER if score >= frame.beta else UPPER if score <= frame.first_alpha else EXACT
    score += frame.moves * ((score > SURE) - (score < -SURE))
    slot, key = _slot(stack, frame.key), frame.key ^ stack.cursor[0].salt
    old = stack.table[slot, 1]
    # The first iterations must not wipe out what the last move's search found far deeper.
    if old & _INHERITED and stack.table[slot, 0] == key and old >> 2 & _DEPTH_MASK > frame.depth:
        return
    stack.table[slot, 0] = key
    stack.table[slot, 1] = score << 32 | (frame.best_action + 1) << 10 | frame.depth << 2 | bound


@rule
def probe_transposition(stack: Stack, frame: Frame) -> tuple[int, int, int, int]:
    """What is stored for a node: the bound (0 if nothing is), the depth, the action, the score."""
    slot = _slot(stack, frame.key)
    entry = stack.table[slot, 1] if stack.table[slot, 0] == frame.key ^ stack.cursor[0].salt else 0
    score = entry >> 32
    score -= frame.moves * ((score > SURE) - (score < -SURE))
    return entry & 3, entry >> 2 & _DEPTH_MASK, (entry >> 10 & 0x3FFFFF) - 1, score


@rule
def _inherit(stack: Stack, key: int, entry: int) -> None:
    """Put in an `entry` that the search of the game's last move stored under this `key`."""
    slot = _slot(stack, key)
    stack.table[slot, 0], stack.table[slot, 1] = key ^ stack.cursor[0].salt, entry | _INHERITED


@rule
def _own_depth(entry: int) -> int:
    """The depth of an `entry`; 0 if it is empty or inherited."""
    return 0 if entry & _INHERITED else entry >> 2 & _DEPTH_MASK


def blank_memory(nodes: int) -> Ints:
    """The memory at the start of a game, for searches of about so many `nodes`."""
    entries = min(max(1 << (nodes // 4).bit_length(), _FEWEST_REMEMBERED), _MOST_REMEMBERED)
    return np.zeros(_ENTRIES + 2 * entries, np.int64)


@rule
def has_memory(stack: Stack) -> bool:
    """Whether the roots of this search come with their games' memories."""
    return len(stack.memories) > 0


@rule
def load_memory(stack: Stack) -> None:
    """Begin the search of a root with what its game's last search left."""
    cursor = stack.cursor[0]
    memory = stack.memories[cursor.row]
    if cursor.budget:  # a search by the clock has none left once its time is up
        cursor.budget += math.ceil(memory[_SAVED] / _MOVES_TO_EVEN_OUT)
    for at in range(_ENTRIES, len(memory), 2):
        if memory[at + 1]:
            _inherit(stack, memory[at], memory[at + 1])
            memory[at] = memory[at + 1] = 0


@rule
def save_memory(stack: Stack) -> None:
    """End the search of a root. The table is left empty, so no other game depends on this one."""
    cursor = stack.cursor[0]
    memory = stack.memories[cursor.row]
    saved = memory[_SAVED] + stack.most_nodes - cursor.nodes
    memory[_SAVED] = min(saved, _MOST_SAVED * stack.most_nodes) if stack.most_nodes else 0
    memory[_ROOTS + memory[_SEARCHES] % _ROOTS_KEPT] = stack.frames[0].position
    memory[_SEARCHES] += 1
    last = (len(memory) - _ENTRIES) // 2 - 1
    for slot in unsigned_range(0, len(stack.table)):
        key, entry = stack.table[slot, 0] ^ cursor.salt, stack.table[slot, 1]
        at = _ENTRIES + 2 * (key & last)
        if _own_depth(entry) > _own_depth(memory[at + 1]):
            memory[at], memory[at + 1] = key, entry
        stack.table[slot, 0] = stack.table[slot, 1] = 0


@rule
def can_even_out(stack: Stack) -> bool:
    """Whether other moves of the game will make up for what this search saves or overspends.

    A game's first search cannot tell, since a lone position also comes with a blank memory.
    """
    return has_memory(stack) and stack.memories[stack.cursor[0].row, _SEARCHES] > 0


@rule
def was_reached(stack: Stack, position: int) -> bool:
    """Whether the searcher has lately had to choose in the `position` with this hash."""
    found = False
    for at in unsigned_range(_ROOTS, _ENTRIES):
        found |= stack.memories[stack.cursor[0].row, at] == position
    return found


@view_rule
def evaluation_of(stack: Stack, ply: int) -> CachedOutput:
    """The entry of the node at `ply`, once `claim_evaluation` has given it one."""
    return stack.evaluations[stack.frames[ply].evaluation]


@rule
def claim_evaluation(stack: Stack, ply: int, seat: int) -> bool:
    """Give the node an entry for the view of `seat`. Return whether it is filled already."""
    state, frame, key = stack.line[ply], stack.frames[ply], 0
    is_cached = len(stack.evaluations) > 1
    if is_cached:
        key = transposition_key(stack, state, rules.position_hash(state))
        key ^= stack.cursor[0].salt + seat
    frame.evaluation = key & (len(stack.evaluations) - 1)
    entry = evaluation_of(stack, ply)
    if is_cached and entry.key == key:
        return True
    entry.key, entry.has_logits = key, False
    return False
