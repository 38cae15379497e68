"""Principal variation search: ordering a node's actions, entering a child, and scoring it.

A ply's row of `Stack.actions` holds each action in the low bits of an entry, under its ranking.

The searcher is one side, and whoever else plays is the other. Depth counts whole moves, and a
forced one costs none. Past the depth, quiescence follows the actions that the game calls urgent.

A selective search also scores a repetition as a draw, trusts deeper entries of the table, reduces
the depth of late actions, and may prune unlikely ones. Any other gives the values of plain minimax.
"""

import numpy as np

from ludotheque.core import flow, rules
from ludotheque.core.chance import scramble
from ludotheque.core.flow import utility
from ludotheque.jit.bits import lowest_bit, without_lowest, wrapped
from ludotheque.jit.compiler import rule, unsigned_range
from ludotheque.jit.fields import NOBODY, PLAYING, Fields
from ludotheque.networks import compiled
from ludotheque.networks.compiled import CompiledNetwork
from ludotheque.searches.base import LINE_LENGTH, within_bounds
from ludotheque.searches.stack import (
    CACHED_LOGITS,
    INFINITE,
    LOWER,
    MOST_PLIES,
    SURE,
    UNIT,
    UPPER,
    WIN,
    Frame,
    Stack,
    as_score,
    claim_evaluation,
    evaluation_of,
    has_memory,
    margin_below,
    probe_transposition,
    transposition_key,
    was_reached,
)
from ludotheque.solving import answers

_ACTION_BITS = 22
_ACTION_MASK = (1 << _ACTION_BITS) - 1
_LOGIT = 1024  # the ranking that one logit gives
_MOST_HISTORY = 1024
_KILLER_RANKING, _URGENT_RANKING, _FIRST_RANKING = 2 * _MOST_HISTORY, 1 << 20, 1 << 36
# These were tuned by self-play in American Dames, with 2,000 positions for each move.
_HISTORY_BESIDE_PRIOR, _BREADTH_PER_DEPTH = 0.3, 1.2
_LEAST_REDUCTION, _PER_LATENESS, _PER_LOGIT = 1.1, 0.5, 0.2
_SHORTFALL_PER_REDUCTION, _MOST_FOR_SHORTFALL = UNIT / 5, 1.5
_LOGARITHMS = np.log(np.maximum(np.arange(256), 1))

OPEN = 2 * INFINITE  # in place of a score: the node has children to search

_NEXT, _REDUCED, _SCOUT, _FULL = range(4)  # the stages in which a child is searched
# These were tuned on American Dames, for values near those of a search thirty times as large.
_SHALLOWEST_GUIDED = 2
_DEEPEST_FUTILE, _FUTILITY_MARGIN = 2, UNIT // 10


@rule
def _list_actions(stack: Stack, state: Fields, ply: int, only_urgent: bool) -> tuple[int, bool]:
    """List the legal actions of `state`. Return their number, and whether none is urgent."""
    listed, count, is_quiet = stack.actions[ply], 0, True
    for word in range(len(state.legal)):
        bits = state.legal[word]
        while bits:
            action, bits = 64 * word + (lowest_bit(bits) & 63), without_lowest(bits)
            urgency = rules.urgency(state, action)
            if urgency > 0 or not only_urgent:
                ranking = max(urgency, 0) * _URGENT_RANKING
                listed[np.uint64(count)] = ranking << _ACTION_BITS | action
                count += 1
                is_quiet &= urgency <= 0
    return count, is_quiet


