"""First layers that add up a few rows of weights, in place of a matrix product.

Observations are zeros and ones, and about nine entries in ten are zero. On a CPU, multiplying by
those would be most of the work of training.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ludotheque.jit.compiler import GAMELESS, ByteTable, Ints


def _list_by_row(flags: ByteTable, columns: Ints, starts: Ints) -> None:
    count = 0
    for row in range(len(flags)):
        starts[row] = count
        for column in range(flags.shape[1]):
            columns[np.uint64(count)] = column
            count += flags[row, column] != 0
    starts[len(flags)] = count


def _list_by_column(columns: Ints, row_starts: Ints, rows: Ints, starts: Ints) -> None:
    """A counting sort. `starts` comes zeroed, and runs from each column's end back to its start."""
    for column in columns:
        starts[column] += 1
    for column in range(1, len(starts)):
        starts[column] += starts[column - 1]
    for row in range(len(row_starts) - 1):
        for column in columns[row_starts[row] : row_starts[row + 1]]:
            starts[column] -= 1
            rows[starts[column]] = row


class Ones(NamedTuple):
    """A matrix of zeros and ones. Row `r` has its ones in `columns[starts[r] : starts[r + 1]]`."""

    columns: Ints
    starts: Ints
    width: int

    @classmethod
    def of(cls, matrix: Tensor) -> Self:
        flags = matrix.to(torch.int8).contiguous().numpy()
        columns = np.empty(np.count_nonzero(flags) + 1, np.int64)
        starts = np.empty(len(flags) + 1, np.int64)
        GAMELESS[_list_by_row](flags, columns, starts)
        return cls(columns[:-1], starts, flags.shape[1])

    def transposed(self) -> "Ones":
        rows, starts = np.empty_like(self.columns), np.zeros(self.width + 1, np.int64)
        GAMELESS[_list_by_column](self.columns, self.starts, rows, starts)
        return Ones(rows, starts, len(self.starts) - 1)

    def through(self, layer: nn.Linear) -> Tensor:
        """The same as `layer(matrix)`, gradients included."""
        product: Tensor = _Product.apply(self, layer.weight)  # type: ignore[no-untyped-call]
        return product.add_(layer.bias)

    def times(self, matrix: Tensor) -> Tensor:
        return nn.functional.embedding_bag(
            torch.from_numpy(self.columns),
            matrix.detach().contiguous(),
            torch.from_numpy(self.starts),
            mode="sum",
            include_last_offset=True,
        )


class _Product(torch.autograd.Function):
    """Torch's own gradient of `embedding_bag` is slower than the dense product's."""

    @staticmethod
    def forward(context: Any, ones: Ones, weight: Tensor) -> Tensor:
        context.ones = ones
        return ones.times(weight.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, context.ones.transposed().times(gradients[0]).T
