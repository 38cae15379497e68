"""Exact answers: as users get them, and as the integer codes that solvers and tables hold.

A code speaks for one player, and a higher one is better for that player:

| code | meaning |
| --- | --- |
| `WON - d` | a win in `d` whole moves |
| `UNMEASURED` | a win, at a distance that is not known |
| `DRAW` | a draw |
| `UNKNOWN` | no answer |
| `-UNMEASURED`, `d - WON` | the same, as losses |
"""

from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from ludotheque.jit.compiler import Ints, IntTable, rule

UNKNOWN, DRAW, UNMEASURED = range(3)
WON = 10_000
ILLEGAL = -WON - 1  # in a row of actions; below every answer


@dataclass(frozen=True)
class Solution:
    """The result of a position with best play, for the player to act. `solve` returns it.

    `result` is "win", "draw" or "loss". `distance` counts the whole moves of both sides to the end,
    when the winner hurries and the loser delays. It is None for a draw, and if the solver does not
    measure it.
    """

    result: Literal["win", "draw", "loss"]
    distance: int | None

    def __str__(self) -> str:
        return self.result if self.distance is None else f"{self.result} in {self.distance}"


def decode(code: int) -> Solution | None:
    """The answer that a `code` stands for, or None if it is UNKNOWN."""
    if code == UNKNOWN:
        return None
    distance = int(WON - abs(code)) if abs(code) > UNMEASURED else None
    return Solution("draw" if code == DRAW else "win" if code > 0 else "loss", distance)


def outcomes(codes: Ints) -> Ints:
    """For each of the `codes`: 1 for a win, -1 for a loss, and otherwise 0."""
    signs: Ints = np.sign(codes) * (codes != DRAW)
    return signs


def best_codes(action_codes: IntTable) -> Ints:
    """The highest of each row of `action_codes`; UNKNOWN if any in the row is."""
    return np.where((action_codes == UNKNOWN).any(axis=1), UNKNOWN, action_codes.max(axis=1))


@rule
def for_opponent(code: int) -> int:
    """The same `code` from the other side. Like `one_move_earlier`, it also takes an array."""
    return code - 2 * code * (code != DRAW)


@rule
def one_move_earlier(code: int) -> int:
    """The same player's `code`, one whole move further from the end."""
    return code - (code > UNMEASURED) + (code < -UNMEASURED)


def before_move(codes: Ints, mid_move: Ints) -> Ints:
    """A mover's `codes` after some actions, as seen before them. `mid_move` adds no distance."""
    return np.where(mid_move, codes, one_move_earlier(cast(Any, codes)))
