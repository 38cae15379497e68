"""Our shorter lowering of Numba's IR gives what Python gives for the same function."""

from typing import NamedTuple

import numpy as np

from ludotheque.jit.compiler import GAMELESS, Floats, Ints, IntTable, large_rule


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
