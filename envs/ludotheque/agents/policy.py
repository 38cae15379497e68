"""Trained networks, stored as safetensors and played with NumPy alone."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import DTypeLike, NDArray

from ludotheque.agents.base import Agent
from ludotheque.agents.windows import look_around
from ludotheque.core import arrays
from ludotheque.core.chance import fractions
from ludotheque.core.compiler import Ints, IntTable, States
from ludotheque.core.errors import InputError
from ludotheque.core.files import write_atomically
from ludotheque.core.game import Game

FORMAT = 1
FILE_NAME = "policy.safetensors"  # in a run folder
MAX_FILE_BYTES = 1 << 30
_HEADER_KEY = "ludotheque"

Tensor = NDArray[np.float32]
Layers = list[tuple[Tensor, Tensor]]  # weights as (outputs, inputs), and biases
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": np.tanh,
}


class LocalNetwork(NamedTuple):
    """One small perceptron that scores every legal action from the window around it."""

    windows: IntTable  # [action]: entries of the observation
    places: Tensor  # [action]: added to the first layer, so that it knows where it is looking
    layers: Layers


@dataclass(frozen=True)
class Policy:
    """Two multilayer perceptrons, and the game that they were trained on."""

    game: str
    options: dict[str, Any]
    env_version: int
    activation: str
    actor: Layers
    critic: Layers
    local: LocalNetwork | None = None  # its scores are added to the actor's

    def _forward(self, layers: Layers, observations: Any) -> Tensor:
        values = np.asarray(observations, np.float32)
        if values.shape[-1:] != layers[0][0].shape[1:]:
            size = layers[0][0].shape[1]
            raise InputError(
                f"expected observations of {size} entries, not of shape {values.shape}"
            )
        for weight, bias in layers[:-1]:
            values = ACTIVATIONS[self.activation](values @ weight.T + bias)
        weight, bias = layers[-1]
        return values @ weight.T + bias

    def _local_logits(self, local: LocalNetwork, observations: Any, masks: Any) -> Tensor:
        rows, actions = arrays.legal_pairs(masks)
        table = np.reshape(observations, (-1, np.shape(observations)[-1]))
        (weight, bias), *later = local.layers
        first = look_around(table, local.windows, rows, actions) @ weight.T + bias
        logits = np.zeros((len(table), len(local.windows)), np.float32)
        hidden = ACTIVATIONS[self.activation](first + local.places[actions])
        logits[rows, actions] = self._forward(later, hidden)[:, 0]
        return logits.reshape(np.shape(masks))

    def logits(self, observations: Any, masks: Any) -> Tensor:
        logits = self._forward(self.actor, observations)
        if np.shape(masks) != logits.shape:
            raise InputError(f"expected masks of shape {logits.shape}, not {np.shape(masks)}")
        if self.local:
            logits += self._local_logits(self.local, observations, masks)
        return np.where(masks, logits, np.float32(-np.inf))

    def probabilities(self, observations: Any, masks: Any) -> Tensor:
        logits = self.logits(observations, masks)
        weights: Tensor = np.exp(logits - logits.max(axis=-1, keepdims=True))
        weights /= weights.sum(axis=-1, keepdims=True)
        return weights

    def values(self, observations: Any) -> Tensor:
        return self._forward(self.critic, observations)[..., 0]

    def check_fits(self, game: Game[Any], name: str) -> None:
        if (self.game, self.env_version) != (game.name, game.version):
            raise InputError(
                f"{name} was made for {self.game} v{self.env_version}, "
                f"not for {game.name} v{game.version}"
            )
        shape = self.actor[0][0].shape[1], len(self.actor[-1][1])
        if shape != (game.observation_size, game.num_actions):
            raise InputError(
                f"{name} was made for {shape[0]} observation entries and {shape[1]} actions "
                f"(options {self.options}), but {game!r} has {game.observation_size} and "
                f"{game.num_actions}"
            )

    def save(self, path: Path, dtype: DTypeLike = np.float32) -> None:
        write_atomically(path, self.to_bytes(dtype))

    def to_bytes(self, dtype: DTypeLike = np.float32) -> bytes:
        networks = {"actor": self.actor, "critic": self.critic}
        if self.local:
            networks["local"] = self.local.layers
        tensors = {
            f"{network}.{index}.{part}": np.ascontiguousarray(tensor, dtype)
            for network, layers in networks.items()
            for index, layer in enumerate(layers)
            for part, tensor in zip(("weight", "bias"), layer, strict=True)
        }
        if self.local:
            tensors["local.windows"] = self.local.windows.astype(np.int32)
            tensors["local.places"] = np.ascontiguousarray(self.local.places, dtype)
        header = {
            "format": FORMAT,
            "game": self.game,
            "options": self.options,
            "env_version": self.env_version,
            "activation": self.activation,
        }
        # One key, since safetensors writes several in no fixed order.
        return safetensors.numpy.save(tensors, {_HEADER_KEY: json.dumps(header)})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a policy file, or the best policy of a run folder."""
        if path.is_dir():
            if not (path / FILE_NAME).is_file():
                raise InputError(f"{path} is not a run folder: it has no {FILE_NAME}")
            path = path / FILE_NAME
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
            with safetensors.safe_open(path, "numpy") as file:
                header = _read_header(path, file.metadata() or {})
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from error
        except (safetensors.SafetensorError, TypeError) as error:
            raise InputError(f"{path} is cut off, or is not a policy file ({error})") from error
        actor, critic = (_read_layers(path, tensors, network) for network in ("actor", "critic"))
        has_local = any(name.startswith("local.") for name in tensors)
        local = _read_local(path, tensors, actor) if has_local else None
        return cls(**header, actor=actor, critic=critic, local=local)


