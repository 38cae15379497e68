"""The rules of Solitaire."""

from typing import Annotated

from ludotheque.core.chance import draw
from ludotheque.core.flow import count_legal, nth_legal
from ludotheque.core.outcome import award, end_without_winner, win
from ludotheque.games.solitaire.geometry import (
    CENTRE,
    CENTRE_VACANCIES,
    FULL,
    HOLES,
    JUMP_WORDS,
    JUMPS,
    JUMPS_THROUGH,
    ORIGIN,
    OVER,
    TARGET,
)
from ludotheque.jit.bits import count_bits, lowest_bit, without_lowest, write_bits
from ludotheque.jit.compiler import Bytes, large_rule, rule
from ludotheque.jit.fields import Fields, IntRow

MOST_PEGS = HOLES - 1
_JUMP_REWARD = 1 / (MOST_PEGS - 1)


class Cross(Fields):
    pegs: int
    # For each role, the jumps whose hole in that role holds a peg. It makes `legal` two ANDs.
    filled: Annotated[IntRow, 3 * JUMP_WORDS]

    must_end_on_centre: int
    dense: int
    fewest_pegs: int  # of a random start; 0 for the usual one
    most_pegs: int


@rule
def _toggle(cross: Cross, hole: int) -> None:
    cross.pegs ^= 1 << hole
    for word in range(len(cross.filled)):
        cross.filled[word] ^= JUMPS_THROUGH[hole, word]


@rule
def _find_jumps(cross: Cross) -> None:
    for word in range(JUMP_WORDS):
        cross.legal[word] = (
            cross.filled[ORIGIN * JUMP_WORDS + word]
            & cross.filled[OVER * JUMP_WORDS + word]
            & ~cross.filled[TARGET * JUMP_WORDS + word]
        )


@rule
def jump(cross: Cross, action: int) -> None:
    """Make a jump, or take it back."""
    for role in range(3):
        _toggle(cross, JUMPS[action, role])
    _find_jumps(cross)


@large_rule
def lay_out(cross: Cross, pegs: int) -> None:
    changes = cross.pegs ^ pegs
    while changes:
        _toggle(cross, lowest_bit(changes))
        changes = without_lowest(changes)
    _find_jumps(cross)


@rule
def is_goal(cross: Cross) -> bool:
    return cross.pegs == 1 << CENTRE if cross.must_end_on_centre else count_bits(cross.pegs) == 1


@rule
def _end_if_stuck(cross: Cross) -> None:
    if not cross.legal[0] | cross.legal[1]:
        if is_goal(cross):
            win(cross, 0)
        else:
            end_without_winner(cross)


def apply(cross: Cross, action: int) -> None:
    jump(cross, action)
    if cross.dense:
        award(cross, 0, _JUMP_REWARD)
    _end_if_stuck(cross)


def begin(cross: Cross) -> None:
    pegs, cross.pegs = cross.pegs, 0
    for word in range(len(cross.filled)):
        cross.filled[word] = 0
    lay_out(cross, pegs)
    _end_if_stuck(cross)


@rule
def _solvable_start(cross: Cross, count: int) -> int:
    """Play backwards from the goal, which is playing forwards with pegs and holes exchanged."""
    if count == MOST_PEGS:  # random play almost never gets this far
        vacancies = len(CENTRE_VACANCIES) if cross.must_end_on_centre else HOLES
        pick = draw(cross, vacancies)
        return FULL ^ 1 << (int(CENTRE_VACANCIES[pick]) if cross.must_end_on_centre else pick)
    cross.pegs = 0
    while True:
        last_peg = CENTRE if cross.must_end_on_centre else draw(cross, HOLES)
        lay_out(cross, FULL ^ 1 << last_peg)
        while count_legal(cross):
            jump(cross, nth_legal(cross, draw(cross, count_legal(cross))))
            if HOLES - count_bits(cross.pegs) == count:
                return FULL ^ cross.pegs


def deal(cross: Cross) -> None:
    if cross.fewest_pegs:
        count = cross.fewest_pegs + draw(cross, cross.most_pegs - cross.fewest_pegs + 1)
        cross.pegs = _solvable_start(cross, count)


def observe(cross: Cross, player: int, out: Bytes) -> None:
    write_bits(out, 0, cross.pegs, HOLES)
