"""Working out an environment's last action, which its state does not keep."""

import heapq
import itertools

import numpy as np

from ludotheque.core.record import Played
from ludotheque.core.state import State

_MAX_EXPANSIONS = 300


def _is_same(one: State, other: State) -> bool:
    """The dice tell apart the games of a vector environment, even in one position."""
    return one.fields.dice == other.fields.dice and one.text() == other.text()


def last_action(earlier: State, now: State) -> Played | None:
    """The action that led to `now`, if it lies one environment step after `earlier`.

    A step is one action and the opponents' replies, which are played in compiled code. The search
    tries first the positions that look most like `now`.
    """
    goal, order = now.observe(0), itertools.count()
    waiting = [(0, next(order), earlier)]
    for _ in range(_MAX_EXPANSIONS):
        if not waiting:
            break
        before = heapq.heappop(waiting)[2]
        for action in before.legal_actions():
            after = before.clone()
            after.apply(action)
            distance = int(np.count_nonzero(after.observe(0) != goal))
            if distance == 0 and _is_same(after, now):
                return Played(before, before.action_text(action), (action,))
            if after.current_player != earlier.current_player:
                # A move in progress is finished first, as only whole moves can be compared.
                rank = 0 if after.mid_move else distance
                heapq.heappush(waiting, (rank, next(order), after))
    return None
