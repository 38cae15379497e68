"""The steps of a principal variation search: open a node, try a child, take its score.

Depth counts whole moves, and a forced one costs none. Past the depth, quiescence follows the
actions that the game calls urgent. A selective search also scores a repetition as a draw, trusts
deeper entries of the table, cuts off where the evaluation is far above beta, reduces the depth of
late actions, and may prune unlikely ones. Any other gives the values of plain minimax.

With three or more players, the searcher is one side and all the others are the other.
"""

import numpy as np

from ludotheque.core import flow, rules
from ludotheque.core.chance import scramble
from ludotheque.jit.bits import lowest_bit, without_lowest
from ludotheque.jit.compiler import Ints, rule, unsigned_range
from ludotheque.jit.fields import NOBODY, PLAYING, Fields
from ludotheque.networks import compiled
from ludotheque.networks.compiled import Network
from ludotheque.search.base import LINE_LENGTH
from ludotheque.search.stack import (
    ACTION,
    ALPHA,
    BEST,
    BEST_ACTION,
    BETA,
    COUNT,
    DEPTH,
    FIRST_ALPHA,
    HAD_CHOICE,
    INFINITE,
    IS_GUIDED,
    KEY,
    KILLER,
    LINE_END,
    LISTED,
    LOT,
    LOWER,
    MOST_PLIES,
    MOVES,
    NODES,
    POSITION,
    SCORE,
    STAGE,
    SURE,
    TOP_RANKING,
    TRIED,
    UNIT,
    UPPER,
    WIN,
    Stack,
    margin_below,
    recall,
)  # fmt: skip
from ludotheque.solving import answers

OPEN = 2 * INFINITE  # in place of a score: the node has children to search
_NEXT, _REDUCED, _SCOUT, _FULL = range(4)  # how the current child is searched
_CLOCK_HORIZON = 24  # moves; a draw further off than this does not tell positions apart
_ACTION_BITS = 22
_ACTION_MASK = (1 << _ACTION_BITS) - 1
_LOGIT = 1024  # the ranking that one logit is worth
_MOST_HISTORY = 1024
_KILLER_RANKING, _URGENT_RANKING, _FIRST_RANKING = 2 * _MOST_HISTORY, 1 << 20, 1 << 36
# Tuned on American Dames, for values near those of a search thirty times as large.
_SHALLOWEST_GUIDED, _HISTORY_BESIDE_PRIOR = 2, 0.4
_DEEPEST_CUT, _CUT_MARGIN = 2, UNIT // 10
_LEAST_REDUCTION, _PER_LATENESS, _PER_LOGIT = 1.1, 0.5, 0.35
_LOGARITHMS = np.log(np.maximum(np.arange(256), 1))


@rule
def _side(stack: Stack, player: int) -> int:
    """1 for the searcher, and -1 for all the others."""
    return 1 if player == stack.line[0].player else -1


@rule
def _evaluate(stack: Stack, network: Network, state: Fields) -> int:
    seat = state.player if state.players == 2 else stack.line[0].player
    value, share = 0.0, stack.heuristic_share
    if network.width:
        compiled.show(network, state, seat)
        value = compiled.value(network, 0)
    if share:
        value += share * (rules.evaluate(state, seat) - value)
    return int(value * UNIT) * (1 if seat == state.player else -1)


@rule
def _known_score(stack: Stack, state: Fields, ply: int) -> int:
    """For a game that is over, is in the solver's table, or repeats; otherwise OPEN."""
    frame = stack.frames[ply]
    if state.status != PLAYING:
        sign = 0 if state.winner == NOBODY else _side(stack, state.winner)
        return sign * _side(stack, state.player) * int(WIN - frame[MOVES])
    if frame[DEPTH]:  # quiescence has no use for the hash, and captures do not repeat
        position = frame[POSITION] = rules.position_hash(state)
        for earlier in unsigned_range(0, max(ply - 3, 0) * stack.is_selective):
            if stack.frames[earlier, POSITION] == position:
                return 0
    code = rules.probe(state, stack.endings) if ply else answers.UNKNOWN
    if abs(code) > answers.UNMEASURED:
        return int(WIN - frame[MOVES] - answers.WON + abs(code)) * (1 if code > 0 else -1)
    return 0 if code == answers.DRAW else OPEN


@rule
def _list_actions(stack: Stack, state: Fields, ply: int, only_urgent: bool) -> tuple[int, bool]:
    """How many were listed, and whether none is urgent."""
    listed, count, is_quiet = stack.actions[ply], 0, True
    for word in range(len(state.legal)):
        bits = state.legal[word]
        while bits:
            action, bits = 64 * word + (lowest_bit(bits) & 63), without_lowest(bits)
            urgency = rules.urgency(state, action)
            if urgency > 0 or not only_urgent:
                listed[np.uint64(count)] = (
                    max(urgency, 0) * _URGENT_RANKING << _ACTION_BITS | action
                )
                count += 1
                is_quiet &= urgency <= 0
    return count, is_quiet


