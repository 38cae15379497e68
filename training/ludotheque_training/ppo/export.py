"""Copying perceptrons between SB3 and our policies, and playing any MaskablePPO `.zip`."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import DTypeLike
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from ludotheque.agents.base import Agent
from ludotheque.agents.live_games import LiveGames
from ludotheque.agents.policy import PolicyAgent
from ludotheque.core import arrays
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Ints
from ludotheque.networks.base import Tensor, TrainedPolicy, ValueMeaning
from ludotheque.networks.policy import Layers, LocalNetwork, Policy
from ludotheque.support.errors import InputError
from ludotheque_training.ppo.layers import Rescale
from ludotheque_training.ppo.policies import ModuleActorCritic, QuickPolicy, linear_layers


class _Perceptron(NamedTuple):
    """The `layers` of one of a model's networks, with the scaling of its inputs and outputs.

    A policy file has no scaling, so that is folded into the first layer and the last.
    """

    layers: list[nn.Linear]
    rescale: Rescale
    scale: float = 1.0

    def weights(self) -> Layers:
        pairs = [(it.weight.numpy(force=True), it.bias.numpy(force=True)) for it in self.layers]
        pairs = [(weight.copy(), bias.copy()) for weight, bias in pairs]
        if known := self.rescale.input_range:
            pairs[0] = known.folded(*pairs[0])
        pairs[-1] = pairs[-1][0] * self.scale, pairs[-1][1] * self.scale
        return pairs

    def take(self, weights: Layers) -> None:
        pairs = list(weights)
        if known := self.rescale.input_range:
            pairs[0] = known.unfolded(*pairs[0])
        pairs[-1] = pairs[-1][0] / self.scale, pairs[-1][1] / self.scale
        for layer, (weight, bias) in zip(self.layers, pairs, strict=True):
            layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})


def _actor_and_critic(network: MaskableActorCriticPolicy) -> tuple[_Perceptron, _Perceptron]:
    actor, critic = linear_layers(network)
    rescale, scale = Rescale(None), 1.0
    if isinstance(network, QuickPolicy):
        rescale, scale = network.rescale, network.value_scale
    return _Perceptron(actor, rescale), _Perceptron(critic, rescale, scale)


def export_policy(
    network: MaskableActorCriticPolicy, game: Game[Any], meaning: ValueMeaning | None = None
) -> Policy:
    """A copy of the perceptrons in `network`. By default its values are those of `game`."""
    actor, critic = (each.weights() for each in _actor_and_critic(network))
    activation = network.activation_fn.__name__.lower()
    local = None
    if scorer := getattr(network, "local", None):
        layers = _Perceptron(list(scorer.layers), scorer.rescale).weights()
        local = LocalNetwork(scorer.windows, scorer.places.numpy(force=True).copy(), layers)
    trained_on = game.name, game.changed_options(), game.version
    meaning = meaning or ValueMeaning.learnt(game, None)
    return Policy(*trained_on, activation, actor, critic, local, declared_values=meaning)


def import_policy(model: MaskablePPO, policy: Policy) -> None:
    """Give `model` the weights of a `policy` that has the same layers."""
    actor, critic = _actor_and_critic(model.policy)
    actor.take(policy.actor)
    critic.take(policy.critic)
    if policy.local:
        scorer: Any = model.policy.local
        scorer.places.data.copy_(torch.tensor(policy.local.places))
        _Perceptron(list(scorer.layers), scorer.rescale).take(policy.local.layers)


def _as_model_sees(model: MaskablePPO, game: Game[Any], observations: Any) -> Any:
    """Give `observations` the shape and the type that the model's environment gave them."""
    space: Any = model.observation_space
    rows = np.reshape(observations, (-1, game.observation_size))
    return np.asarray(rows if len(space.shape) == 1 else game.planes(rows), space.dtype)


class _ModelNetwork(nn.Module):
    """A `model` as one module, from flat observations of `game` to logits and values."""

    def __init__(self, model: MaskablePPO, game: Game[Any]) -> None:
        super().__init__()
        self.policy, self._game = model.policy, game
        self._has_planes = len(model.observation_space.shape or ()) > 1

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        policy = self.policy
        if isinstance(policy, ModuleActorCritic):
            logits, values = policy.network(observations)
            return logits, values * policy.value_scale
        seen = self._game.planes(observations) if self._has_planes else observations
        features = BasePolicy.extract_features(policy, seen, policy.pi_features_extractor)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(features))
        return logits, policy.predict_values(seen)[:, 0]


