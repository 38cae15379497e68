"""Our shortened passes over Numba's IR give what Python gives for the same function."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
import pytest
from numba import literal_unroll

from ludotheque.jit.compiler import GAMELESS, Floats, Ints, IntTable, large_rule
from ludotheque.jit.fields import array_type, new_records


class Arrays(NamedTuple):
    table: IntTable
    floats: Floats
    shift: int


@large_rule
def shifted(arrays, index):
    if index > 2:
        index -= 5
    return arrays.floats[index] * 2**arrays.shift


def mixed(arrays: Arrays, indices: Ints, total: float) -> float:
    for index in indices:
        arrays.table[index % 2, index] += index**2 // 3 - arrays.table[-1, np.uint64(1)]
        arrays.table[-1][0] ^= index << 2
        arrays.floats[-index] = arrays.table[np.int8(-2), index]
        total += shifted(arrays, index) / 4
    arrays.table[2] = 7
    return total


def test_indices_operators_and_reassigned_arguments_act_as_in_python():
    compiled, plain = (Arrays(np.arange(20).reshape(4, 5), np.arange(5.0), 3) for _ in range(2))
    indices = np.array([0, 4, -1, 3, -4, 2])
    assert GAMELESS[mixed](compiled, indices, 0.5) == mixed(plain, indices, 0.5)
    assert compiled.table.tolist() == plain.table.tolist()
    assert compiled.floats.tolist() == plain.floats.tolist()


def extremes(floats: Floats, small: Ints, out: Floats) -> None:
    narrow, wide = np.int8(small[0]), small[1]
    out[0], out[1] = min(narrow, wide, 7), max(narrow, wide)
    out[2], out[3] = max(floats[0], floats[1], floats[2]), min(floats[1], floats[0])
    out[4], out[5] = int(floats[2]), min(wide, floats[0])
    out[6], out[7] = int(narrow > 0), max(*(narrow, wide))


@pytest.mark.parametrize("floats", [[1.5, np.nan, 2.5], [-3.25, 0.0, -2.75]])
@pytest.mark.parametrize("small", [[-5, 300], [100, -(2**40)]])
def test_min_max_and_int_act_as_in_python(floats, small):
    compiled, plain = np.zeros(8), np.zeros(8)
    GAMELESS[extremes](np.array(floats), np.array(small), compiled)
    extremes(np.array(floats), np.array(small), plain)
    np.testing.assert_array_equal(compiled, plain)


class Pair:
    left: int
    right: int


Pairs = Annotated[Sequence[Pair], array_type(Pair)]


def by_closure_and_name(pairs: Pairs, step: int) -> int:
    def further(value):
        return value + step

    for name in literal_unroll(("left", "right")):
        pairs[0][name] = further(pairs[0][name])
    return further(pairs[0].left * pairs[0].right)


def test_the_passes_that_are_usually_skipped_run_where_they_are_needed():
    pairs = new_records(Pair, 1, np.zeros)
    pairs[0] = 1, 2
    assert GAMELESS[by_closure_and_name](pairs, 10) == 11 * 12 + 10
