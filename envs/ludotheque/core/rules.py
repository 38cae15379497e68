"""The compiled functions that a game provides, and the calls that reach them.

Generic code calls `apply(state, action)` and the like. The type of `state` picks the game's
function when a kernel is compiled, so the call costs nothing at run time.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import Any, Generic

import numpy as np
from numba.extending import overload

from ludotheque.core.chance import scramble
from ludotheque.jit.compiler import RULE_FLAGS, RULES_BY_OWNER, Bytes, Kernels, Observation
from ludotheque.jit.fields import F, Fields, layout, structure
from ludotheque.jit.memory import word_at, word_count
from ludotheque.support.errors import RulesError, place_of, shorten

_FIRST_OWN_WORD = layout(Fields).fields["legal"][1] // 8  # type: ignore[index]


def hash_record(state: Fields) -> int:
    """Hash the player to act and all the game's own fields, its counters included."""
    total = scramble(1 + 2 * state.player + state.mid_move)
    for word in range(_FIRST_OWN_WORD, word_count(state)):
        total = scramble(total ^ word_at(state, word))
    return total


NO_CLOCK = 1 << 30
_ARGUMENTS = {  # in the order of `Rules`
    "begin": ("state",),
    "apply": ("state", "action"),
    "observe": ("state", "player", "out"),
    "prefer": ("state", "action"),
    "evaluate": ("state", "player"),
    "deal": ("state",),
    "resample": ("state", "player"),
    "urgency": ("state", "action"),
    "position_hash": ("state",),
    "moves_left": ("state",),
    "probe": ("state", "table"),
}


def _nothing_to_deal(state: Any) -> None:
    """For a game that always starts the same way."""


def _nothing_hidden(state: Any, player: int) -> None:
    """For a game of perfect information."""


def _no_preference(state: Any, action: int) -> float:
    return 0.0


def _no_guess(state: Any, player: int) -> float:
    return 0.0


def _nothing_urgent(state: Any, action: int) -> int:
    return 0


def _nothing_known(state: Any, table: Bytes) -> int:
    return 0


def _no_clock(state: Any) -> int:
    return NO_CLOCK


@dataclass(frozen=True)
class Rules(Generic[F]):
    """The functions of a game that get compiled. Each takes the state first.

    They may call `@rule` functions and read constants and NumPy tables, but may not allocate or
    recurse. Only the first four arguments are required.
    """

    fields: type[F]
    """The subclass of `Fields` that lays out the state."""
    begin: Callable[[F], None]
    """It runs once on each starting position, and sets the bits of `legal` or ends the game."""
    apply: Callable[[F, int], None]
    """It plays a legal action, and then sets `player` and `legal` or ends the game."""
    observe: Callable[[F, int, Observation], None]
    """It writes every entry of a player's observation, as 0 or 1 unless `real_observations`."""
    prefer: Callable[[F, int], float] = _no_preference
    """It scores a legal action for the player to act, and must use nothing hidden. Without it,
    `heuristic` plays at random."""
    evaluate: Callable[[F, int], float] = _no_guess
    """It estimates the reward that a player has still to get, from -1 to 1 unless there are
    payoffs. Without it, searches assume 0."""
    deal: Callable[[F], None] = _nothing_to_deal
    """It draws whatever chance decides before the first move."""
    resample: Callable[[F, int], None] = _nothing_hidden
    """It draws again all that a player cannot see, and updates `legal` to match."""
    urgency: Callable[[F, int], int] = _nothing_urgent
    """It is above 0 for an action, such as a capture, that alpha-beta must play out before it
    evaluates a position (quiescence search). Higher ones are tried first."""
    position_hash: Callable[[F], int] = hash_record
    """It returns the same number for equal positions, whatever their dice and move counters."""
    moves_left: Callable[[F], int] = _no_clock
    """It returns how many whole moves remain until a move counter ends the game with no winner, if
    nothing resets that counter."""
    probe: Callable[[F, Bytes], int] = _nothing_known
    """It looks the position up in the solver's `search_table`, and returns an `Oracle`'s code for
    the player to act, or 0 if the answer is not known."""
    real_observations: bool = False
    """Whether `observe` writes 32-bit floats of any value, and not only zeros and ones."""

    def __post_init__(self) -> None:
        if not (isinstance(self.fields, type) and issubclass(self.fields, Fields)):
            raise RulesError(f"Rules takes a subclass of Fields first, not {shorten(self.fields)}")
        structure(self.fields)
        for name, function in self._functions().items():
            _check_function(name, getattr(function, "py_func", function))

    def _functions(self) -> dict[str, Callable[..., Any]]:
        return {name: getattr(self, name) for name in _ARGUMENTS}

    @cached_property
    def kernels(self) -> Kernels:
        """The compiled code, which Ludothèque manages. A game's author never needs it."""
        return Kernels(self.fields, self._functions(), self.observation_dtype)

    @property
    def observation_dtype(self) -> type[np.generic]:
        """The type of an observation's entries."""
        return np.float32 if self.real_observations else np.int8

    def gives(self, name: str) -> bool:
        """Return whether the game has its own function of this name, and not the default."""
        return getattr(self, name) is not getattr(Rules, name, None)

    @property
    def has_secrets(self) -> bool:
        """Whether the rules have a `resample` function, as a game with hidden information must."""
        return self.gives("resample")

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.fields, *self._functions().values(), self.real_observations)


def _check_function(name: str, function: Any) -> None:
    wanted = _ARGUMENTS[name]
    if not isinstance(function, FunctionType):
        raise RulesError(f"the {name} of Rules must be a plain function, not {shorten(function)}")
    try:
        inspect.signature(function).bind(*wanted)
    except TypeError:
        raise RulesError(
            f"{place_of(function)}: {function.__name__} is given to Rules as `{name}`, "
            f"so it must take ({', '.join(wanted)})"
        ) from None


def _dispatched(name: str) -> Any:
    def call(*arguments: Any) -> Any:
        return arguments[0]._rules[name](*arguments)  # only the interpreter comes here

    def pick(*argument_types: Any) -> Any:
        return RULES_BY_OWNER[argument_types[0].owner][name].function()

    overload(call, jit_options=RULE_FLAGS, strict=False)(pick)
    return call


begin: Callable[[Any], None] = _dispatched("begin")
apply: Callable[[Any, int], None] = _dispatched("apply")
observe: Callable[[Any, int, Observation], None] = _dispatched("observe")
prefer: Callable[[Any, int], float] = _dispatched("prefer")
evaluate: Callable[[Any, int], float] = _dispatched("evaluate")
deal: Callable[[Any], None] = _dispatched("deal")
resample: Callable[[Any, int], None] = _dispatched("resample")
urgency: Callable[[Any, int], int] = _dispatched("urgency")
position_hash: Callable[[Any], int] = _dispatched("position_hash")
moves_left: Callable[[Any], int] = _dispatched("moves_left")
probe: Callable[[Any, Bytes], int] = _dispatched("probe")
