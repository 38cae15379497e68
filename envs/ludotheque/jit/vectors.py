"""Vector operations for compiled code: a network's layers, and rearranging rows.

They are LLVM's own vector types, wider than any register, so that sums stay in registers. LLVM cuts
them to fit the processor, whichever it is. An operand in memory is a flat array and an offset.

The table is built into the machine code, as vector loads and shuffles.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, NewType

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import DTypeLike, NDArray

from ludotheque.jit.compiler import GAMELESS, rule

Int16s = Annotated[NDArray[np.int16], types.int16[::1]]
Sums = NewType("Sums", object)  # BLOCK integers of 32 bits
Block = NewType("Block", object)  # BLOCK floats of 32 bits

BLOCK = 32
INT16_BLOCK = 128
_CACHE_LINE = 64
_INT16, _INT, _WORD, _FLOAT32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_ANY_ORDER = ("reassoc", "contract", "nsz")


class _VectorType(types.Type):  # type: ignore[misc]
    """Its name is a key of `_VECTORS`."""


_VECTORS = {
    "Sums": ir.VectorType(_INT, BLOCK),
    "Block": ir.VectorType(_FLOAT32, BLOCK),
    "Int16Block": ir.VectorType(_INT16, INT16_BLOCK),
}
_SUMS, _BLOCK, _INT16_BLOCK = map(_VectorType, _VECTORS)
register_model(_VectorType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTORS[kind.name])
)


def aligned(values: Any, dtype: DTypeLike) -> NDArray[Any]:
    """A flat copy of `values` as `dtype`, which begins on a cache line."""
    flat = np.asarray(values, dtype).ravel()
    room = np.empty(flat.nbytes + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    copy = room[start : start + flat.nbytes].view(dtype)
    copy[:] = flat
    return copy


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(builder, *operands)` into a compiled function. An array becomes its address."""

    def define(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, args, strict=True)
            ]
            return emit(builder, *operands)

        def typer(typing_context: Any, *kinds: Any) -> Any:
            widened = (types.int64 if isinstance(each, types.Integer) else each for each in kinds)
            return result(*widened), lower

        typer.__name__ = emit.__name__
        typer.__dict__["__signature__"] = inspect.signature(emit)
        return intrinsic(typer)

    return define


def _address(builder: Any, array: Any, at: Any, lane: Any, count: int) -> Any:
    return builder.bitcast(builder.gep(array, [at]), ir.VectorType(lane, count).as_pointer())


def _load(builder: Any, array: Any, at: Any, lane: Any, count: int) -> Any:
    return builder.load(_address(builder, array, at, lane, count), align=1)


def _store(builder: Any, vector: Any, array: Any, at: Any) -> None:
    builder.store(vector, _address(builder, array, at, vector.type.element, vector.type.count), 1)


def _picked(builder: Any, vector: Any, lanes: range | list[int]) -> Any:
    order = ir.VectorType(_INT, len(lanes))([_INT(lane) for lane in lanes])
    return builder.shuffle_vector(vector, vector, order)


def _spread(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INT(0))
    return _picked(builder, one, [0] * count)


def _nonzero_lanes(builder: Any, vector: Any) -> Any:
    return builder.bitcast(builder.icmp_signed("!=", vector, vector.type(None)), _WORD)


@_instruction(types.int64)
def flags_at(builder: Any, flags: Any, at: Any) -> Any:
    """64 bytes of zeros and ones, as the bits of a word."""
    return _nonzero_lanes(builder, _load(builder, flags, at, ir.IntType(8), 64))


@_instruction(_INT16_BLOCK)
def load_int16s(builder: Any, int16s: Any, at: Any) -> Any:
    """INT16_BLOCK integers from memory."""
    return _load(builder, int16s, at, _INT16, INT16_BLOCK)


