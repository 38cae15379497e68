"""The default network: one trunk, and a head each for the value and the policy."""

from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ludotheque.core.game import Game
from ludotheque.jit.compiler import Float32Table
from ludotheque.jit.vectors import BLOCK, aligned
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.policy import Policy
from ludotheque.networks.values import ValueMeaning
from ludotheque.search.base import value_columns
from ludotheque.support.errors import InputError
from ludotheque_training.alphazero.gradient import (
    AT,
    BIASES_AT,
    POLICY_LAYER,
    SOURCE,
    VALUE_LAYER,
    WEIGHTS_AT,
    WIDTH,
    Workspace,
)  # fmt: skip
from ludotheque_training.run.alphazero_settings import AlphaZero


def _padded(size: int) -> int:
    return size + -size % BLOCK


class Perceptron(nn.Module):
    """A network for `game`, with the widths of `settings`, whose values have this `meaning`.

    At first its policy is uniform and its values are 0. All its weights are one flat parameter,
    padded with zeros as `gradient` needs them.
    """

    def __init__(self, game: Game[Any], settings: AlphaZero, meaning: ValueMeaning) -> None:
        super().__init__()
        self._game, self._meaning = game, meaning
        is_opposite = game.players == 2 and game.type.is_zero_sum
        has_one = is_opposite or (meaning.is_one_sided and not game.solo)
        self.value_count = 1 if has_one else value_columns(game)
        # Wins and losses are learnt through a tanh. Payoffs may have no bounds, so they are not.
        self.is_squashed = not game.type.has_payoffs
        self._lowest_value = -1.0 if game.solo else game.type.min_return
        self._rows, self._widths, self._size = (
            [[0, 0, game.observation_size, 0, 0]],
            [game.observation_size],
            0,
        )
        trunk = self._chain(0, settings.trunk)
        critic, actor = (
            self._chain(trunk[-1], each) for each in (settings.value_head, settings.policy_head)
        )
        for layers, outputs in ((critic, self.value_count), (actor, game.num_actions)):
            layers.append(self._add((trunk + layers)[-1], outputs, outputs))
        self._parts = trunk, actor, critic
        self.weights = nn.Parameter(torch.zeros(self._size))
        with torch.no_grad():
            for index in range(1, len(self._rows) + VALUE_LAYER):
                weight, _ = self._layer(index)
                bound = weight.shape[1] ** -0.5
                weight.uniform_(-bound, bound)

    def _add(self, source: int, width: int, room: int) -> int:
        at, weights_at = self._rows[-1][AT] + _padded(self._rows[-1][WIDTH]), self._size
        biases_at = weights_at + self._rows[source][WIDTH] * room
        self._rows.append([source, at, room, weights_at, biases_at])
        self._widths.append(width)
        self._size = biases_at + _padded(room)
        return len(self._rows) - 1

    def _chain(self, source: int, widths: list[int]) -> list[int]:
        return [source := self._add(source, width, _padded(width)) for width in widths]

    def _layer(self, index: int) -> tuple[Tensor, Tensor]:
        """Views of its weights, as (outputs, inputs), and of its biases."""
        row, width = self._rows[index], self._widths[index]
        flat = self.weights[row[WEIGHTS_AT] : row[BIASES_AT]]
        is_output = index >= len(self._rows) + VALUE_LAYER
        weight = flat.view(row[WIDTH], -1) if is_output else flat.view(-1, row[WIDTH]).T
        return weight[:width, : self._widths[row[SOURCE]]], self.weights[row[BIASES_AT] :][:width]

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the unscaled values and the first layer's units, for `observations`."""
        units = [observations]
        for index, row in enumerate(self._rows[1:], 1):
            weight, bias = self._layer(index)
            # On mps, torch 2.8 misreads weights that are strided.
            sums = nn.functional.linear(units[row[SOURCE]], weight.contiguous(), bias)
            units.append(sums if index >= len(self._rows) + VALUE_LAYER else sums.relu())
        return units[POLICY_LAYER], units[VALUE_LAYER], units[1]

    def as_targets(self, values: Float32Table) -> Float32Table:
        """These `values` on the scale of its head, where a loss is -1 however many play."""
        if not self.is_squashed:
            return values / self._game.type.return_scale
        lowest = self._lowest_value
        return ((2 * values - (1 + lowest)) / (1 - lowest)).clip(-1, 1)

    def workspace(self) -> Workspace:
        """Memory for one thread to compute gradients in. It shares that of the weights."""
        units = self._rows[-1][AT] + self._game.num_actions + 1
        return Workspace(
            self.weights.detach().numpy(),
            aligned(np.zeros(self._size), np.float32),
            np.array(self._rows, np.int64),
            aligned(np.ones(units), np.float32),
            aligned(np.zeros(units), np.float32),
            np.zeros(units, np.int64),
            np.zeros(len(self._rows), np.int64),
            np.zeros(2 * self._game.num_actions),
            np.array([1, 0, 0], np.float32),
            np.zeros(2),
            self.is_squashed,
        )

    def export(self) -> Policy:
        """A copy that plays without torch."""
        game = self._game
        trunk, actor, critic = (
            [
                (weight.numpy(force=True).copy(), bias.numpy(force=True).copy())
                for weight, bias in map(self._layer, part)
            ]
            for part in self._parts
        )
        trained_on = game.name, game.changed_options(), game.version
        for array in critic[-1]:
            array *= game.type.return_scale
        lowest = self._lowest_value if self.is_squashed else None
        return Policy(
            *trained_on, "relu", actor, critic, None, trunk, lowest, declared_values=self._meaning
        )

    def upgraded(self, flat: Tensor) -> Tensor:
        """A checkpoint's weights or moments, with the second value that puzzles once lacked."""
        head = self._rows[VALUE_LAYER]
        first, inputs = head[WEIGHTS_AT], self._rows[head[SOURCE]][WIDTH]
        if not (self._game.solo and flat.shape == (self._size - inputs,)):
            return flat
        flat = torch.cat([flat[: first + inputs], flat[first:]])
        flat[head[BIASES_AT] + 1] = flat[head[BIASES_AT]]
        return flat

    def take_weights(self, policy: TrainedPolicy) -> None:
        """Become `policy`, which must have the same widths."""
        if not isinstance(policy, Policy) or not policy.trunk:
            raise InputError(
                "init: alphazero's own network can start only from another of its kind"
            )
        *hidden, (weight, bias) = policy.critic
        if self._game.solo and len(bias) == 1:  # it then starts as both of a puzzle's values
            weight, bias = weight.repeat(self.value_count, axis=0), bias.repeat(self.value_count)
        given = policy.trunk, policy.actor, [*hidden, (weight, bias)]
        trunk, actor, critic = widths = [[len(bias) for _, bias in part] for part in given]
        if widths != [[self._widths[index] for index in part] for part in self._parts]:
            raise InputError(
                f"init: its network has alphazero.trunk: {trunk}, value_head: {critic[:-1]} and "
                f"policy_head: {actor[:-1]}; set the same"
            )
        with torch.no_grad():
            for index, arrays in zip(chain(*self._parts), chain(*given), strict=True):
                for view, array in zip(self._layer(index), arrays, strict=True):
                    view.copy_(torch.from_numpy(array))
            for view in self._layer(self._parts[-1][-1]):
                view /= self._game.type.return_scale
