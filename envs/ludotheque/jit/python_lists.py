"""Lets a kernel that holds the GIL append to a Python list, in a third of the time of `tolist`."""

from typing import Annotated, Any

from numba import types
from numba.extending import NativeValue, models, register_model, unbox

from ludotheque.jit.interpreter import intrinsic_or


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
