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
from functools import cache, cached_property
from typing import Annotated, Any, NamedTuple, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core.compiler import Compiler
from numba.extending import register_jitable
from numpy.typing import NDArray

from ludotheque.jit.cache import KernelCache
from ludotheque.jit.diagnostics import announcing_long_waits, explaining_mistakes, warn_once
from ludotheque.jit.fields import Bundle, Fields, StateType, layout, state_type
from ludotheque.jit.interpreter import IS_INTERPRETED, interpreted
from ludotheque.jit.snapshot import RULE_MARK, Snapshot, take_snapshots

Function = TypeVar("Function", bound=Callable[..., Any])

# What a kernel may take. Calls skip Numba's dispatch, so nothing checks dimensions or strides:
# whoever calls a kernel passes C-contiguous arrays of exactly these kinds.
States = Annotated[NDArray[np.void], "the game's states"]
Observation = Annotated[NDArray[Any], "a row of the game's observation dtype"]
Observations = Annotated[NDArray[Any], "a table of the game's observation dtype"]
Ints = Annotated[NDArray[np.int64], types.int64[::1]]
IntTable = Annotated[NDArray[np.int64], types.int64[:, ::1]]
Bytes = Annotated[NDArray[Any], types.int8[::1]]  # int8 or bool
ByteTable = Annotated[NDArray[Any], types.int8[:, ::1]]
Floats = Annotated[NDArray[np.float64], types.float64[::1]]
FloatTable = Annotated[NDArray[np.float64], types.float64[:, ::1]]
Float32s = Annotated[NDArray[np.float32], types.float32[::1]]
Float32Table = Annotated[NDArray[np.float32], types.float32[:, ::1]]


class Pipelines(NamedTuple):
    """The classes with which Numba compiles rules and kernels."""

    for_rules: Any
    for_kernels: Any


class _RulePipeline:
    """Stands for `chosen_pipelines().for_rules`, so that a run from the cache never chooses."""

    def __new__(cls, *arguments: Any) -> Any:
        return chosen_pipelines().for_rules(*arguments)


class _KernelPipeline:
    """Stands for `chosen_pipelines().for_kernels` in the same way."""

    def __new__(cls, *arguments: Any) -> Any:
        return chosen_pipelines().for_kernels(*arguments)


_SCALARS = {int: types.int64, bool: types.boolean, float: types.float64}
_FLAGS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
RULE_FLAGS = {**_FLAGS, "pipeline_class": _RulePipeline, "forceinline": True}
_LARGE_RULE_FLAGS = {**RULE_FLAGS, "forceinline": False}  # left out, it would be the caller's
RULES_BY_OWNER: dict[str, Mapping[str, Snapshot]] = {}  # by the name of a state's type
_compiling = threading.RLock()


@cache
def chosen_pipelines() -> Pipelines:
    """Return our pipelines if they work with the installed Numba, and otherwise Numba's own."""
    try:
        from ludotheque.jit import pipelines

        ours = Pipelines(pipelines.RuleCompiler, pipelines.KernelCompiler)
        _try_out(ours)
    except Exception as error:
        warn_once(
            f"our faster compiler does not work with Numba {numba.__version__}, so compiling will "
            "take longer",
            error,
        )
        return Pipelines(Compiler, Compiler)
    return ours


def _try_out(pipelines: Pipelines) -> None:
    """Compile and run a kernel that calls a rule, and reaches each hook of the `pipelines`."""

    def add_least(numbers: Ints, other: int) -> None:
        numbers[0] += min(numbers[1], other) * 2

    register_jitable(**RULE_FLAGS | {"pipeline_class": pipelines.for_rules})(add_least)

    def kernel(numbers: Ints) -> None:
        add_least(numbers, 3)

    numbers = np.array([1, 5], np.int64)
    numba.njit((types.int64[::1],), **_FLAGS, pipeline_class=pipelines.for_kernels)(kernel)(numbers)
    if numbers[0] != 7:
        raise ArithmeticError(f"compiled code made 1 + 3 * 2 come to {numbers[0]}")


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
        observation_dtype: type[np.generic] = np.int8,
        substitutes: Mapping[Any, Any] | None = None,
    ) -> None:
        super().__init__()
        self._fields, self._rules, self._substitutes = fields, rules, substitutes
        self._observation_dtype = observation_dtype
        self._machine_code: list[Any] = []  # Numba frees it with its last reference

    @cached_property
    def _snapshots(self) -> dict[str, Snapshot]:
        """Taken once, so that all the kernels of a game have the same rules."""
        taken = take_snapshots(*self._rules.values(), substitutes=self._substitutes)
        return dict(zip(self._rules, taken, strict=True))

    def with_substitutes(self, substitutes: Mapping[Any, Any]) -> "Kernels":
        """The same game, compiled with some rules that it calls replaced by others."""
        return type(self)(self._fields, self._rules, self._observation_dtype, substitutes)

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

    def _argument_type(self, hint: Any) -> Any:
        if hint is States:
            return types.Array(self._state_type, 1, "C")
        if hint is Observation or hint is Observations:
            entry = numba.from_dtype(np.dtype(self._observation_dtype))
            return types.Array(entry, 1 if hint is Observation else 2, "C")
        if isinstance(hint, type) and issubclass(hint, tuple):  # a NamedTuple of arguments
            hints = get_type_hints(hint, include_extras=True).values()
            return Bundle([self._argument_type(each) for each in hints], hint)
        return _SCALARS[hint] if hint in _SCALARS else hint.__metadata__[0]

    def __missing__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        with _compiling:
            if function not in self:
                hints = get_type_hints(function, include_extras=True)
                parameters = [hints[name] for name in inspect.signature(function).parameters]
                signature = tuple(map(self._argument_type, parameters))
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
        dispatcher = numba.njit(**flags, pipeline_class=_KernelPipeline)(snapshot.function())
        stored = KernelCache(f"{owner}-{function.__module__}.{function.__name__}", sources)
        with explaining_mistakes(), announcing_long_waits(), _collecting_seldom():
            kernel = stored.load(dispatcher.targetctx)
            if kernel is None:
                dispatcher.compile(signature)
                (kernel,) = dispatcher.overloads.values()
                stored.save(kernel)
        self._machine_code.append(kernel)
        return kernel.entry_point


GAMELESS = Kernels(Fields, {})  # for kernels that read no game's state


DEFAULT_IS_NARROW = np.dtype(int).itemsize < 8


def accepting_default_integers(
    kernel: Callable[..., Any], signature: tuple[Any, ...]
) -> Callable[..., Any]:
    """`kernel` itself, except where the default is narrow: there such arrays get widened."""
    if not DEFAULT_IS_NARROW:
        return kernel

    def call(*arguments: Any) -> Any:
        pairs: list[tuple[Any, Any, Any]] = []

        def widened(value: Any, kind: Any) -> Any:
            if isinstance(kind, types.BaseNamedTuple):
                return type(value)(*map(widened, value, kind))
            if getattr(kind, "dtype", None) != types.int64 or value.dtype != np.int32:
                return value
            pairs.append((value, value.astype(np.int64), value.copy()))
            return pairs[-1][1]

        result = kernel(*map(widened, arguments, signature))
        for given, wide, before in pairs:
            written = wide != before  # other threads may be writing the rest
            if written.any():
                given[written] = wide[written]
        return result

    return call
