"""Kernels and rules run as plain Python, for a debugger, when NUMBA_DISABLE_JIT=1 is set."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, types
from numba.extending import intrinsic

from ludotheque.jit.fields import Fields, StateType, structure
from ludotheque.support.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

IS_INTERPRETED = bool(config.DISABLE_JIT)


def intrinsic_or(in_python: Function, typer: Callable[..., Any]) -> Function:
    """Numba's intrinsic of `typer`; for the interpreter, `in_python`, which does the same."""
    return in_python if IS_INTERPRETED else cast(Function, intrinsic(typer))


def _record_class(fields: type[Fields], rules: Mapping[str, Callable[..., Any]]) -> Any:
    """A view of a state that knows its rules, and converts what it stores as Numba would."""
    base = structure(fields)

    def store(record: Any, name: str, value: Any) -> None:
        base.__setattr__(record, name, type(getattr(record, name))(value))

    return type(base.__name__, (base,), {"_rules": rules, "__setattr__": store, "__slots__": ()})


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
            return (record * len(value)).from_buffer(value.view(np.uint8).data)
        if isinstance(kind, types.Array):
            return value.view(str(kind.dtype))
        return value

    def call(*arguments: Any) -> Any:
        try:
            with np.errstate(over="ignore"):
                result = function(*map(converted, arguments, signature))
        except NotImplementedError as error:  # from an intrinsic with no Python form
            raise InputError(
                f"{function.__module__} only runs compiled; unset NUMBA_DISABLE_JIT to use it"
            ) from error
        return result.item() if isinstance(result, np.generic) else result

    return call