@rule
def rank_actions(stack: Stack, network: CompiledNetwork, ply: int, first: int) -> None:
    """Put `first` ahead, then the urgent actions, then the rest by the prior and the history."""
    frame, listed = stack.frames[ply], stack.actions[ply]
    history, top = stack.history[stack.line[ply].player & 1], -_FIRST_RANKING
    entry = evaluation_of(stack, ply)
    if frame.is_guided and not entry.has_logits:
        compiled.prepare_logits(network)
    for index in unsigned_range(0, frame.to_try):
        action = listed[index] & _ACTION_MASK
        ranking = history[action] + _KILLER_RANKING * (action == frame.killer)
        if frame.is_guided:
            place = min(wrapped(index), CACHED_LOGITS - 1)
            if not entry.has_logits:
                entry.logits[place] = min(max(compiled.logit(network, action), -400.0), 400.0)
            logit = entry.logits[place]
            ranking = int(_LOGIT * logit + _HISTORY_BESIDE_PRIOR * ranking)
        if not ply:
            ranking += scramble(stack.cursor[0].tie_breaker + action) & 7
        top = max(top, ranking + (listed[index] >> _ACTION_BITS))
        listed[index] += (ranking + _FIRST_RANKING * (action == first)) << _ACTION_BITS
    frame.top_ranking = top
    if frame.is_guided:
        entry.has_logits = frame.to_try <= CACHED_LOGITS


@rule
def _prune(stack: Stack, ply: int) -> None:
    """Prune the actions that rank far behind. The deeper the node, the fewer those are."""
    frame, listed, kept = stack.frames[ply], stack.actions[ply], 0
    breadth = stack.settings.breadth + _BREADTH_PER_DEPTH * (frame.depth - 1)
    least = frame.top_ranking - _LOGIT * breadth
    for index in unsigned_range(0, frame.to_try):
        entry = listed[index]
        listed[index], listed[kept] = listed[kept], entry
        kept += entry >> _ACTION_BITS >= least
    frame.to_try = kept


@rule
def take_next(stack: Stack, ply: int) -> tuple[int, int]:
    """Move the best untried action to the front, and return it with its ranking."""
    frame, listed = stack.frames[ply], stack.actions[ply]
    tried = best = frame.tried
    for index in range(tried + 1, frame.to_try):
        best = index if listed[np.uint64(index)] > listed[np.uint64(best)] else best
    listed[tried], listed[best] = listed[best], listed[tried]
    return listed[tried] & _ACTION_MASK, listed[tried] >> _ACTION_BITS


@rule
def _late_move_reduction(stack: Stack, frame: Frame, ranking: int) -> int:
    """The depth to take off: more for a deep or poor node, and a late or unlikely action."""
    if not stack.settings.is_selective or frame.depth < 2 or ranking >= _URGENT_RANKING // 2:
        return 0
    least, lateness = _LEAST_REDUCTION, _PER_LATENESS * _LOGARITHMS[min(frame.tried + 1, 255)]
    if frame.is_guided:
        logits_behind = min((frame.top_ranking - ranking) / _LOGIT, 8.0)
        lateness = lateness / 2 + _PER_LOGIT * logits_behind
        shortfall = max(frame.alpha - frame.static_score, 0)
        least += min(shortfall / _SHORTFALL_PER_REDUCTION, _MOST_FOR_SHORTFALL)
    return int(least + lateness * _LOGARITHMS[frame.depth & 255])