@dataclass(frozen=True)
class _ModelPolicy(TrainedPolicy):
    model: MaskablePPO
    played: Game[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return self.played.observation_size, self.played.num_actions

    @property
    def network(self) -> nn.Module:
        """The module that `ludotheque export` writes."""
        return _ModelNetwork(self.model, self.played)

    def _inputs(self, observations: Any) -> Any:
        if np.shape(observations)[-1:] != self.shape[:1]:
            raise InputError(
                f"expected observations of {self.shape[0]} entries, "
                f"not of shape {np.shape(observations)}"
            )
        seen = _as_model_sees(self.model, self.played, observations)
        return self.model.policy.obs_to_tensor(seen)[0]

    @torch.no_grad()
    def outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        rows = np.reshape(masks, (-1, self.shape[1]))
        masked: Any = self.model.policy.get_distribution(self._inputs(observations), rows)
        logits = masked.distribution.logits.numpy()
        return logits.reshape(np.shape(masks)), self.values(observations)

    @torch.no_grad()
    def values(self, observations: Any) -> Tensor:
        values: Tensor = self.model.policy.predict_values(self._inputs(observations)).numpy()
        return values.reshape(np.shape(observations)[:-1])

    def to_bytes(self, dtype: DTypeLike = np.float32) -> bytes:
        raise InputError("a MaskablePPO model with layers of its own has no policy file")


class _ModelAgent(PolicyAgent):
    """For the likeliest action it asks `predict` itself, so that even ties fall the same way."""

    def __init__(self, model: MaskablePPO, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._model = model

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        if self.samples:
            super().write_actions(games, rows, actions)
            return
        observations, masks = arrays.observe(self.game, games.states, rows)
        self.policy.logits(observations, masks)  # refuses outputs that are not finite
        seen = _as_model_sees(self._model, self.game, observations)
        actions[rows] = self._model.predict(seen, action_masks=masks, deterministic=True)[0]


def _is_perceptron(model: MaskablePPO) -> bool:
    """Whether a compiled search can run it. No subclass counts, as it may change anything."""
    policy, space = model.policy, model.observation_space
    return (
        type(policy) in (MaskableActorCriticPolicy, QuickPolicy)
        and policy.features_extractor_class is FlattenExtractor
        and policy.activation_fn in (nn.ReLU, nn.Tanh)
        and isinstance(space, spaces.Box | spaces.MultiBinary)
        and len(space.shape) == 1
    )


def _load_model(path: Path) -> MaskablePPO:
    if not zipfile.is_zipfile(path):
        problem = "is cut off, or is not a zip file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}")
    try:
        # With the stored seed, SB3 would reseed Python, NumPy and torch for the whole process.
        return MaskablePPO.load(path, device="cpu", seed=None)
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{path} is not a MaskablePPO model ({error!r})") from error


def _saw_normalised_observations(model: MaskablePPO, game: Game[Any]) -> bool:
    """SB3 keeps an original observation only under VecNormalize, which may scale just rewards."""
    if model._last_original_obs is None:
        return False
    last: Any = model._last_obs
    return game.observation_dtype != np.int8 or not np.isin(last, (0, 1)).all()


def agent_from_zip(path: Path, game: Game[Any], sample: bool | None) -> Agent:
    """The model at `path` as a player of `game`. `sample` is as for `PolicyAgent`.

    The user must trust it, since loading it unpickles.
    """
    model = _load_model(path)
    if _saw_normalised_observations(model, game):
        raise InputError(
            f"{path} was trained under VecNormalize, whose statistics are not in that file, so it "
            "would play wrongly. Give a function as the agent instead: lambda observations, masks: "
            "model.predict(envs.normalize_obs(observations), action_masks=masks)[0]"
        )
    shape, actions = model.observation_space.shape, model.action_space
    shapes = [(game.observation_size,), *([game.plane_shape] if game.has_planes else [])]
    if shape not in shapes or actions != spaces.Discrete(game.num_actions):
        raise InputError(
            f"{path} was made for observations of shape {shape} and {actions}, but {game!r} has "
            f"{' or '.join(map(str, shapes))} and Discrete({game.num_actions})"
        )
    model.policy.set_training_mode(False)
    policy: TrainedPolicy
    if _is_perceptron(model):
        policy = export_policy(model.policy, game)
    else:
        policy = _ModelPolicy(game.name, game.changed_options(), game.version, model, game)
    return _ModelAgent(model, game, str(path), policy, sample)
