"""The default network: one trunk, and a head each for the value and the policy."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ludotheque.core.game import Game
from ludotheque.jit.compiler import Float32Table, IntTable
from ludotheque.jit.vectors import BLOCK, aligned
from ludotheque.networks.base import InputRange, TrainedPolicy, ValueMeaning
from ludotheque.networks.policy import Layers, LocalNetwork, Policy, without_constants
from ludotheque.searches.base import value_columns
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
)
from ludotheque_training.alphazero.settings import AlphaZero


def _padded(size: int) -> int:
    """`size`, rounded up to whole blocks."""
    return size + -size % BLOCK


@dataclass
class WeightLayout:
    """Where the layers of a perceptron lie in one flat array of weights, as `gradient` reads them.

    It has so many `inputs`, and its weights begin at `end`, which moves on as layers are added.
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
        return self.rows[-1][AT] + _padded(self.rows[-1][WIDTH])

    def _add(self, source: int, width: int, room: int) -> int:
        biases_at = self.end + self.rows[source][WIDTH] * room
        self.rows.append([source, self.units, room, self.end, biases_at])
        self.widths.append(width)
        self.end = biases_at + _padded(room)
        return len(self.rows) - 1

    def add_hidden(self, source: int, widths: list[int]) -> list[int]:
        """Add hidden layers of these `widths`, one after the other, behind the layer `source`."""
        return [source := self._add(source, width, _padded(width)) for width in widths]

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


def _windows(game: Game[Any]) -> IntTable:
    """An input that is always 1 reads 0 here. It would tell only which action this is."""
    return np.minimum(np.array(game.windows(), np.int64), game.observation_size)


def _shared_within_columns(inputs: InputRange, windows: IntTable) -> tuple[InputRange, InputRange]:
    """Give one range to all the entries that a weight of the local network reads.

    It returns the range of each entry of the observation, and of each input of a window.
    """
    lowest, highest = (np.append(each, np.float32(0)) for each in inputs)
    while True:
        columns = InputRange(lowest[windows].min(axis=0), highest[windows].max(axis=0))
        before = np.array([lowest, highest])
        np.minimum.at(lowest, windows, np.broadcast_to(columns.lowest, windows.shape))
        np.maximum.at(highest, windows, np.broadcast_to(columns.highest, windows.shape))
        lowest[-1] = highest[-1] = 0  # what a window reads beyond the board
        if np.array_equal(before, [lowest, highest]):
            return InputRange(lowest[:-1], highest[:-1]), columns


