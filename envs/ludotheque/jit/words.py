"""Memory read in other units: a state's record as 64-bit words, and bytes as 16-bit integers."""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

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
        populate_array(view, first, [builder.lshr(given.nitems, _WORD(1))], [_WORD(2)], 2, None)
        return view._getvalue()

    return kind(data), emit


def _as_int16s_in_python(data: Any) -> Any:
    return data.view(np.int16)


as_int16s = intrinsic_or(_as_int16s_in_python, _as_int16s)