@rule
def _rank(stack: Stack, network: Network, ply: int, first: int) -> None:
    """The table's action, then the urgent ones, then by the network's prior and the history."""
    frame, listed = stack.frames[ply], stack.actions[ply]
    history, top = stack.history[stack.line[ply].player & 1], -_FIRST_RANKING
    if frame[IS_GUIDED]:
        compiled.prepare_logits(network)
    for index in unsigned_range(0, frame[COUNT]):
        action = listed[index] & _ACTION_MASK
        ranking = history[action] + _KILLER_RANKING * (action == frame[KILLER])
        if frame[IS_GUIDED]:
            logit = min(max(compiled.logit(network, action), -400.0), 400.0)
            ranking = int(_LOGIT * logit + _HISTORY_BESIDE_PRIOR * ranking)
        if not ply:
            ranking += scramble(stack.status[LOT] + action) & 7
        top = max(top, ranking + (listed[index] >> _ACTION_BITS))
        listed[index] += (ranking + _FIRST_RANKING * (action == first)) << _ACTION_BITS
    frame[TOP_RANKING] = top


@rule
def _prune(stack: Stack, ply: int) -> None:
    """Put aside the actions that rank far behind. The deeper the node, the fewer those are."""
    frame, listed, kept = stack.frames[ply], stack.actions[ply], 0
    least = frame[TOP_RANKING] - _LOGIT * (stack.breadth + frame[DEPTH] - 1)
    for index in unsigned_range(0, frame[COUNT]):
        entry = listed[index]
        listed[index], listed[kept] = listed[kept], entry
        kept += entry >> _ACTION_BITS >= least
    frame[COUNT] = kept


@rule
def _predict(stack: Stack, network: Network, ply: int) -> None:
    """Leave another of several players only the action that the network expects of them."""
    state, frame = stack.line[ply], stack.frames[ply]
    compiled.show(network, state, state.player)
    frame[IS_GUIDED] = True
    _rank(stack, network, ply, flow.NO_ACTION)
    _take_next(stack.actions[ply], 0, frame[COUNT])
    frame[COUNT] = frame[LISTED] = 1


@rule
def open_node(stack: Stack, network: Network, ply: int, first: int) -> int:
    """The mover's score, if it needs no child; else OPEN. The window and the depth are set."""
    state, frame = stack.line[ply], stack.frames[ply]
    frame[LINE_END] = 0
    score = _known_score(stack, state, ply)
    if score != OPEN:
        return score
    alpha, beta, depth = frame[ALPHA], frame[BETA], frame[DEPTH]
    is_scout = beta - alpha == 1
    if depth:
        clock = rules.moves_left(state)
        counts = clock < _CLOCK_HORIZON or not stack.is_selective
        frame[KEY] = frame[POSITION] ^ (scramble(clock + 1) if counts else 0)
    if depth and ply and len(stack.table):
        kind, known_depth, first, score = recall(stack, frame[KEY], frame[MOVES])
        is_deep = known_depth >= depth if stack.is_selective else known_depth == depth
        is_enough = (kind & LOWER and score >= beta) or (kind & UPPER and score <= alpha)
        if is_deep and is_scout and is_enough:
            return score

    legal = flow.count_legal(state)
    count, is_quiet = _list_actions(stack, state, ply, not (depth or state.mid_move))
    may_stand = count < legal or ply == MOST_PLIES
    frame[FIRST_ALPHA], frame[BEST], frame[BEST_ACTION] = alpha, -INFINITE, flow.NO_ACTION
    frame[COUNT], frame[LISTED], frame[TRIED], frame[STAGE] = count, count, 0, _NEXT
    if state.players > 2 and _side(stack, state.player) < 0 and not may_stand:
        _predict(stack, network, ply)
        return OPEN
    has_choice = stack.is_selective and depth > 0 and legal > 1
    may_cut = has_choice and is_scout and depth <= _DEEPEST_CUT and abs(beta) < SURE
    may_cut = may_cut and not state.mid_move and is_quiet and state.players == 2
    is_worth_asking = depth >= _SHALLOWEST_GUIDED or not ply or stack.breadth > 0
    frame[IS_GUIDED] = has_choice and network.width > 0 and is_worth_asking
    if may_stand or may_cut or frame[IS_GUIDED] or not ply:
        score = _evaluate(stack, network, state)
        if not stack.status[NODES]:
            stack.status[SCORE] = score  # for a budget that ends before any child does
        if may_stand:
            if score >= beta or not count or ply == MOST_PLIES:
                return score
            frame[BEST], frame[ALPHA] = score, max(alpha, score)
        elif may_cut and score - _CUT_MARGIN * (1 + depth) >= beta:
            return score
    if count > 1:
        _rank(stack, network, ply, first)
        if stack.breadth and frame[IS_GUIDED] and is_quiet:
            _prune(stack, ply)
    return OPEN