@_instruction(_INT16_BLOCK)
def add_int16s(builder: Any, block: Any, rows: Any, at: Any, sign: Any) -> Any:
    """The `block` plus `sign` times as many entries of `rows`, modulo 2**16."""
    signs = _spread(builder, builder.trunc(sign, _INT16), INT16_BLOCK)
    return builder.add(block, builder.mul(_load(builder, rows, at, _INT16, INT16_BLOCK), signs))


@_instruction(types.int64)
def rectify_int16s(builder: Any, block: Any, int16s: Any, at: Any) -> Any:
    """Write a block through a ReLU. Give a bit for each pair of entries that is not zero."""
    zero = block.type(None)
    rectified = builder.select(builder.icmp_signed(">", block, zero), block, zero)
    _store(builder, rectified, int16s, at)
    return _nonzero_lanes(builder, builder.bitcast(rectified, ir.VectorType(_INT, 64)))


@_instruction(_SUMS)
def no_sums(builder: Any) -> Any:
    """BLOCK zeros."""
    return ir.VectorType(_INT, BLOCK)(None)


@_instruction(_SUMS)
def add_pair(builder: Any, sums: Any, units: Any, at: Any, weights: Any, weights_at: Any) -> Any:
    """Add two neighbouring units, each times its own of BLOCK interleaved pairs of weights."""
    pair = builder.load(builder.bitcast(builder.gep(units, [at]), _INT.as_pointer()), align=1)
    wide = ir.VectorType(_INT, 2 * BLOCK)
    inputs = builder.bitcast(_spread(builder, pair, BLOCK), ir.VectorType(_INT16, 2 * BLOCK))
    row = _load(builder, weights, weights_at, _INT16, 2 * BLOCK)
    products = builder.mul(builder.sext(inputs, wide), builder.sext(row, wide))
    even, odd = (_picked(builder, products, range(first, 2 * BLOCK, 2)) for first in (0, 1))
    return builder.add(sums, builder.add(even, odd))


@_instruction(_BLOCK)
def as_block(builder: Any, sums: Any) -> Any:
    """The same sums as floats."""
    return builder.sitofp(sums, ir.VectorType(_FLOAT32, BLOCK))


@_instruction(_BLOCK)
def load_block(builder: Any, float32s: Any, at: Any) -> Any:
    """BLOCK floats from memory."""
    return _load(builder, float32s, at, _FLOAT32, BLOCK)


@_instruction(_BLOCK)
def filled_block(builder: Any, float32s: Any, at: Any) -> Any:
    """One float from memory, in every lane."""
    return _spread(builder, builder.load(builder.gep(float32s, [at])), BLOCK)


@_instruction(_BLOCK)
def multiply_add(builder: Any, first: Any, second: Any, addend: Any) -> Any:
    """`first * second + addend`, lane by lane."""
    return builder.fadd(builder.fmul(first, second, flags=_ANY_ORDER), addend, flags=_ANY_ORDER)


@_instruction(types.void)
def store_block(builder: Any, block: Any, array: Any, at: Any) -> None:
    """Write a block of floats or of integers as it is."""
    _store(builder, block, array, at)


@_instruction(types.void)
def store_rectified(builder: Any, block: Any, float32s: Any, at: Any) -> None:
    """Write a block through a ReLU."""
    zero = block.type(None)
    is_positive = builder.fcmp_ordered(">", block, zero)
    _store(builder, builder.select(is_positive, block, zero), float32s, at)


@_instruction(types.float32)
def dot(builder: Any, first: Any, second: Any) -> Any:
    """The sum of the products of two blocks."""
    kind = ir.FunctionType(_FLOAT32, [_FLOAT32, first.type])
    name = f"llvm.vector.reduce.fadd.v{BLOCK}f32"
    total = cgutils.get_or_insert_function(builder.module, kind, name)
    products = builder.fmul(first, second, flags=_ANY_ORDER)
    return builder.call(total, [_FLOAT32(0), products], fastmath=_ANY_ORDER)


