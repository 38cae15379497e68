"""Raw access to memory from compiled code: words, addresses and Python lists."""

import ctypes
from collections.abc import Callable
from typing import Annotated, Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from ludotheque.jit.compiler import Ints
from ludotheque.jit.interpreter import intrinsic_or

_WORD = ir.IntType(64)


def _word_count(typing_context: Any, state: Any) -> Any:
    return types.int64(state), lambda *_: _WORD(state.size // 8)


def _word_at(typing_context: Any, state: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.gep(builder.bitcast(args[0], _WORD.as_pointer()), [args[1]]))

    return types.int64(state, types.int64), emit


def _word_count_in_python(state: Any) -> int:
    return ctypes.sizeof(state) // 8


def _word_at_in_python(state: Any, index: int) -> int:
    return ctypes.c_int64.from_buffer(state, 8 * index).value


word_count = intrinsic_or(_word_count_in_python, _word_count)
word_at = intrinsic_or(_word_at_in_python, _word_at)


def _copy_record(typing_context: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        size = context.get_constant(types.intp, target.size)
        cgutils.raw_memmove(builder, args[0], args[1], size, 1)

    return types.void(target, source), emit


def _copy_record_in_python(target: Any, source: Any) -> None:
    ctypes.memmove(ctypes.addressof(target), ctypes.addressof(source), ctypes.sizeof(target))


copy_state = intrinsic_or(_copy_record_in_python, _copy_record)


def _as_int16s(typing_context: Any, data: Any) -> Any:
    """Numba's own `view` takes a fifth of a second to compile."""
    kind = data.copy(dtype=types.int16)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = context.make_array(data)(context, builder, args[0])
        view = context.make_array(kind)(context, builder)
        first = builder.bitcast(given.data, view.data.type)
        shape = [builder.lshr(given.nitems, _WORD(1))]
        context.populate_array(
            view, data=first, shape=shape, strides=[_WORD(2)], itemsize=2, meminfo=None
        )
        return view._getvalue()

    return kind(data), emit


def _as_int16s_in_python(data: Any) -> Any:
    return data.view(np.int16)


as_int16s = intrinsic_or(_as_int16s_in_python, _as_int16s)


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


class _ListType(types.Type):  # type: ignore[misc]
    pass


_LIST = _ListType("PythonList")
register_model(_ListType)(models.OpaqueModel)
unbox(_ListType)(lambda kind, borrowed, context: NativeValue(borrowed))

PythonList = Annotated[list[int], _LIST]


def _append(typing_context: Any, items: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        python = context.get_python_api(builder)
        item = python.long_from_longlong(args[1])
        python.list_append(args[0], item)
        python.decref(item)

    return types.void(_LIST, types.int64), emit


def _append_in_python(items: PythonList, number: int) -> None:
    items.append(int(number))


append = intrinsic_or(_append_in_python, _append)
