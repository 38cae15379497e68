"""How rules and kernels become machine code.

A *rule* is a small function that compiled code calls. A *kernel* is a function that Python calls;
it is compiled once for each game, with the types that its annotations give. Neither may allocate:
without Numba's reference counting, a view of an array costs nothing.
"""

import gc
import hashlib
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable
from numpy.typing import NDArray

from ludotheque.jit.cache import KernelCache
from ludotheque.jit.fields import Fields, StateType, layout, state_type
from ludotheque.jit.integers import accepting_default_integers
from ludotheque.jit.interpreter import IS_INTERPRETED, interpreted
from ludotheque.jit.lowering import Bundle
from ludotheque.jit.mistakes import explaining_mistakes
from ludotheque.jit.notice import announcing_long_waits
from ludotheque.jit.pipelines import KernelCompiler, RuleCompiler
from ludotheque.jit.snapshot import RULE_MARK, Snapshot, take_snapshots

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
Float32s = Annotated[NDArray[np.float32], types.float32[::1]]
Float32Table = Annotated[NDArray[np.float32], types.float32[:, ::1]]

_SCALARS = {int: types.int64, bool: types.boolean, float: types.float64}
_FLAGS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
RULE_FLAGS = {**_FLAGS, "pipeline_class": RuleCompiler, "forceinline": True}
_LARGE_RULE_FLAGS = {**RULE_FLAGS, "forceinline": False}  # left out, it would be the caller's
RULES_BY_OWNER: dict[str, Mapping[str, Snapshot]] = {}  # by the name of a state's type
_compiling = threading.RLock()


def rule(function: Function) -> Function:
    """Decorate a function so that compiled rules can call it. It is inlined into its callers."""
    function.__dict__[RULE_MARK] = RULE_FLAGS
    return cast(Function, register_jitable(**RULE_FLAGS)(function))


def large_rule(function: Function) -> Function:
    """Do as `rule` does, without inlining. It suits a function that is long or has many callers."""
    function.__dict__[RULE_MARK] = _LARGE_RULE_FLAGS
    return cast(Function, register_jitable(**_LARGE_RULE_FLAGS)(function))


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
        return Bundle(members, hint)
    return _SCALARS[hint] if hint in _SCALARS else hint.__metadata__[0]


def _describe(kind: Any) -> str:
    if isinstance(kind, types.BaseNamedTuple):
        return f"{kind.fields} {[_describe(each) for each in kind]}"
    return str(kind)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Numba makes millions of objects, and the garbage collector would keep going over them."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class Kernels(dict[Callable[..., Any], Callable[..., Any]]):
    """One game's kernels: `kernels[function]` compiles, or loads, on first use."""

    def __init__(
        self,
        fields: type[Fields],
        rules: Mapping[str, Callable[..., Any]],
        substitutes: Mapping[Any, Any] | None = None,
    ) -> None:
        super().__init__()
        self._fields, self._rules, self._substitutes = fields, rules, substitutes
        self._dispatchers: list[Any] = []  # they own the machine code

    @cached_property
    def _snapshots(self) -> dict[str, Snapshot]:
        """Taken once, so that all the kernels of a game have the same rules."""
        taken = take_snapshots(*self._rules.values(), substitutes=self._substitutes)
        return dict(zip(self._rules, taken, strict=True))

    def with_substitutes(self, substitutes: Mapping[Any, Any]) -> "Kernels":
        """The same game, compiled with some rules that it calls replaced by others."""
        return Kernels(self._fields, self._rules, substitutes)

    @cached_property
    def _identity(self) -> bytes:
        digests = {name: each.digest for name, each in self._snapshots.items()}
        return hashlib.sha256(f"{layout(self._fields)} {digests}".encode()).digest()

    @property
    def digest(self) -> bytes | None:
        """A digest of the record's layout and the rules; None if they cannot be traced."""
        is_traced = all(each.is_traced for each in self._snapshots.values())
        return self._identity if is_traced else None

    def rules_call(self, function: Callable[..., Any], *names: str) -> bool:
        """Whether any of the rules with these `names` can call `function`, however indirectly."""
        waiting, seen = [self._snapshots[name] for name in names], set()
        while waiting:
            if (snapshot := waiting.pop()).original not in seen:
                seen.add(snapshot.original)
                waiting += [each for each in snapshot.values.values() if isinstance(each, Snapshot)]
        return function in seen

    @cached_property
    def _state_type(self) -> StateType:
        """Named after the rules, so that no two games can share a type or a symbol."""
        owner = f"{self._fields.__name__}_{self._identity.hex()[:16]}"
        RULES_BY_OWNER[owner] = self._snapshots
        return state_type(self._fields, owner)

    def __missing__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        with _compiling:
            if function not in self:
                hints = get_type_hints(function, include_extras=True)
                parameters = [hints[name] for name in inspect.signature(function).parameters]
                signature = tuple(_argument_type(hint, self._state_type) for hint in parameters)
                if IS_INTERPRETED:
                    kernel = interpreted(function, signature, self._fields, self._rules)
                else:
                    kernel = self._compile(function, signature)
                self[function] = accepting_default_integers(kernel, signature)
            return self[function]

    def _compile(self, function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
        (snapshot,) = take_snapshots(function)
        flags = {**_FLAGS, "nogil": not hasattr(function, "holds_gil")}
        sources = None
        if self.digest and snapshot.is_traced:
            described = f"{[_describe(each) for each in signature]} {flags} {RULE_FLAGS}"
            sources = self.digest + snapshot.digest + described.encode()
        owner = f"{self._fields.__module__}.{self._fields.__name__}"
        frozen = snapshot.function()
        dispatcher = numba.njit(**flags, pipeline_class=KernelCompiler)(frozen)
        with explaining_mistakes(), announcing_long_waits(), _collecting_seldom():
            try:
                name = f"{owner}-{function.__module__}.{function.__name__}"
                dispatcher._cache = KernelCache(name, sources)
                kernel = dispatcher.compile(signature)
            except (AttributeError, TypeError):  # Numba's private hooks may have changed
                dispatcher = numba.njit(**flags)(frozen)
                kernel = dispatcher.compile(signature)
        self._dispatchers.append(dispatcher)
        return kernel


GAMELESS = Kernels(Fields, {})  # for kernels that read no game's state
