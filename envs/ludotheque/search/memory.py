"""What alpha-beta keeps from one move of a game to the next, as one row of integers.

A match plays thousands of games at once, so a row holds only the deepest entries of the
transposition table. It also has the positions that were searched last, and the budget left over.
"""

import math

import numpy as np

from ludotheque.jit.compiler import Ints, rule, unsigned_range
from ludotheque.search import transpositions
from ludotheque.search.stack import Stack

_SAVED, _SEARCHES, _ROOTS = 0, 1, 2  # where each part begins
_ROOTS_KEPT = 8
_ENTRIES = _ROOTS + _ROOTS_KEPT
_FEWEST_ENTRIES, _MOST_ENTRIES = 64, 1024
_MOVES_TO_EVEN_OUT = 4  # a saving or an excess is spread over about so many moves
_MOST_SAVED = 4  # budgets


def blank_memory(nodes: int) -> Ints:
    """The memory at the start of a game, for searches of about so many `nodes`."""
    entries = min(max(1 << (nodes // 4).bit_length(), _FEWEST_ENTRIES), _MOST_ENTRIES)
    return np.zeros(_ENTRIES + 2 * entries, np.int64)


@rule
def has_memory(stack: Stack) -> bool:
    """Whether the roots of this search come with their games' memories."""
    return len(stack.memories) > 0


@rule
def load(stack: Stack) -> None:
    """Begin the search of a root with what its game's last search left."""
    cursor = stack.cursor[0]
    memory = stack.memories[cursor.row]
    if cursor.budget:  # a search by the clock has none left once its time is up
        cursor.budget += math.ceil(memory[_SAVED] / _MOVES_TO_EVEN_OUT)
    for at in range(_ENTRIES, len(memory), 2):
        if memory[at + 1]:
            transpositions.inherit(stack, memory[at], memory[at + 1])
            memory[at] = memory[at + 1] = 0


@rule
def save(stack: Stack) -> None:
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
        if transpositions.own_depth(entry) > transpositions.own_depth(memory[at + 1]):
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
