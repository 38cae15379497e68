"""Rows rearranged by a fixed table, about as fast as they could be copied.

The table is built into the machine code, as vector loads and shuffles.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ludotheque.jit.compiler import GAMELESS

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
