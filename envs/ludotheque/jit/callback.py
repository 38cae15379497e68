"""Calls from compiled code back into Python, for games whose rules run there.

A call goes through Python's C interface, and not through ctypes, which would swallow an exception
or Ctrl-C. Here either one leaves the kernel at once, and reaches its caller with its traceback.
"""

import numbers
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ludotheque.jit.interpreter import intrinsic_or

# Cached machine code names the function by this symbol, since its address differs in each process.
_SYMBOL = "ludotheque_callback"
_WRITABLE = 0x200  # PyBUF_WRITE
_callbacks: list[Callable[..., int]] = []


def set_callback(function: Callable[..., int]) -> None:
    """Name the function that `call_python` calls, before any kernel that uses it is loaded."""
    _callbacks.append(function)
    llvm.add_symbol(_SYMBOL, id(function))


def _as_object(context: Any, builder: Any, python: Any, kind: Any, value: Any) -> Any:
    """An integer as an int, unsigned bytes as `bytes`, and other memory as a memoryview."""
    if isinstance(kind, types.Integer):
        return python.long_from_longlong(context.cast(builder, value, kind, types.int64))
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        first, size = array.data, builder.mul(array.nitems, array.itemsize)
        if kind.dtype == types.uint8:
            return python.bytes_from_string_and_size(first, size)
    else:
        first, size = value, cgutils.intp_t(kind.size)
    parameters = [cgutils.voidptr_t, cgutils.intp_t, cgutils.int32_t]
    view_of = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(python.pyobj, parameters), "PyMemoryView_FromMemory"
    )
    first = builder.bitcast(first, cgutils.voidptr_t)
    return builder.call(view_of, [first, size, cgutils.int32_t(_WRITABLE)])


def _typed_call(typing_context: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        pairs = zip(arguments, cgutils.unpack_tuple(builder, args[0]), strict=True)
        objects = [_as_object(context, builder, python, *pair) for pair in pairs]
        result = python.call_function_objargs(python.get_c_object(_SYMBOL), objects)
        for each in objects:
            python.decref(each)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            python.gil_release(gil)
            context.call_conv.return_exc(builder)
        number = python.long_as_longlong(result)
        python.decref(result)
        python.gil_release(gil)
        return number

    return types.int64(arguments), emit


def _as_object_in_python(value: Any) -> Any:
    if isinstance(value, numbers.Integral):
        return int(value)
    view = memoryview(value)
    return view.tobytes() if view.format.endswith("B") and view.ndim == 1 else view.cast("B")


def _call_in_python(arguments: tuple[Any, ...]) -> int:
    return _callbacks[-1](*map(_as_object_in_python, arguments))


call_python = intrinsic_or(_call_in_python, _typed_call)
