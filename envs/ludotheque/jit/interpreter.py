"""Kernels and rules run as plain Python, for a debugger, when NUMBA_DISABLE_JIT=1 is set."""

import ctypes
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, types
from numba.extending import intrinsic

from ludotheque.jit.fields import Fields, StateType, structure
from ludotheque.support.errors import InputError, users_line

Function = TypeVar("Function", bound=Callable[..., Any])

IS_INTERPRETED = bool(config.DISABLE_JIT)


def intrinsic_or(in_python: Function, typer: Callable[..., Any]) -> Function:
    """Numba's intrinsic of `typer`; for the interpreter, `in_python`, which does the same."""
    return in_python if IS_INTERPRETED else cast(Function, intrinsic(typer))


@cache
def _row_class(item: Any, length: int) -> Any:
    """A row whose slices are views, as in compiled code, and whose items are Python's numbers."""
    base = item * length

    def load(row: Any, index: Any) -> Any:
        if not isinstance(index, slice) or index.step is not None:
            return base.__getitem__(row, index)
        start, stop, _ = index.indices(length)
        part = _row_class(item, max(stop - start, 0))
        return part.from_buffer(row, start * ctypes.sizeof(item))

    def store(row: Any, index: Any, value: Any) -> None:
        places = range(length)[index] if isinstance(index, slice) else [index]
        values = list(value) if hasattr(value, "__len__") else [value] * len(places)
        for place, each in zip(places, values, strict=True):
            base.__setitem__(row, place, type(item().value)(each))

    return type("Row", (base,), {"__getitem__": load, "__setitem__": store})


def _record_class(fields: type[Fields], rules: Mapping[str, Callable[..., Any]]) -> Any:
    """A view of a state that knows its rules, and converts what it stores as Numba would."""
    members = [
        (name, _row_class(kind._type_, kind._length_) if hasattr(kind, "_length_") else kind)
        for name, kind in structure(fields)._fields_
    ]

    def store(record: Any, name: str, value: Any) -> None:
        ctypes.Structure.__setattr__(record, name, type(getattr(record, name))(value))

    parts = {"_fields_": members, "_rules": rules, "__setattr__": store, "__slots__": ()}
    return type(fields.__name__, (ctypes.Structure,), parts)


def interpreted(
    function: Callable[..., Any],
    signature: tuple[Any, ...],
    fields: type[Fields],
    rules: Mapping[str, Callable[..., Any]],
) -> Callable[..., Any]:
    """What stands for the kernel `function` of a game with these `fields` and `rules`."""
    record = _record_class(fields, rules)

    def converted(value: Any, kind: Any) -> Any:
        if isinstance(kind, types.BaseNamedTuple):
            return type(value)(*map(converted, value, kind))
        if isinstance(getattr(kind, "dtype", None), StateType):
            if value.dtype.names:  # records of a search, not states
                return value.view(np.recarray)
            return (record * len(value)).from_buffer(value.view(np.uint8).data)
        if isinstance(kind, types.Array):
            return value.view(str(kind.dtype))
        return value

    def call(*arguments: Any) -> Any:
        try:
            with np.errstate(over="ignore"):
                result = function(*map(converted, arguments, signature))
        except (NotImplementedError, TypeError, OverflowError) as error:
            # Ours may call an intrinsic with no Python form, or count on Numba's arithmetic.
            if users_line(error) and not isinstance(error, NotImplementedError):
                raise
            raise InputError(
                f"{function.__module__} only runs compiled; unset NUMBA_DISABLE_JIT to use it"
            ) from error
        return result.item() if isinstance(result, np.generic) else result

    return call
