"""Copying weights between a MaskablePPO model and a policy that plays without torch."""

from typing import Any

import torch
from sb3_contrib import MaskablePPO
from torch import nn

from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy, ValueMeaning
from ludotheque.networks.policy import Layers, LocalNetwork, Policy
from ludotheque.support.errors import InputError
from ludotheque_training.ppo.policies import linear_layers


def _copied(layers: list[nn.Linear]) -> Layers:
    return [
        (layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
        for layer in layers
    ]


def export_policy(model: MaskablePPO, game: Game[Any]) -> Policy:
    """A copy of the perceptrons of `model`, which plays `game`."""
    actor, critic = map(_copied, linear_layers(model.policy))
    activation = model.policy.activation_fn.__name__.lower()
    local = None
    if scorer := getattr(model.policy, "local", None):
        places = scorer.places.numpy(force=True).copy()
        local = LocalNetwork(scorer.windows, places, _copied(scorer.layers))
    trained_on, meaning = (
        (game.name, game.changed_options(), game.version),
        ValueMeaning.learnt(game, None),
    )
    return Policy(*trained_on, activation, actor, critic, local, declared_values=meaning)


def _outline(policy: TrainedPolicy) -> str:
    if not isinstance(policy, Policy) or policy.trunk:
        return "another kind of network"
    networks = {"policy": policy.actor, "value": policy.critic}
    networks["local"] = policy.local.layers if policy.local else []
    widths = {name: [len(bias) for _, bias in layers[:-1]] for name, layers in networks.items()}
    return f"network: {widths | {'activation': policy.activation}}".replace("'", "")


def import_policy(model: MaskablePPO, policy: TrainedPolicy, game: Game[Any]) -> None:
    """Give `model` the weights of a `policy` for `game`, which must have the same layers."""
    if (theirs := _outline(policy)) != (ours := _outline(export_policy(model, game))):
        raise InputError(f"init: that policy has {theirs}, but this run has {ours}")
    assert isinstance(policy, Policy)
    actor, critic = linear_layers(model.policy)
    layers, weights = actor + critic, policy.actor + policy.critic
    with torch.no_grad():
        if policy.local:
            scorer: Any = model.policy.local
            scorer.places.copy_(torch.tensor(policy.local.places))
            layers, weights = [*layers, *scorer.layers], weights + policy.local.layers
        for layer, (weight, bias) in zip(layers, weights, strict=True):
            layer.weight.copy_(torch.tensor(weight))
            layer.bias.copy_(torch.tensor(bias))
