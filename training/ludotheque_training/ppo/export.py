"""From a MaskablePPO model to a policy that plays without torch."""

import zipfile
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from ludotheque.agents.base import Agent
from ludotheque.agents.policy import PolicyAgent
from ludotheque.agents.simple import FunctionAgent
from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.policy import ACTIVATIONS, Layers, LocalNetwork, Policy
from ludotheque.support.errors import InputError


def linear_layers(policy: MaskableActorCriticPolicy) -> tuple[list[nn.Linear], list[nn.Linear]]:
    """The actor's layers and the critic's."""
    actor = [*policy.mlp_extractor.policy_net, policy.action_net]
    critic = [*policy.mlp_extractor.value_net, policy.value_net]
    return (
        [layer for layer in actor if isinstance(layer, nn.Linear)],
        [layer for layer in critic if isinstance(layer, nn.Linear)],
    )


def _copied(layers: list[nn.Linear]) -> Layers:
    return [
        (layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
        for layer in layers
    ]


def export_policy(model: MaskablePPO, game: Game[Any]) -> Policy:
    actor, critic = map(_copied, linear_layers(model.policy))
    activation = model.policy.activation_fn.__name__.lower()
    local = None
    if scorer := getattr(model.policy, "local", None):
        places = scorer.places.numpy(force=True).copy()
        local = LocalNetwork(scorer.windows, places, _copied(scorer.layers))
    return Policy(game.name, game.changed_options(), game.version, activation, actor, critic, local)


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


def agent_from_zip(path: Path, game: Game[Any], sample: bool) -> Agent:
    """A model that the user trusts: loading it unpickles."""
    if not zipfile.is_zipfile(path):
        problem = "is cut off, or is not a zip file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}")
    try:
        model = MaskablePPO.load(path, device="cpu")
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{path} is not a MaskablePPO model ({error!r})") from error
    shape, actions = model.observation_space.shape, model.action_space
    if shape != (game.observation_size,) or actions != spaces.Discrete(game.num_actions):
        raise InputError(
            f"{path} was made for observations of shape {shape} and {actions}, but {game!r} has "
            f"({game.observation_size},) and Discrete({game.num_actions})"
        )
    is_plain = (
        type(model.policy.features_extractor) is FlattenExtractor
        and type(model.policy)._build_mlp_extractor
        is MaskableActorCriticPolicy._build_mlp_extractor
        and model.policy.activation_fn.__name__.lower() in ACTIVATIONS
    )
    if is_plain:
        return PolicyAgent(game, str(path), export_policy(model, game), sample)

    def predict(observations: Any, masks: Any) -> Any:
        return model.predict(observations, action_masks=masks, deterministic=not sample)[0]

    return FunctionAgent(game, str(path), predict)
