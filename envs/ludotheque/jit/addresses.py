"""An array of integers reached through its address, which then fits in one field of a state."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ludotheque.jit.compiler import Ints

_WORD = ir.IntType(64)


def _place(builder: Any, address: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(address, _WORD.as_pointer()), [index])


def _address_of(typing_context: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, _WORD)

    return types.int64(array), emit


def _load(typing_context: Any, address: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_place(builder, *args))

    return types.int64(types.int64, types.int64), emit


def _store(typing_context: Any, address: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _place(builder, *args[:2]))

    return types.void(types.int64, types.int64, types.int64), emit


address_of = cast(Callable[[Ints], int], intrinsic(_address_of))
load = cast(Callable[[int, int], int], intrinsic(_load))
store = cast(Callable[[int, int, int], None], intrinsic(_store))