def _read_header(path: Path, metadata: dict[str, str]) -> dict[str, Any]:
    kinds = {"game": str, "options": dict, "env_version": int, "activation": str}
    try:
        header = json.loads(metadata[_HEADER_KEY])
        version = header["format"]
    except (KeyError, TypeError, ValueError, RecursionError):
        raise InputError(f"{path} is a safetensors file, but not a Ludothèque policy") from None
    if version != FORMAT:
        raise InputError(f"{path} has policy format {version!r}; this version reads {FORMAT}")
    for key, kind in kinds.items():
        if not isinstance(header.get(key), kind):
            raise InputError(f"{path} is damaged: its header has no valid {key!r}")
    if header["activation"] not in ACTIVATIONS:
        raise InputError(f"{path} uses the unknown activation {header['activation']!r}")
    return {key: header[key] for key in kinds}


def _read_layers(path: Path, tensors: dict[str, Any], network: str) -> Layers:
    layers: Layers = []
    while (name := f"{network}.{len(layers)}") + ".weight" in tensors:
        weight, bias = tensors[f"{name}.weight"], tensors.get(f"{name}.bias", np.empty(0))
        chained = not layers or weight.shape[1:] == layers[-1][1].shape
        if weight.ndim != 2 or bias.shape != weight.shape[:1] or not chained:
            raise InputError(f"{path} is damaged: layer {name} has the wrong shape")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise InputError(f"{path} is damaged: layer {name} holds values that are not finite")
        layers.append((weight.astype(np.float32), bias.astype(np.float32)))
    if not layers:
        raise InputError(f"{path} is damaged: it has no {network} layers")
    return layers


def _read_local(path: Path, tensors: dict[str, Any], actor: Layers) -> LocalNetwork:
    """Compiled code follows the windows unchecked, so each entry must lie in the observation."""
    layers = _read_layers(path, tensors, "local")
    windows, places = (tensors.get(f"local.{name}", np.empty(0)) for name in ("windows", "places"))
    entries, actions, (width, inputs) = actor[0][0].shape[1], len(actor[-1][1]), layers[0][0].shape
    if not (
        (windows.shape, places.shape) == ((actions, inputs), (actions, width))
        and windows.dtype == np.int32
        and ((windows >= 0) & (windows < entries + 2)).all()
        and np.isfinite(places).all()
        and len(layers) > 1
        and len(layers[-1][1]) == 1
    ):
        raise InputError(f"{path} is damaged: its local network does not fit its actor")
    return LocalNetwork(windows.astype(np.int64), places.astype(np.float32), layers)


class PolicyAgent(Agent):
    """Plays a policy's likeliest action or, with `sample`, draws one from its probabilities."""

    def __init__(self, game: Game[Any], name: str, policy: Policy, sample: bool = False) -> None:
        policy.check_fits(game, name)
        super().__init__(game, name)
        self.policy = policy
        self._sample = sample

    def probabilities(self, observations: Any, masks: Any) -> Tensor:
        """For one observation or a batch; illegal actions get zero."""
        return self.policy.probabilities(observations, masks)

    def values(self, observations: Any) -> Tensor:
        """The critic's estimate of the return, for one observation or a batch."""
        return self.policy.values(observations)

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        observations, masks = arrays.observe(self.game, states, rows)
        if not self._sample:
            actions[rows] = self.policy.logits(observations, masks).argmax(axis=1)
            return
        running = self.probabilities(observations, masks).cumsum(axis=1)
        actions[rows] = (running < fractions(streams, rows)[:, None] * running[:, -1:]).sum(axis=1)
