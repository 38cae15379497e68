"""The memory and the settings of a depth-first search. No rule recurses, so it has a stack."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from ludotheque.core.game import Game
from ludotheque.jit.compiler import Bytes, Ints, IntTable, States, rule
from ludotheque.jit.fields import FloatRow, array_type, new_records
from ludotheque.networks.compiled import Network
from ludotheque.search.base import LINE_LENGTH
from ludotheque.search.leaves import Returns
from ludotheque.search.limits import MOST_DEPTH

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


class Evaluation:
    """What the network gave for a position."""

    key: int
    value: float
    has_logits: int
    logits: Annotated[FloatRow, CACHED_LOGITS]  # of the legal actions, in their order


class Cursor:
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
Evaluations = Annotated[Sequence[Evaluation], array_type(Evaluation)]
Cursors = Annotated[Sequence[Cursor], array_type(Cursor)]


class Stack(NamedTuple):
    """Scratch space for one search at a time, and what it is run with."""

    cursor: Cursors  # a single one
    line: States  # [ply]
    frames: Frames  # [ply]
    actions: IntTable  # [ply]: each with its ranking in the high bits
    variations: IntTable  # [ply]
    root_scores: Ints  # by action
    history: IntTable  # [player, action]: the history heuristic
    table: IntTable  # the transposition table: a key, and what is known
    evaluations: Evaluations  # see `search.evaluations`; a single entry is only scratch space
    memories: IntTable  # [root]: see `search.memory`; it has no rows outside a game
    tablebase: Bytes  # the solver's endgame tablebase
    opponent: Network  # whose likeliest actions a forecast gives the other seats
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
        opponent: Network,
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
            cursor=new_records(Cursor, 1, np.zeros),
            line=game.allocate(MOST_PLIES + 1),
            frames=new_records(Frame, MOST_PLIES + 1, np.zeros),
            actions=np.empty((MOST_PLIES + 1, game.num_actions), np.int64),
            variations=np.empty((MOST_PLIES + 1, LINE_LENGTH), np.int64),
            root_scores=np.empty(game.num_actions, np.int64),
            history=np.empty((2, game.num_actions), np.int64),
            table=np.zeros((entries, 2), np.int64),
            evaluations=new_records(Evaluation, evaluations, np.zeros),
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
