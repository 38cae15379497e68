"""Where a perceptron's layers lie in one flat array of weights, as `gradient` reads them."""

from dataclasses import dataclass

from torch import Tensor, nn

from ludotheque.jit.vectors import BLOCK
from ludotheque_training.alphazero.gradient import AT, BIASES_AT, SOURCE, WEIGHTS_AT, WIDTH


def padded(size: int) -> int:
    """`size`, rounded up to whole blocks."""
    return size + -size % BLOCK


@dataclass
class Layout:
    """Layers that follow from so many `inputs`. Their weights begin at `end`, which then moves on.

    A layer is known by its index, and the inputs have the index 0.
    """

    inputs: int
    end: int = 0

    def __post_init__(self) -> None:
        self.rows, self.widths = [[0, 0, self.inputs, 0, 0]], [self.inputs]
        self.outputs: list[int] = []

    @property
    def units(self) -> int:
        """The room that the inputs and all the layers' units take."""
        return self.rows[-1][AT] + padded(self.rows[-1][WIDTH])

    def _add(self, source: int, width: int, room: int) -> int:
        biases_at = self.end + self.rows[source][WIDTH] * room
        self.rows.append([source, self.units, room, self.end, biases_at])
        self.widths.append(width)
        self.end = biases_at + padded(room)
        return len(self.rows) - 1

    def add_hidden(self, source: int, widths: list[int]) -> list[int]:
        """Add hidden layers of these `widths`, one after the other, behind the layer `source`."""
        return [source := self._add(source, width, padded(width)) for width in widths]

    def add_output(self, source: int, width: int) -> int:
        """Add a layer of `width` outputs behind the layer `source`."""
        self.outputs.append(self._add(source, width, width))
        return self.outputs[-1]

    def views(self, weights: Tensor, index: int) -> tuple[Tensor, Tensor]:
        """Views of that layer's `weights`, as (outputs, inputs), and of its biases."""
        row, width = self.rows[index], self.widths[index]
        flat = weights[row[WEIGHTS_AT] : row[BIASES_AT]]
        weight = flat.view(row[WIDTH], -1) if index in self.outputs else flat.view(-1, row[WIDTH]).T
        return weight[:width, : self.widths[row[SOURCE]]], weights[row[BIASES_AT] :][:width]

    def forward(self, weights: Tensor, inputs: Tensor) -> list[Tensor]:
        """The `inputs`, and then the units of every layer."""
        units = [inputs]
        for index, row in enumerate(self.rows[1:], 1):
            weight, bias = self.views(weights, index)
            # On mps, torch 2.8 misreads weights that are strided.
            sums = nn.functional.linear(units[row[SOURCE]], weight.contiguous(), bias)
            units.append(sums if index in self.outputs else sums.relu())
        return units