class Perceptron(nn.Module):
    """A network for `game`, with the widths of `settings`, whose values have this `meaning`.

    At first its policy is uniform and its values are 0. All its weights are one flat parameter,
    padded with zeros as `gradient` needs them. It is trained on scaled inputs and values, and
    `export` folds those scales into its first and last layers.
    """

    def __init__(self, game: Game[Any], settings: AlphaZero, meaning: ValueMeaning) -> None:
        super().__init__()
        self._game, self._meaning = game, meaning
        is_opposite = game.players == 2 and game.type.is_zero_sum
        has_one = is_opposite or (meaning.is_one_sided and not game.solo)
        self.value_count = 1 if has_one else value_columns(game)
        self.has_graded_value = self.value_count > game.players
        # Wins and losses are learnt through a tanh. Payoffs may have no bounds, so they are not.
        self.is_squashed = not game.type.has_payoffs
        self._lowest_value = -1.0 if game.solo else game.type.min_return
        main = self.layout = WeightLayout(game.observation_size)
        trunk = main.add_hidden(0, settings.trunk)
        critic, actor = (
            main.add_hidden(trunk[-1], each) for each in (settings.value_head, settings.policy_head)
        )
        for layers, outputs in ((critic, self.value_count), (actor, game.num_actions)):
            layers.append(main.add_output((trunk + layers)[-1], outputs))
        self._windows = _windows(game) if settings.local else np.zeros((0, 0), np.int64)
        self._inputs = self._window_inputs = InputRange.of(game)
        if settings.local:
            self._inputs, self._window_inputs = _shared_within_columns(self._inputs, self._windows)
        local = self._local = WeightLayout(sum(self._windows.shape), main.end)
        if scorer := local.add_hidden(0, settings.local):
            scorer.append(local.add_output(scorer[-1], 1))
        self._parts = (main, trunk), (main, actor), (main, critic), (local, scorer)
        self.weights = nn.Parameter(torch.zeros(local.end))
        with torch.no_grad():
            for layout in (main, local):
                for index in range(1, len(layout.rows) - len(layout.outputs)):
                    weight, _ = layout.views(self.weights, index)
                    bound = weight.shape[1] ** -0.5
                    weight.uniform_(-bound, bound)

    def _views(self) -> list[list[tuple[Tensor, Tensor]]]:
        """Views of the layers of the trunk, the actor, the critic and the local network."""
        return [[it.views(self.weights, index) for index in part] for it, part in self._parts]

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the raw values and the first layer's units, for scaled `observations`."""
        units = self.layout.forward(self.weights, observations)
        logits = units[POLICY_LAYER]
        if len(self._windows):
            seen = nn.functional.pad(observations, (0, 1))[:, torch.from_numpy(self._windows)]
            (weight, bias), *later = self._views()[-1]
            weight, places = torch.hsplit(weight, [self._windows.shape[1]])
            scores = nn.functional.linear(seen, weight.contiguous(), bias) + places.T
            for weight, bias in later:
                scores = nn.functional.linear(scores.relu(), weight.contiguous(), bias)
            logits = logits + scores[..., 0]
        return logits, units[VALUE_LAYER], units[1]

    def as_inputs(self, observations: Any) -> Any:
        """These `observations` on the scale of its first layer."""
        if not self._game.rules.real_observations:
            return observations
        return (observations - self._inputs.offsets) * self._inputs.factors

    def as_targets(self, values: Float32Table) -> Float32Table:
        """These `values` on the scale of its head, where a loss is -1 however many play."""
        if not self.is_squashed:
            return values / self._game.type.return_scale
        lowest = self._lowest_value
        return ((2 * values - (1 + lowest)) / (1 - lowest)).clip(-1, 1)

    def workspace(self) -> Workspace:
        """Memory for one thread to compute gradients in. It shares that of the weights."""
        local = np.tile(np.array(self._local.rows, np.int64), (len(self._windows), 1))
        actions = np.arange(len(local)) // len(self._local.rows)
        local[:, AT] += self.layout.units + actions * self._local.units
        units = self.layout.units + len(self._windows) * self._local.units + 1
        return Workspace(
            self.weights.detach().numpy(),
            aligned(np.zeros(len(self.weights)), np.float32),
            np.array(self.layout.rows, np.int64),
            local,
            without_constants(self._windows, self._game.observation_size),
            aligned(np.ones(units), np.float32),
            aligned(np.zeros(units), np.float32),
            np.zeros(units, np.int64),
            np.zeros(units, np.int64),
            np.zeros(2 * self._game.num_actions),
            np.array([1, 0, 0], np.float32),
            np.zeros(2),
            self.is_squashed,
        )

    def export(self) -> Policy:
        """A copy that plays without torch."""
        game = self._game
        trunk, actor, critic, scorer = (
            [
                (weight.numpy(force=True).copy(), bias.numpy(force=True).copy())
                for weight, bias in it
            ]
            for it in self._views()
        )
        trunk[0], local = self._inputs.folded(*trunk[0]), None
        if scorer:
            (weight, bias), *later = scorer
            weight, places = np.hsplit(weight, [self._windows.shape[1]])
            layers = [self._window_inputs.folded(weight.copy(), bias), *later]
            local = LocalNetwork(self._windows, places.T.copy(), layers)
        trained_on = game.name, game.changed_options(), game.version
        for array in critic[-1]:
            array *= game.type.return_scale
        lowest = self._lowest_value if self.is_squashed else None
        return Policy(
            *trained_on, "relu", actor, critic, local, trunk, lowest, declared_values=self._meaning
        )

    def take_weights(self, policy: TrainedPolicy) -> None:
        """Become `policy`, which must have the same widths."""
        if not isinstance(policy, Policy) or not policy.trunk:
            raise InputError(
                "init: alphazero's own network can start only from another of its kind"
            )
        *hidden, (weight, bias) = policy.critic
        if self.has_graded_value and len(bias) == 1:  # it then starts as both of a puzzle's values
            weight, bias = weight.repeat(self.value_count, axis=0), bias.repeat(self.value_count)
        trunk_layers = [self._inputs.unfolded(*policy.trunk[0]), *policy.trunk[1:]]
        given = trunk_layers, policy.actor, [*hidden, (weight, bias)], self._local_of(policy)
        views = self._views()
        trunk, actor, critic, local = widths = [[len(bias) for _, bias in it] for it in given]
        if widths != [[len(bias) for _, bias in it] for it in views]:
            raise InputError(
                f"init: its network has alphazero.trunk: {trunk}, value_head: {critic[:-1]}, "
                f"policy_head: {actor[:-1]} and local: {local[:-1]}; set the same"
            )
        with torch.no_grad():
            for layer, arrays in zip(chain(*views), chain(*given), strict=True):
                for view, array in zip(layer, arrays, strict=True):
                    view.copy_(torch.from_numpy(array))
            for view in self.layout.views(self.weights, self.layout.outputs[0]):
                view /= self._game.type.return_scale

    def _local_of(self, policy: Policy) -> Layers:
        """The layers of its local network, whose first also takes the action as inputs."""
        if not policy.local:
            return []
        if len(self._windows) and not np.array_equal(policy.local.windows, self._windows):
            raise InputError("init: its local network has other windows than the game has now")
        first, *later = policy.local.layers
        weight, bias = self._window_inputs.unfolded(*first) if len(self._windows) else first
        return [(np.hstack([weight, policy.local.places.T]), bias), *later]
