"""How rules and kernels become machine code.

A *rule* is a small function that compiled code calls. A *kernel* is a function that Python calls;
it is compiled once for each game, with the types that its annotations give. Neither may allocate:
without Numba's reference counting, a view of an array costs nothing.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable
from numpy.typing import NDArray

from ludotheque.core.cache import KernelCache
from ludotheque.core.fields import Fields, state_type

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
SingleTable = Annotated[NDArray[np.float32], types.float32[:, ::1]]

_SCALARS = {int: types.int64, bool: types.boolean, float: types.float64}
_FLAGS = {"_nrt": False, "error_model": "numpy"}
RULE_FLAGS = {**_FLAGS, "forceinline": True}
_PACKAGE = Path(__file__).parent.parent


def rule(function: Function) -> Function:
    """Let compiled code call this function, inlined."""
    return cast(Function, register_jitable(**RULE_FLAGS)(function))


def large_rule(function: Function) -> Function:
    """A rule that is long, rare or called from many places, so that inlining it is a waste."""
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


def _argument_type(hint: Any, fields: type[Fields]) -> Any:
    if hint is States:
        return types.Array(state_type(fields), 1, "C")
    return _SCALARS[hint] if hint in _SCALARS else hint.__metadata__[0]


class Kernels(dict[Callable[..., Any], Callable[..., Any]]):
    """One game's kernels: `kernels[function]` compiles, or loads, on first use."""

    def __init__(self, fields: type[Fields]) -> None:
        super().__init__()
        self._fields = fields
        self._dispatchers: list[Any] = []  # they own the machine code

    def __missing__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        signature = tuple(_argument_type(hints[name], self._fields) for name in parameters)
        dispatcher = numba.njit(
            nogil=not hasattr(function, "holds_gil"), no_cfunc_wrapper=True, **_FLAGS
        )(function)
        folders = [Path(inspect.getfile(source)).parent for source in (function, self._fields)]
        dispatcher._cache = KernelCache(
            f"{state_type(self._fields).owner}-{function.__module__}.{function.__name__}",
            [_PACKAGE / "core", _PACKAGE / "games", *folders],
        )
        self._dispatchers.append(dispatcher)
        self[function] = dispatcher.compile(signature)
        return self[function]


GAMELESS = Kernels(Fields)  # for kernels that read no game's state