@rule
def _take_next(listed: Ints, tried: int, count: int) -> int:
    best = tried
    for index in range(tried + 1, count):
        best = index if listed[np.uint64(index)] > listed[np.uint64(best)] else best
    listed[tried], listed[best] = listed[best], listed[tried]
    return int(listed[tried])


@rule
def first_ranked(stack: Stack) -> int:
    """The action that the open root will try first."""
    return _take_next(stack.actions[0], 0, stack.frames[0, COUNT]) & _ACTION_MASK


@rule
def _reduction(stack: Stack, frame: Ints, ranking: int) -> int:
    """More for deep nodes, late actions, and those that the network thinks unlikely."""
    if not stack.is_selective or frame[DEPTH] < 2 or ranking >= _URGENT_RANKING // 2:
        return 0
    lateness = _PER_LATENESS * _LOGARITHMS[min(frame[TRIED] + 1, 255)]
    if frame[IS_GUIDED]:
        logits_behind = min((frame[TOP_RANKING] - ranking) / _LOGIT, 8.0)
        lateness = lateness / 2 + _PER_LOGIT * logits_behind
    return int(lateness * _LOGARITHMS[frame[DEPTH] & 255] + _LEAST_REDUCTION)


@rule
def enter_child(stack: Stack, ply: int) -> None:
    """Play the next action, or the same one again for a closer look, and set the child's window."""
    frame, child = stack.frames[ply], stack.frames[ply + 1]
    state, after = stack.line[ply], stack.line[ply + 1]
    reduction = 0
    if frame[STAGE] == _NEXT:
        entry = _take_next(stack.actions[ply], frame[TRIED], frame[COUNT])
        frame[ACTION], frame[STAGE] = entry & _ACTION_MASK, _FULL
        if frame[TRIED] and frame[DEPTH] > 1:
            reduction = _reduction(stack, frame, entry >> _ACTION_BITS)
            frame[STAGE] = _REDUCED if reduction > 0 else _SCOUT
    flow.copy_state(after, state)
    rules.apply(after, frame[ACTION])
    stack.status[NODES] += 1

    child[HAD_CHOICE] = frame[LISTED] > 1 or not ply or (state.mid_move and frame[HAD_CHOICE])
    is_free = after.mid_move or not child[HAD_CHOICE]
    depth = frame[DEPTH] - (not is_free) - max(reduction, 0)
    child[DEPTH] = max(depth, min(frame[DEPTH], after.mid_move))
    child[MOVES] = frame[MOVES] + 1 - after.mid_move
    alpha = frame[ALPHA]
    beta = frame[BETA] if frame[STAGE] == _FULL else alpha + 1
    is_same_side = _side(stack, after.player) == _side(stack, state.player)
    child[ALPHA], child[BETA] = (alpha, beta) if is_same_side else (-beta, -alpha)


@rule
def _learn(stack: Stack, ply: int) -> None:
    """After a cutoff: its action is the killer, and gains in history what those before it lose."""
    frame, history = stack.frames[ply], stack.history[stack.line[ply].player & 1]
    frame[KILLER], bonus = frame[ACTION], min(32 * frame[DEPTH] ** 2, _MOST_HISTORY // 2)
    for index in unsigned_range(0, frame[TRIED]):
        action = stack.actions[ply, index] & _ACTION_MASK
        change = bonus if action == frame[ACTION] else -bonus
        history[action] += change - (history[action] * bonus >> 10)


@rule
def take_score(stack: Stack, ply: int, score: int) -> bool:
    """Take the child's own score. True if its action is now the best of the node."""
    frame = stack.frames[ply]
    score *= _side(stack, stack.line[ply + 1].player) * _side(stack, stack.line[ply].player)
    if score > frame[ALPHA] and frame[STAGE] == _REDUCED:
        frame[STAGE] = _SCOUT
        return False
    if frame[ALPHA] < score < frame[BETA] and frame[STAGE] == _SCOUT:
        frame[STAGE] = _FULL
        return False
    frame[STAGE] = _NEXT
    frame[TRIED] += 1
    if frame[TRIED] == frame[COUNT] and max(score, frame[BEST]) < -SURE:
        frame[COUNT] = frame[LISTED]  # a loss is proven only once the pruned actions lose too
    if not ply:
        stack.root_scores[frame[ACTION]] = score if score > frame[ALPHA] else -INFINITE
    if score <= frame[BEST]:
        return False
    frame[BEST] = score
    if score <= frame[ALPHA]:
        return False
    frame[BEST_ACTION] = frame[ACTION]
    frame[ALPHA] = score - (0 if ply else margin_below(stack, score))
    if score >= frame[BETA]:
        if frame[DEPTH] and frame[LISTED] > 1:
            _learn(stack, ply)
        return True
    is_choice = int(not ply or flow.count_legal(stack.line[ply]) > 1)
    length = min(stack.frames[ply + 1, LINE_END], LINE_LENGTH - is_choice)
    stack.variations[ply, 0], frame[LINE_END] = frame[ACTION], length + is_choice
    for place in range(length):
        stack.variations[ply, place + is_choice] = stack.variations[ply + 1, place]
    return True
