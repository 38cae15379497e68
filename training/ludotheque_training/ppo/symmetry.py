"""Networks that play a turned or mirrored board in the turned or mirrored way.

Each symmetry permutes the inputs, the hidden units and the actions. Weights that those permutations
exchange start equal and get the same gradient, so they stay equal. What is learnt on one position
then holds for all its images, and the result is still a plain perceptron.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ludotheque.core.game import Symmetry

Permutations = NDArray[np.int64]  # one row for each symmetry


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
    """Tie the layers of `actor` and `critic` across `symmetries`, which must form a group."""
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
