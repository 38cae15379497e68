"""Lets a kernel that holds the GIL append to a Python list, in a third of the time of `tolist`."""

from collections.abc import Callable
from typing import Annotated, Any, cast

from numba import types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox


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


append = cast(Callable[[PythonList, int], None], intrinsic(_append))
