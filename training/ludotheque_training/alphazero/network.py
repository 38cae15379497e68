"""The torch side of the default network: one trunk, and a head each for the value and the policy."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.policy import Layers, Policy
from ludotheque.support.errors import InputError
from ludotheque_training.alphazero.settings import AlphaZero
from ludotheque_training.run.sparse import Ones


def _layers(widths: Sequence[int]) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))


def _hidden(layers: Iterable[nn.Module], values: Tensor) -> Tensor:
    for layer in layers:
        values = layer(values).relu_()
    return values


def _copied(layers: Iterable[Any]) -> Layers:
    return [
        (layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
        for layer in layers
    ]


class Perceptron(nn.Module):
    """For `game`, with the widths of `settings`. Its first answers are even, and all values 0."""

    def __init__(self, game: Game[Any], settings: AlphaZero) -> None:
        super().__init__()
        self._game, self._sparsity, shared = game, settings.sparsity, settings.trunk[-1]
        # With two players one value is the other's opposite, and with secrets no other is known.
        self.value_count = 1 if game.players <= 2 or game.rules.has_secrets else game.players
        self.trunk = _layers([game.observation_size, *settings.trunk])
        self.actor = _layers([shared, *settings.policy_head, game.num_actions])
        self.critic = _layers([shared, *settings.value_head, self.value_count])
        for parameter in (*self.actor[-1].parameters(), *self.critic[-1].parameters()):
            nn.init.zeros_(parameter)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values, for a batch of `observations` of any type."""
        first: Any
        first, *later = self.trunk
        is_cpu = observations.device.type == "cpu"
        sums = Ones.of(observations).through(first) if is_cpu else first(observations.float())
        units = sums.relu_()
        if self._sparsity and units.requires_grad:
            # The gradient of a penalty on their mean, without the passes of computing it.
            units.register_hook(lambda gradient: gradient + self._sparsity / gradient.numel())
        shared = _hidden(later, units)
        logits, values = (
            last(_hidden(hidden, shared)) for *hidden, last in (self.actor, self.critic)
        )
        return logits, values.tanh()

    def export(self) -> Policy:
        """A copy that plays without torch."""
        game, (trunk, actor, critic) = (
            self._game,
            map(_copied, (self.trunk, self.actor, self.critic)),
        )
        return Policy(
            game.name, game.changed_options(), game.version, "relu", actor, critic, None, trunk
        )

    def take_weights(self, policy: TrainedPolicy) -> None:
        """Become `policy`, which must have the same widths."""

        def widths(of: Any) -> list[list[int]]:
            parts = (getattr(of, name, []) for name in ("trunk", "critic", "actor"))
            return [[len(bias) for _, bias in layers] for layers in parts]

        if not isinstance(policy, Policy) or not policy.trunk:
            raise InputError(
                "init: alphazero's own network can start only from another of its kind"
            )
        if widths(policy) != widths(self.export()):
            trunk, critic, actor = widths(policy)
            raise InputError(
                f"init: its network has alphazero.trunk: {trunk}, value_head: {critic[:-1]} and "
                f"policy_head: {actor[:-1]}; set the same"
            )
        arrays = (each for layer in policy.trunk + policy.actor + policy.critic for each in layer)
        with torch.no_grad():
            for parameter, array in zip(self.parameters(), arrays, strict=True):
                parameter.copy_(torch.from_numpy(array))
