"""The compiled functions that a game provides, and the calls that reach them.

Generic code calls `apply(state, action)` and the like. The type of `state` picks the game's
function when a kernel is compiled, so the call costs nothing at run time.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic

from numba.extending import overload

from ludotheque.core.hashing import hash_record
from ludotheque.jit.compiler import RULE_FLAGS, RULES_BY_OWNER, Bytes, Kernels
from ludotheque.jit.fields import F

NO_CLOCK = 1 << 30


def _nothing_to_deal(state: Any) -> None:
    """For a game that always starts the same way."""


def _nothing_hidden(state: Any, player: int) -> None:
    """For a game of perfect information."""


def _nothing_urgent(state: Any, action: int) -> int:
    return 0


def _no_clock(state: Any) -> int:
    return NO_CLOCK


@dataclass(frozen=True)
class Rules(Generic[F]):
    fields: type[F]
    begin: Callable[[F], None]
    """Given a position, set `legal`, or end the game if it is over (never by chance)."""
    apply: Callable[[F, int], None]
    """Play a legal action, then set `player` and `legal`, or end the game."""
    observe: Callable[[F, int, Bytes], None]
    """Write every entry of what a player sees."""
    prefer: Callable[[F, int], float]
    """How good a legal action looks to the player to act, who must use no secret."""
    evaluate: Callable[[F, int], float]
    """A guess at a player's final reward, from -1 to 1, in an unfinished game."""
    deal: Callable[[F], None] = _nothing_to_deal
    """Draw what chance decides before the first move."""
    resample: Callable[[F, int], None] = _nothing_hidden
    """Draw afresh what a player cannot see, and put `legal` right."""
    urgency: Callable[[F, int], int] = _nothing_urgent
    """For quiescence: above 0 for a legal action, such as a capture, whose outcome a search must
    see before it evaluates. Higher ones are tried first."""
    position_hash: Callable[[F], int] = hash_record
    """The same number for equal positions, whatever the dice and the counters."""
    moves_left: Callable[[F], int] = _no_clock
    """Whole moves before a counter ends the game without a winner, if nothing resets it."""

    @cached_property
    def kernels(self) -> Kernels:
        """The machine code of these rules, which all their games share."""
        names = (each.name for each in dataclasses.fields(self) if each.name != "fields")
        return Kernels(self.fields, {name: getattr(self, name) for name in names})


def _dispatched(name: str) -> Any:
    def call(*arguments: Any) -> Any:
        raise TypeError(f"{name} can only be called from compiled code")

    def pick(*argument_types: Any) -> Any:
        return RULES_BY_OWNER[argument_types[0].owner][name]

    overload(call, jit_options=RULE_FLAGS, strict=False)(pick)
    return call


begin: Callable[[Any], None] = _dispatched("begin")
apply: Callable[[Any, int], None] = _dispatched("apply")
observe: Callable[[Any, int, Bytes], None] = _dispatched("observe")
prefer: Callable[[Any, int], float] = _dispatched("prefer")
evaluate: Callable[[Any, int], float] = _dispatched("evaluate")
deal: Callable[[Any], None] = _dispatched("deal")
resample: Callable[[Any, int], None] = _dispatched("resample")
urgency: Callable[[Any, int], int] = _dispatched("urgency")
position_hash: Callable[[Any], int] = _dispatched("position_hash")
moves_left: Callable[[Any], int] = _dispatched("moves_left")
