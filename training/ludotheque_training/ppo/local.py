"""A small network that scores each legal action from the board around it.

Its weights serve every action, so a pattern that it learns in one place holds in all the others.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ludotheque.jit.compiler import Ints
from ludotheque.networks.policy import look_around


class LocalScorer(nn.Module):
    """A perceptron of these `widths` and this `activation`, over each action's `windows`."""

    def __init__(
        self, windows: Sequence[Sequence[int]], widths: Sequence[int], activation: type[nn.Module]
    ) -> None:
        super().__init__()
        self.windows = np.array(windows, np.int64)
        self.layers = nn.ModuleList(
            nn.Linear(*sizes) for sizes in pairwise([len(windows[0]), *widths, 1])
        )
        self.places = nn.Parameter(torch.zeros(len(windows), widths[0]))
        self.activation = activation()

    def forward(self, observations: Tensor, rows: Ints, actions: Ints) -> Tensor:
        """A score for each row and action."""
        device = self.places.device
        seen = look_around(observations.numpy(force=True), self.windows, rows, actions)
        first, *later = self.layers
        values: Tensor = first(torch.as_tensor(seen, device=device))
        values = values + self.places.index_select(0, torch.as_tensor(actions, device=device))
        for layer in later:
            values = layer(self.activation(values))
        return values[:, 0].float()
