"""The memory of an alpha-beta search: its stack, since no rule recurses, and what it has learnt."""

from typing import Any, NamedTuple, Self

import numpy as np

from ludotheque.core.game import Game
from ludotheque.jit.compiler import Bytes, Ints, IntTable, States, rule
from ludotheque.search.base import LINE_LENGTH

MOST_PLIES = 128  # actions from the root
UNIT = 1 << 20  # the score of a value of 1
WIN = 2 * UNIT  # less the whole moves that it takes
SURE = WIN - 4096  # any score beyond it is a proven result
INFINITE = WIN + 1

# The columns of `frames`. Of the LISTED actions, COUNT are to be tried.
ALPHA, BETA, FIRST_ALPHA, DEPTH, BEST, BEST_ACTION, COUNT, TRIED, ACTION, STAGE = range(10)
POSITION, KEY, MOVES, LINE_END, KILLER, IS_GUIDED, HAD_CHOICE, LISTED, TOP_RANKING = range(10, 19)
# Of `status`. PLY is -1 between two iterations.
ROW, PLY, NODES, ITERATION, SCORE, SALT, LOT, IS_BEGUN = range(8)
UPPER, LOWER, EXACT = 1, 2, 3  # what a stored score is
_LEAST_SLOPE = 0.02
_MOST_ENTRIES = 1 << 22  # 64 MB


class Stack(NamedTuple):
    """Scratch space for one search at a time, then its settings."""

    line: States
    frames: IntTable  # [ply]
    actions: IntTable  # [ply]: each with its ranking in the high bits
    variations: IntTable  # [ply]
    root_scores: Ints  # by action
    history: IntTable  # [player, action]
    table: IntTable  # the transposition table: a key, and what is known
    status: Ints
    endings: Bytes  # the solver's table

    most_nodes: int
    most_depth: int
    is_selective: bool
    heuristic_share: float
    margin: float
    lowest_value: float  # of a loss
    breadth: float

    @classmethod
    def reserve(cls, game: Game[Any], table_nodes: int, endings: Bytes, *settings: Any) -> Self:
        """With a table that suits `table_nodes` positions; none for 0."""
        entries = min(1 << (2 * table_nodes).bit_length(), _MOST_ENTRIES) if table_nodes else 0
        return cls(
            game.allocate(MOST_PLIES + 1),
            np.zeros((MOST_PLIES + 1, TOP_RANKING + 1), np.int64),
            np.empty((MOST_PLIES + 1, game.num_actions), np.int64),
            np.empty((MOST_PLIES + 1, LINE_LENGTH), np.int64),
            np.empty(game.num_actions, np.int64),
            np.empty((2, game.num_actions), np.int64),
            np.zeros((entries, 2), np.int64),
            np.zeros(IS_BEGUN + 1, np.int64),
            endings,
            *settings,
        )


@rule
def margin_below(stack: Stack, score: int) -> int:
    """It narrows as values do near a win or a loss, so that a winner still tells moves apart."""
    value, lowest = score / UNIT, stack.lowest_value
    slope = 2 * (1 - value) * (value - lowest) / (1 - lowest)
    return int(UNIT * stack.margin * max(slope, _LEAST_SLOPE))


@rule
def _slot(stack: Stack, key: int) -> Any:
    return np.uint64(key & (len(stack.table) - 1))


@rule
def remember(stack: Stack, frame: Ints) -> None:
    """Store a finished node. Proven results count their moves from it, not from the root."""
    score = frame[BEST]
    kind = LOWER if score >= frame[BETA] else UPPER if score <= frame[FIRST_ALPHA] else EXACT
    score += frame[MOVES] * ((score > SURE) - (score < -SURE))
    slot = _slot(stack, frame[KEY])
    stack.table[slot, 0] = frame[KEY] ^ stack.status[SALT]
    stack.table[slot, 1] = score << 32 | (frame[BEST_ACTION] + 1) << 10 | frame[DEPTH] << 2 | kind


@rule
def recall(stack: Stack, key: int, moves: int) -> tuple[int, int, int, int]:
    """The kind (0 if unknown), depth, action and score. The salt hides earlier searches."""
    slot = _slot(stack, key)
    entry = stack.table[slot, 1] if stack.table[slot, 0] == key ^ stack.status[SALT] else 0
    score = entry >> 32
    score -= moves * ((score > SURE) - (score < -SURE))
    return entry & 3, entry >> 2 & 0xFF, (entry >> 10 & 0x3FFFFF) - 1, score