@rule
def _note_cutoff(stack: Stack, ply: int) -> None:
    """Make the action of a cutoff the killer. It gains in history what those before it lose."""
    frame, history = stack.frames[ply], stack.history[stack.line[ply].player & 1]
    frame.killer, bonus = frame.action, min(32 * frame.depth * frame.depth, _MOST_HISTORY // 2)
    for index in unsigned_range(0, frame.tried):
        action = stack.actions[ply, index] & _ACTION_MASK
        change = bonus if action == frame.action else -bonus
        history[action] += change - (history[action] * bonus >> 10)


@rule
def _side(stack: Stack, player: int) -> int:
    """1 for the searcher, and -1 for anybody else."""
    return 1 if player == stack.line[0].player else -1


@rule
def _static_score(stack: Stack, network: CompiledNetwork, ply: int, seat: int) -> int:
    """The mover's score, from the evaluation of the node for that `seat`.

    The network is then ready to give the logits of a guided node, unless the cache has them.
    """
    state, value, share = stack.line[ply], 0.0, stack.settings.heuristic_share
    if compiled.exists(network):
        is_known = claim_evaluation(stack, ply, seat)
        entry = evaluation_of(stack, ply)
        if not is_known or (stack.frames[ply].is_guided and not entry.has_logits):
            compiled.show(network, state, seat)
            entry.value = compiled.value(network, 0)
        value = within_bounds(entry.value, state, seat, stack.returns)
    if share:
        value += share * (rules.evaluate(state, seat) - value)
    if stack.returns.has_payoffs:
        value += state.returns[seat]
    return as_score(stack, value) * (1 if seat == state.player else -1)


@rule
def _known_score(stack: Stack, state: Fields, ply: int) -> int:
    """The score of a game that is over, repeats, or is in the tablebase; otherwise OPEN."""
    frame, paid = stack.frames[ply], 0
    if stack.returns.has_payoffs:
        paid = as_score(stack, utility(state, stack.line[0].player, True))
        paid *= _side(stack, state.player)
    if state.status != PLAYING:
        if stack.returns.has_payoffs or state.winner == NOBODY:
            return paid
        return _side(stack, state.winner) * _side(stack, state.player) * (WIN - frame.moves)
    if frame.depth:  # quiescence has no use for the hash, and captures do not repeat
        # Scores include what has been paid, so that is part of the position.
        position = frame.position = rules.position_hash(state) ^ scramble(paid)
        for earlier in unsigned_range(0, max(ply - 3, 0) * stack.settings.is_selective):
            if stack.frames[earlier].position == position:
                return paid
        if ply and has_memory(stack) and was_reached(stack, position):
            return paid
    code = rules.probe(state, stack.tablebase) if ply else answers.UNKNOWN
    if stack.returns.has_payoffs:  # a tablebase knows only who wins
        return OPEN
    if abs(code) > answers.UNMEASURED:
        return (WIN - frame.moves - answers.WON + abs(code)) * (1 if code > 0 else -1)
    return 0 if code == answers.DRAW else OPEN


@rule
def look_up(stack: Stack, ply: int, first: int) -> tuple[int, int]:
    """The node's score if it is known without a search, or else OPEN; and the action to try first.

    The frame's window and depth are set. `first` stands unless the table has an entry.
    """
    state, frame = stack.line[ply], stack.frames[ply]
    frame.line_length = 0
    score = _known_score(stack, state, ply)
    if score != OPEN or not frame.depth:
        return score, first
    frame.key = transposition_key(stack, state, frame.position)
    if ply and len(stack.table):
        bound, depth, first, score = probe_transposition(stack, frame)
        is_deep = depth >= frame.depth if stack.settings.is_selective else depth == frame.depth
        fails_high = bound & LOWER and score >= frame.beta
        fails_low = bound & UPPER and score <= frame.alpha
        if is_deep and frame.beta - frame.alpha == 1 and (fails_high or fails_low):
            return score, first
    return OPEN, first


@rule
def list_children(stack: Stack, ply: int) -> tuple[bool, bool]:
    """List the node's actions. Return whether it may stand pat, and whether it is quiet.

    It may stand pat, on its evaluation, where some legal actions are not to be searched.
    """
    state, frame = stack.line[ply], stack.frames[ply]
    count, is_quiet = _list_actions(stack, state, ply, not (frame.depth or state.mid_move))
    frame.first_alpha, frame.best_score, frame.best_action = frame.alpha, -INFINITE, flow.NO_ACTION
    frame.to_try, frame.listed, frame.tried, frame.stage = count, count, 0, _NEXT
    return count < flow.count_legal(state) or ply == MOST_PLIES or not count, is_quiet


@rule
def evaluate_and_rank(
    stack: Stack,
    network: CompiledNetwork,
    ply: int,
    first: int,
    seat: int,
    may_stand: bool,
    is_quiet: bool,
    may_be_futile: bool,
) -> int:
    """The node's score if its evaluation for `seat` settles it; otherwise OPEN, ready to search.

    With `may_be_futile`, a shallow node whose evaluation is far above beta is cut off.
    """
    state, frame, settings = stack.line[ply], stack.frames[ply], stack.settings
    beta, depth = frame.beta, frame.depth
    has_choice = settings.is_selective and depth > 0 and frame.listed > 1
    is_shallow_scout = beta - frame.alpha == 1 and depth <= _DEEPEST_FUTILE and abs(beta) < SURE
    may_cut = may_be_futile and has_choice and is_shallow_scout and is_quiet and not state.mid_move
    prior_pays_off = depth >= _SHALLOWEST_GUIDED or not ply or settings.breadth > 0
    frame.is_guided = has_choice and compiled.exists(network) and prior_pays_off
    if may_stand or may_cut or frame.is_guided or not ply:
        score = frame.static_score = _static_score(stack, network, ply, seat)
        if not stack.cursor[0].nodes:
            stack.cursor[0].score = score  # for a budget that ends before any child does
        if may_stand:
            if score >= beta or not frame.listed or ply == MOST_PLIES:
                return score
            frame.best_score, frame.alpha = score, max(frame.alpha, score)
        elif may_cut and score - _FUTILITY_MARGIN * (1 + depth) >= beta:
            return score
    if frame.listed > 1:
        rank_actions(stack, network, ply, first)
        if settings.breadth and frame.is_guided and is_quiet:
            _prune(stack, ply)
    return OPEN


@rule
def has_child_to_try(stack: Stack, ply: int) -> bool:
    """Whether the open node has an untried action, and no cutoff."""
    frame = stack.frames[ply]
    return frame.tried < frame.to_try and frame.alpha < frame.beta


@rule
def enter_child(stack: Stack, ply: int) -> None:
    """Play the next action, or the same one again for a closer look, and set the child's window."""
    frame, child = stack.frames[ply], stack.frames[ply + 1]
    state, after = stack.line[ply], stack.line[ply + 1]
    reduction = 0
    if frame.stage == _NEXT:
        frame.action, ranking = take_next(stack, ply)
        frame.stage = _FULL
        if frame.tried and frame.depth > 1:
            reduction = _late_move_reduction(stack, frame, ranking)
            frame.stage = _REDUCED if reduction > 0 else _SCOUT
    flow.copy_state(after, state)
    rules.apply(after, frame.action)
    stack.cursor[0].nodes += 1
    child.had_choice = frame.listed > 1 or not ply or (state.mid_move and frame.had_choice)
    is_free = after.mid_move or not child.had_choice
    depth = frame.depth - (not is_free) - max(reduction, 0)
    child.depth = max(depth, min(frame.depth, after.mid_move))
    child.moves = frame.moves + 1 - after.mid_move
    alpha = frame.alpha
    beta = frame.beta if frame.stage == _FULL else alpha + 1
    is_same_side = _side(stack, after.player) == _side(stack, state.player)
    child.alpha, child.beta = (alpha, beta) if is_same_side else (-beta, -alpha)


@rule
def _extend_variation(stack: Stack, ply: int) -> None:
    """Make the node's line its action, unless that is forced, and then its child's line."""
    frame = stack.frames[ply]
    is_choice = int(not ply or flow.count_legal(stack.line[ply]) > 1)
    length = min(stack.frames[ply + 1].line_length, LINE_LENGTH - is_choice)
    stack.variations[ply, 0], frame.line_length = frame.action, length + is_choice
    for place in range(length):
        stack.variations[ply, place + is_choice] = stack.variations[ply + 1, place]


@rule
def back_up(stack: Stack, ply: int, score: int) -> bool:
    """Back up the child's `score`. Return whether its action is now the node's best."""
    frame = stack.frames[ply]
    score *= _side(stack, stack.line[ply + 1].player) * _side(stack, stack.line[ply].player)
    if score > frame.alpha and frame.stage == _REDUCED:
        frame.stage = _SCOUT
        return False
    if frame.alpha < score < frame.beta and frame.stage == _SCOUT:
        frame.stage = _FULL
        return False
    frame.stage = _NEXT
    frame.tried += 1
    if frame.tried == frame.to_try and max(score, frame.best_score) < -SURE:
        frame.to_try = frame.listed  # a loss is proven only once the pruned actions lose too
    if not ply:
        stack.root_scores[frame.action] = score if score > frame.alpha else -INFINITE
    if score <= frame.best_score:
        return False
    frame.best_score = score
    if score <= frame.alpha:
        return False
    frame.best_action = frame.action
    frame.alpha = score - (0 if ply else margin_below(stack, score))
    if score < frame.beta:
        _extend_variation(stack, ply)
    elif frame.depth and frame.listed > 1:
        _note_cutoff(stack, ply)
    return True
