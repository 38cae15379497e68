"""The transposition table. An entry is a key, and one integer that packs what is known."""

from typing import Any

import numpy as np

from ludotheque.core import rules
from ludotheque.core.chance import scramble
from ludotheque.jit.compiler import rule
from ludotheque.jit.fields import Fields
from ludotheque.search.stack import SURE, Frame, Stack

UPPER, LOWER, EXACT = 1, 2, 3  # the kind of bound that a stored score is
_DEPTH_MASK = 0x7F
_INHERITED = 1 << 9  # the entry comes from the search of the game's last move
_CLOCK_HORIZON = 24  # moves; a draw further off than this does not tell positions apart


@rule
def key_of(stack: Stack, state: Fields, position: int) -> int:
    """The hash of the `position` of `state`, with the draw clock if that matters."""
    clock = rules.moves_left(state)
    clock_matters = clock < _CLOCK_HORIZON or not stack.settings.is_selective
    return position ^ (scramble(clock + 1) if clock_matters else 0)


@rule
def _slot(stack: Stack, key: int) -> Any:
    return np.uint64(key & (len(stack.table) - 1))


@rule
def store(stack: Stack, frame: Frame) -> None:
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
def probe(stack: Stack, frame: Frame) -> tuple[int, int, int, int]:
    """What is stored for a node: the bound (0 if nothing is), the depth, the action, the score."""
    slot = _slot(stack, frame.key)
    entry = stack.table[slot, 1] if stack.table[slot, 0] == frame.key ^ stack.cursor[0].salt else 0
    score = entry >> 32
    score -= frame.moves * ((score > SURE) - (score < -SURE))
    return entry & 3, entry >> 2 & _DEPTH_MASK, (entry >> 10 & 0x3FFFFF) - 1, score


@rule
def inherit(stack: Stack, key: int, entry: int) -> None:
    """Put in an `entry` that the search of the game's last move stored under this `key`."""
    slot = _slot(stack, key)
    stack.table[slot, 0], stack.table[slot, 1] = key ^ stack.cursor[0].salt, entry | _INHERITED


@rule
def own_depth(entry: int) -> int:
    """The depth of an `entry`; 0 if it is empty or inherited."""
    return 0 if entry & _INHERITED else entry >> 2 & _DEPTH_MASK
