"""Four sets of 32 bits in one vector register.

An operator acts on all four lanes in one instruction. An integer on its right stands for the same
set in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from ludotheque.jit.bits import reverse_bits, wrapped
from ludotheque.jit.compiler import RULE_FLAGS
from ludotheque.jit.interpreter import intrinsic_or

_COUNT = 4
_LANE, _WORD = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_LANE, _COUNT)


class Lanes:
    """What the register does, as the interpreter runs it."""

    def __init__(self, *sets: int) -> None:
        self.sets = [int(each) & 0xFFFFFFFF for each in sets]

    def combined(self, other: "Lanes | int", operation: Callable[[int, int], int]) -> "Lanes":
        """`operation` on each lane of this and of `other`."""
        others = other.sets if isinstance(other, Lanes) else [int(other)] * _COUNT
        return Lanes(*map(operation, self.sets, others))

    def __and__(self, other: "Lanes | int") -> "Lanes":
        return self.combined(other, operator.and_)

    def __or__(self, other: "Lanes | int") -> "Lanes":
        return self.combined(other, operator.or_)

    def __add__(self, other: "Lanes | int") -> "Lanes":
        return self.combined(other, operator.add)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _gathered(builder: Any, words: Any) -> Any:
    vector = _VECTOR(None)
    for index, word in enumerate(words):
        vector = builder.insert_element(vector, builder.trunc(word, _LANE), _LANE(index))
    return vector


def _call(builder: Any, name: str, vectors: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v4i32")
    return builder.call(function, vectors)


def _lanes(typing_context: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    return _LANES(*[types.int64] * _COUNT), lambda _, builder, __, args: _gathered(builder, args)


def _rotated(typing_context: Any, sets: Any, places: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "fshl", [args[0], args[0], args[1]])

    return _LANES(_LANES, _LANES), emit


def _mirrored(typing_context: Any, sets: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "bitreverse", args)

    return _LANES(_LANES), emit


def _as_words(typing_context: Any, sets: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = builder.bitcast(args[0], ir.VectorType(_WORD, 2))
        halves = [builder.extract_element(words, _LANE(index)) for index in range(2)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.int64, 2)(_LANES), emit


def _lanes_in_python(first: int, second: int, third: int, fourth: int) -> Lanes:
    return Lanes(first, second, third, fourth)


def _rotated_in_python(sets: Lanes, places: Lanes) -> Lanes:
    """Each lane of `sets` turned towards its high bits, by that lane of `places`, modulo 32."""
    return sets.combined(places, lambda bits, by: (bits | bits << 32) >> (32 - by % 32))


def _mirrored_in_python(sets: Lanes) -> Lanes:
    """Each lane's bits in reverse."""
    return Lanes(*(reverse_bits(bits) >> 32 for bits in sets.sets))


def _as_words_in_python(sets: Lanes) -> tuple[int, int]:
    """The first two lanes side by side in one integer, and the last two in another."""
    first, second, third, fourth = sets.sets
    return wrapped(first | second << 32), wrapped(third | fourth << 32)


lanes = intrinsic_or(_lanes_in_python, _lanes)
rotated = intrinsic_or(_rotated_in_python, _rotated)
mirrored = intrinsic_or(_mirrored_in_python, _mirrored)
as_words = intrinsic_or(_as_words_in_python, _as_words)


def _define(function: Callable[[Any, Any], Any], instruction: str) -> None:
    def typer(typing_context: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            other = args[1] if right == _LANES else _gathered(builder, [args[1]] * _COUNT)
            return getattr(builder, instruction)(args[0], other)

        return _LANES(_LANES, right if right == _LANES else types.int64), emit

    compiled = intrinsic(typer)

    def pick(left: Any, right: Any) -> Any:
        return (lambda left, right: compiled(left, right)) if left == _LANES else None

    overload(function, jit_options=RULE_FLAGS, strict=False)(pick)


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.add, "add")
