"""The default network: one trunk, and a head each for the value and the policy."""

from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ludotheque.core.game import Game
from ludotheque.jit.compiler import Float32Table, IntTable
from ludotheque.jit.vectors import aligned
from ludotheque.networks.base import TrainedPolicy, ValueMeaning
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
)  # fmt: skip
from ludotheque_training.alphazero.layout import Layout
from ludotheque_training.run.alphazero_settings import AlphaZero


def _windows(game: Game[Any]) -> IntTable:
    """An input that is always 1 reads 0 here. It would tell only which action this is."""
    return np.minimum(np.array(game.windows(), np.int64), game.observation_size)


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
        main = self._main = Layout(game.observation_size)
        trunk = main.add_hidden(0, settings.trunk)
        critic, actor = (
            main.add_hidden(trunk[-1], each) for each in (settings.value_head, settings.policy_head)
        )
        for layers, outputs in ((critic, self.value_count), (actor, game.num_actions)):
            layers.append(main.add_output((trunk + layers)[-1], outputs))
        self._windows = _windows(game) if settings.local else np.zeros((0, 0), np.int64)
        local = self._local = Layout(sum(self._windows.shape), main.end)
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
        """The logits, the unscaled values and the first layer's units, for `observations`."""
        units = self._main.forward(self.weights, observations)
        logits = units[POLICY_LAYER]
        if actions := len(self._windows):
            seen = nn.functional.pad(observations, (0, 1))[:, torch.from_numpy(self._windows)]
            one_hot = torch.eye(actions, device=seen.device).expand(len(seen), -1, -1)
            inputs = torch.cat([seen, one_hot], dim=2)
            logits = logits + self._local.forward(self.weights, inputs)[POLICY_LAYER][..., 0]
        return logits, units[VALUE_LAYER], units[1]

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
        local[:, AT] += self._main.units + actions * self._local.units
        units = self._main.units + len(self._windows) * self._local.units + 1
        return Workspace(
            self.weights.detach().numpy(),
            aligned(np.zeros(len(self.weights)), np.float32),
            np.array(self._main.rows, np.int64),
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
        local = None
        if scorer:
            (weight, bias), *later = scorer
            weight, places = np.hsplit(weight, [self._windows.shape[1]])
            local = LocalNetwork(self._windows, places.T.copy(), [(weight.copy(), bias), *later])
        trained_on = game.name, game.changed_options(), game.version
        for array in critic[-1]:
            array *= game.type.return_scale
        lowest = self._lowest_value if self.is_squashed else None
        return Policy(
            *trained_on, "relu", actor, critic, local, trunk, lowest, declared_values=self._meaning
        )

    def upgraded(self, flat: Tensor) -> Tensor:
        """A checkpoint's weights or moments, with the second value that puzzles once lacked."""
        head = self._main.rows[VALUE_LAYER]
        first, inputs = head[WEIGHTS_AT], self._main.rows[head[SOURCE]][WIDTH]
        if not (self._game.solo and flat.shape == (len(self.weights) - inputs,)):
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
        given = policy.trunk, policy.actor, [*hidden, (weight, bias)], self._local_of(policy)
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
            for view in self._main.views(self.weights, self._main.outputs[0]):
                view /= self._game.type.return_scale

    def _local_of(self, policy: Policy) -> Layers:
        """The layers of its local network, whose first also takes the action as inputs."""
        if not policy.local:
            return []
        if len(self._windows) and not np.array_equal(policy.local.windows, self._windows):
            raise InputError("init: its local network has other windows than the game has now")
        (weight, bias), *later = policy.local.layers
        return [(np.hstack([weight, policy.local.places.T]), bias), *later]
