"""A state's record read as plain 64-bit words, for compiled code alone."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_WORD = ir.IntType(64)


def _word_count(typing_context: Any, state: Any) -> Any:
    return types.int64(state), lambda *_: _WORD(state.size // 8)


def _word_at(typing_context: Any, state: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.gep(builder.bitcast(args[0], _WORD.as_pointer()), [args[1]]))

    return types.int64(state, types.int64), emit


word_count = cast(Callable[[Any], int], intrinsic(_word_count))
word_at = cast(Callable[[Any, int], int], intrinsic(_word_at))
