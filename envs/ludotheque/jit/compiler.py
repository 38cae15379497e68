"""How rules and kernels become machine code.

A *rule* is a small function that compiled code calls. A *kernel* is a function that Python calls;
it is compiled once for each game, with the types that its annotations give. Neither may allocate:
without Numba's reference counting, a view of an array costs nothing.
"""

import hashlib
import inspect
import secrets
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable
from numpy.typing import NDArray

from ludotheque.jit.cache import KernelCache
from ludotheque.jit.fields import Fields, StateType, layout, state_type
from ludotheque.jit.fingerprint import RULE_MARK, fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# What a kernel may take. Calls skip Numba's dispatch, so nothing checks dimensions or strides:
# whoever calls a kernel passes C-contiguous arrays of exactly these kinds.
States = Annotated[NDArray[np.void], "the game's states"]
Ints = Annotated[NDArray[np.int64], types.int64[::1]]
IntTable = Annotated[NDArray[np.int64], types.int64[:, ::1]]
Bytes = Annotated[NDArray[Any], types.int8[::1]]  # int8 or bool
ByteTable = Annotated[NDArray[Any], types.int8[:, ::1]]
Floats = Annotated[NDArray[np.float64], types.float64[::1]]
FloatTable = Annotated[NDArray[np.float64], types.float64[:, ::1]]
Singles = Annotated[NDArray[np.float32], types.float32[::1]]
SingleTable = Annotated[NDArray[np.float32], types.float32[:, ::1]]

_SCALARS = {int: types.int64, bool: types.boolean, float: types.float64}
_FLAGS = {"_nrt": False, "error_model": "numpy"}
RULE_FLAGS = {**_FLAGS, "forceinline": True}
RULES_BY_OWNER: dict[str, Mapping[str, Callable[..., Any]]] = {}  # by the name of a state's type


def rule(function: Function) -> Function:
    """Let compiled code call this function, inlined."""
    function.__dict__[RULE_MARK] = "inlined"
    return cast(Function, register_jitable(**RULE_FLAGS)(function))


def large_rule(function: Function) -> Function:
    """A rule that is long, rare or called from many places, so that inlining it is a waste."""
    function.__dict__[RULE_MARK] = "called"
    return cast(Function, register_jitable(**_FLAGS)(function))


def view_rule(function: Function) -> Function:
    """A rule that returns part of an array, which Numba allows only if it never becomes a call."""
    return cast(Function, numba.njit(inline="always")(function))


@rule
def unsigned_range(first: int, last: int) -> range:
    """Indices that Numba need not test for being negative."""
    return range(np.uint64(first), np.uint64(last))


def holds_gil(function: Function) -> Function:
    """Mark a kernel as so brief that releasing the GIL would cost more than running it."""
    function.__dict__["holds_gil"] = True
    return function


def _argument_type(hint: Any, state: StateType) -> Any:
    if hint is States:
        return types.Array(state, 1, "C")
    if isinstance(hint, type) and issubclass(hint, tuple):  # a NamedTuple of arguments
        hints = get_type_hints(hint, include_extras=True).values()
        members = [_argument_type(each, state) for each in hints]
        return types.BaseTuple.from_types(members, hint)
    return _SCALARS[hint] if hint in _SCALARS else hint.__metadata__[0]


def _describe(kind: Any) -> str:
    if isinstance(kind, types.BaseNamedTuple):
        return f"{kind.fields} {[_describe(each) for each in kind]}"
    return str(kind)


class Kernels(dict[Callable[..., Any], Callable[..., Any]]):
    """One game's kernels: `kernels[function]` compiles, or loads, on first use."""

    def __init__(self, fields: type[Fields], rules: Mapping[str, Callable[..., Any]]) -> None:
        super().__init__()
        self._fields, self._rules = fields, rules
        self._dispatchers: list[Any] = []  # they own the machine code

    @cached_property
    def digest(self) -> bytes | None:
        """Of the record's layout and the rules; None if they cannot be traced."""
        code = fingerprint(*self._rules.values())
        return code and hashlib.sha256(f"{layout(self._fields)}".encode() + code).digest()

    @cached_property
    def _state_type(self) -> StateType:
        """Named after the rules, so that no two games can share a type or a symbol."""
        owner = f"{self._fields.__name__}_{(self.digest or secrets.token_bytes()).hex()[:16]}"
        RULES_BY_OWNER.setdefault(owner, self._rules)
        return state_type(self._fields, owner)

    def __missing__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        signature = tuple(_argument_type(hints[name], self._state_type) for name in parameters)
        nogil = not hasattr(function, "holds_gil")
        dispatcher = numba.njit(nogil=nogil, no_cfunc_wrapper=True, **_FLAGS)(function)
        # The rules are traced again, in case a value that they read has changed since.
        code = self.digest and fingerprint(function, *self._rules.values())
        described = f"{[_describe(each) for each in signature]} {nogil}"
        name = f"{self._fields.__module__}.{self._fields.__name__}"
        dispatcher._cache = KernelCache(
            f"{name}-{function.__module__}.{function.__name__}", code and code + described.encode()
        )
        self._dispatchers.append(dispatcher)
        self[function] = dispatcher.compile(signature)
        return self[function]


GAMELESS = Kernels(Fields, {})  # for kernels that read no game's state