_STEPS = 32  # entries of the table for each unit
_TABLE = np.exp(np.arange(40 * _STEPS) / -_STEPS)


@rule
def quick_exp(x: float) -> float:
    """exp(x) for `x` of at most 0, to a relative 1e-5 down to -40. It is never 0."""
    steps = min(-x * _STEPS, len(_TABLE) - 1.0) if x < 0 else 0.0
    whole = int(steps)
    rest = (steps - whole) * (1 / _STEPS)
    return float(_TABLE[np.uint64(whole)]) * (1.0 - rest * (1.0 - 0.5 * rest))


_STORE_BYTES = 64
_LOAD_BYTES = 16  # what one shuffle can reach on any processor
_INDEX = ir.IntType(32)
_ITEMS = {"int8": (ir.IntType(8), 1), "float32": (ir.FloatType(), 4)}
KINDS = (("int8", "int8"), ("int8", "float32"), ("float32", "float32"))


def _vector_at(builder: Any, row: Any, offset: int, item: Any, lanes: int) -> Any:
    first = builder.gep(row, [_INDEX(offset)])
    return builder.bitcast(first, ir.VectorType(item, lanes).as_pointer())


def _shuffled(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(picks))(list(picks)))


def _gathered(builder: Any, row: Any, width: int, kind: str, wanted: Sequence[int]) -> Any:
    """A vector of these entries of a row. Entry `width` is 0, and the next is 1."""
    (item, size), lanes = _ITEMS[kind], len(wanted)
    vector = ir.VectorType(item, lanes)([item(int(entry > width)) for entry in wanted])
    left = sorted({entry for entry in wanted if entry < width})
    while left:
        near = [entry for entry in left if entry < left[0] + _LOAD_BYTES // size]
        count = 1 if len(near) == 1 else min(_LOAD_BYTES // size, width)
        start, left = min(near[0], width - count), left[len(near) :]
        window = builder.load(_vector_at(builder, row, start, item, count), align=1)
        picks = [entry - start if entry in near else 0 for entry in wanted]
        merged = [lane + lanes * (entry in near) for lane, entry in enumerate(wanted)]
        vector = _shuffled(builder, vector, _shuffled(builder, window, window, picks), merged)
    return vector


@cache
def gather_kernel(
    table: tuple[int, ...], width: int, kind: str, out_kind: str
) -> Callable[[Any, Any], None]:
    """`kernel(rows, out)` sets `out[n].flat[i] = rows[n, table[i]]`. `out` has four dimensions.

    Rows have `width` entries, beyond which `table` finds a 0 and a 1. `kind` and `out_kind` are a
    pair of KINDS.
    """

    def typer(typing_context: Any, row: Any, out: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            source = context.make_array(row)(context, builder, args[0]).data
            target = context.make_array(out)(context, builder, args[1]).data
            item, size = _ITEMS[out_kind]
            lanes = min(_STORE_BYTES // size, 1 << (len(table).bit_length() - 1))
            last = len(table) - lanes
            for offset in (*range(0, last, lanes), last):
                vector = _gathered(builder, source, width, kind, table[offset : offset + lanes])
                if kind != out_kind:
                    vector = builder.sitofp(vector, ir.VectorType(item, lanes))
                builder.store(vector, _vector_at(builder, target, offset, item, lanes), align=1)

        return types.void(row, out), emit

    gather_row = intrinsic(typer)

    def gather(rows: Any, out: Any) -> None:
        for row in range(len(rows)):
            gather_row(rows[row], out[row])

    gather.__name__ = f"gather_{width}_{kind}_{len(table)}_{out_kind}"
    gather.__annotations__ = {
        "rows": Annotated[Any, types.Array(getattr(types, kind), 2, "C")],
        "out": Annotated[Any, types.Array(getattr(types, out_kind), 4, "C")],
    }
    return GAMELESS[gather]
