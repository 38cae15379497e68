"""The layers that PPO's perceptrons add to torch's: sparse, rescaling, local and symmetric ones."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ludotheque.core.game import Symmetry
from ludotheque.jit.compiler import GAMELESS, ByteTable, Ints
from ludotheque.networks.base import InputRange
from ludotheque.networks.policy import look_around

Permutations = NDArray[np.int64]  # one row for each symmetry
Ranges = Sequence[Sequence[float]]  # the lowest value of each input, and then the highest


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


class SparseInput(NamedTuple):
    """A matrix of zeros and ones. Row `r` has its ones in `columns[starts[r] : starts[r + 1]]`.

    About nine entries in ten of a board are zero, and on a CPU, multiplying by those would be most
    of the work of training. So a first layer adds up a few rows of weights instead.
    """

    columns: Ints
    starts: Ints
    width: int

    @classmethod
    def of(cls, matrix: Tensor) -> Self:
        """The sparse form of an int8 `matrix`."""
        flags = matrix.contiguous().numpy()
        columns = np.empty(np.count_nonzero(flags) + 1, np.int64)
        starts = np.empty(len(flags) + 1, np.int64)
        GAMELESS[_list_by_row](flags, columns, starts)
        return cls(columns[:-1], starts, flags.shape[1])

    def transposed(self) -> "SparseInput":
        """The same matrix, with rows and columns exchanged."""
        rows, starts = np.empty_like(self.columns), np.zeros(self.width + 1, np.int64)
        GAMELESS[_list_by_column](self.columns, self.starts, rows, starts)
        return SparseInput(rows, starts, len(self.starts) - 1)

    def linear(self, layer: nn.Linear) -> Tensor:
        """The same as `layer(matrix)`, gradients included."""
        product: Tensor = _SparseProduct.apply(self, layer.weight)  # type: ignore[no-untyped-call]
        return product.add_(layer.bias)

    def times(self, matrix: Tensor) -> Tensor:
        """The product with a dense `matrix`, without gradients."""
        return nn.functional.embedding_bag(
            torch.from_numpy(self.columns),
            matrix.detach().contiguous(),
            torch.from_numpy(self.starts),
            mode="sum",
            include_last_offset=True,
        )


class _SparseProduct(torch.autograd.Function):
    """Torch's own gradient of `embedding_bag` is slower than the dense product's."""

    @staticmethod
    def forward(context: Any, inputs: SparseInput, weight: Tensor) -> Tensor:
        context.inputs = inputs
        return inputs.times(weight.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, context.inputs.transposed().times(gradients[0]).T


class Rescale(nn.Module):
    """It scales real-valued inputs as their `InputRange` says, and leaves zeros and ones alone."""

    ranges: Tensor | None

    def __init__(self, ranges: Ranges | None) -> None:
        super().__init__()
        self.register_buffer("ranges", None if ranges is None else torch.tensor(ranges))
        if known := self.input_range:
            self.register_buffer("offsets", torch.tensor(known.offsets))
            self.register_buffer("factors", torch.tensor(known.factors))

    @property
    def input_range(self) -> InputRange | None:
        """The range that it scales by, or None for zeros and ones."""
        return None if self.ranges is None else InputRange(*self.ranges.numpy(force=True))

    def forward(self, inputs: Tensor) -> Tensor:
        """The `inputs` as scaled floats."""
        if self.ranges is None:
            return inputs.float()
        return (inputs - self.get_buffer("offsets")) * self.get_buffer("factors")


class LocalScorer(nn.Module):
    """A perceptron that scores each legal action from the entries in that action's window.

    Its weights serve every action, so a pattern that it learns in one place holds in all the
    others. `ranges` are those of the observation's entries.
    """

    def __init__(
        self,
        windows: Sequence[Sequence[int]],
        widths: Sequence[int],
        activation: type[nn.Module],
        ranges: Ranges | None = None,
    ) -> None:
        super().__init__()
        self.windows = np.array(windows, np.int64)
        self.layers = nn.ModuleList(
            nn.Linear(*sizes) for sizes in pairwise([len(windows[0]), *widths, 1])
        )
        self.places = nn.Parameter(torch.zeros(len(windows), widths[0]))
        self.activation = activation()
        if ranges is not None:  # past its last entry, an observation reads a 0 and then a 1
            lows, highs = np.c_[ranges, [0, 0], [1, 1]][:, self.windows]
            ranges = [lows.min(axis=0).tolist(), highs.max(axis=0).tolist()]
        self.rescale = Rescale(ranges)

    def forward(self, observations: Tensor, rows: Ints, actions: Ints) -> Tensor:
        """A score for each row and action."""
        device = self.places.device
        seen = look_around(observations.numpy(force=True), self.windows, rows, actions)
        first, *later = self.layers
        values: Tensor = first(self.rescale(torch.as_tensor(seen, device=device)))
        values = values + self.places.index_select(0, torch.as_tensor(actions, device=device))
        for layer in later:
            values = layer(self.activation(values))
        return values[:, 0].float()


def _hidden_permutations(inputs: Permutations, width: int) -> Permutations:
    """Hidden units come in sets with one member for each symmetry, which composition permutes."""
    numbers = {tuple(permutation): number for number, permutation in enumerate(inputs)}
    products = np.array([[numbers[tuple(outer[inner])] for inner in inputs] for outer in inputs])
    sets, members = np.divmod(np.arange(width), len(inputs))
    permutations: Permutations = sets * len(inputs) + products[:, members]
    return permutations


def _tie(parameter: Tensor, images: Permutations) -> None:
    first = torch.as_tensor(images.min(axis=0).ravel())

    def shared(gradient: Tensor) -> Tensor:
        index = first.to(gradient.device)  # the network moves there after it is tied
        sums = torch.zeros_like(gradient.ravel()).index_add_(0, index, gradient.ravel())
        return sums[index].view_as(gradient) / len(images)

    with torch.no_grad():
        parameter.copy_(parameter.ravel()[first].view_as(parameter))
    parameter.register_hook(shared)  # type: ignore[no-untyped-call]


def tie_weights(
    actor: Sequence[nn.Linear], critic: Sequence[nn.Linear], symmetries: Sequence[Symmetry]
) -> None:
    """Tie the layers of `actor` and `critic` across `symmetries`, which must form a group.

    Each symmetry permutes the inputs, the hidden units and the actions. Weights that those
    permutations exchange start equal and get the same gradient, so they stay equal. What is learnt
    on one position then holds for all its images, and the result is still a plain perceptron.
    """
    observations = np.array([symmetry.observation for symmetry in symmetries])
    actions = np.array([symmetry.actions for symmetry in symmetries])
    for layers, outputs in ((actor, actions), (critic, np.zeros_like(actions[:, :1]))):
        before = observations
        for layer in layers:
            is_last = layer is layers[-1]
            after = outputs if is_last else _hidden_permutations(observations, layer.out_features)
            _tie(layer.weight, after[:, :, None] * layer.in_features + before[:, None, :])
            if not is_last:  # the last biases stay free, and break ties in symmetric positions
                _tie(layer.bias, after)
            before = after
