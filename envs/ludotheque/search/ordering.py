"""The order in which a depth-first search tries a node's actions, and which it skimps on.

A ply's row of `Stack.actions` holds each action in the low bits of an entry, under its ranking.
"""

import numpy as np

from ludotheque.core import rules
from ludotheque.core.chance import scramble
from ludotheque.jit.bits import lowest_bit, without_lowest, wrapped
from ludotheque.jit.compiler import rule, unsigned_range
from ludotheque.jit.fields import Fields
from ludotheque.networks import compiled
from ludotheque.networks.compiled import Network
from ludotheque.search import evaluations
from ludotheque.search.stack import CACHED_LOGITS, UNIT, Frame, Stack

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


@rule
def list_actions(stack: Stack, state: Fields, ply: int, only_urgent: bool) -> tuple[int, bool]:
    """List the legal actions of `state`. Give their number, and whether none is urgent."""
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
def rank_actions(stack: Stack, network: Network, ply: int, first: int) -> None:
    """Put `first` ahead, then the urgent actions, then the rest by the prior and the history."""
    frame, listed = stack.frames[ply], stack.actions[ply]
    history, top = stack.history[stack.line[ply].player & 1], -_FIRST_RANKING
    entry = evaluations.entry_of(stack, ply)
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
def prune(stack: Stack, ply: int) -> None:
    """Put aside the actions that rank far behind. The deeper the node, the fewer those are."""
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
    """Bring the best of the untried actions to the front of them. Give it, and its ranking."""
    frame, listed = stack.frames[ply], stack.actions[ply]
    tried = best = frame.tried
    for index in range(tried + 1, frame.to_try):
        best = index if listed[np.uint64(index)] > listed[np.uint64(best)] else best
    listed[tried], listed[best] = listed[best], listed[tried]
    return listed[tried] & _ACTION_MASK, listed[tried] >> _ACTION_BITS


@rule
def late_move_reduction(stack: Stack, frame: Frame, ranking: int) -> int:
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
def note_cutoff(stack: Stack, ply: int) -> None:
    """Make the action of a cutoff the killer. It gains in history what those before it lose."""
    frame, history = stack.frames[ply], stack.history[stack.line[ply].player & 1]
    frame.killer, bonus = frame.action, min(32 * frame.depth * frame.depth, _MOST_HISTORY // 2)
    for index in unsigned_range(0, frame.tried):
        action = stack.actions[ply, index] & _ACTION_MASK
        change = bonus if action == frame.action else -bonus
        history[action] += change - (history[action] * bonus >> 10)
