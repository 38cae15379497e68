"""Trained perceptrons, which are played with NumPy alone, and the loading of any policy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ludotheque.core import arrays
from ludotheque.core.game import Game
from ludotheque.jit.compiler import (
    GAMELESS,
    Float32s,
    Float32Table,
    Ints,
    IntTable,
    Observation,
    rule,
    unsigned_range,
)
from ludotheque.networks.base import Tensor, TrainedPolicy, ValueMeaning
from ludotheque.networks.files import PolicyFile, policy_bytes, read_policy_file, undeclared_meaning
from ludotheque.support.errors import InputError, Setting, advice, import_extra, shorten

Layers = list[tuple[Tensor, Tensor]]  # weights as (outputs, inputs), and biases

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": np.tanh,
}
_ENTRY_BITS = 32
_ENTRY_MASK = (1 << _ENTRY_BITS) - 1


def _copy_windows(
    observations: Float32Table, windows: IntTable, rows: Ints, actions: Ints, out: Float32Table
) -> None:
    for pair in range(len(rows)):
        observation, window = observations[rows[pair]], windows[actions[pair]]
        for entry in range(len(window)):
            out[pair, entry] = observation[np.uint64(window[entry])]


def look_around(
    observations: Any, windows: IntTable, rows: Ints, actions: Ints
) -> NDArray[np.float32]:
    """The inputs of a local network, for each pair of `rows` and `actions`.

    Past an observation's last entry, a window reads a 0 and then a 1.
    """
    extended = np.empty((len(observations), observations.shape[1] + 2), np.float32)
    extended[:, :-2], extended[:, -2:] = observations, (0, 1)
    out = np.empty((len(rows), windows.shape[1]), np.float32)
    GAMELESS[_copy_windows](extended, windows, rows, actions, out)
    return out


def without_constants(windows: IntTable, entries: int) -> IntTable:
    """Pack `windows` for compiled code, leaving out what lies past an observation's `entries`.

    A row begins with the number of its inputs. Each of them then has its index in the window as the
    high bits, and its entry in the observation as the low ones.
    """
    table = np.zeros((len(windows), 1 + windows.shape[1]), np.int64)
    for row, window in zip(table, windows, strict=True):
        inputs = np.flatnonzero(window < entries)
        row[: 1 + len(inputs)] = len(inputs), *(inputs << _ENTRY_BITS | window[inputs])
    return table


@rule
def list_inputs(window: Ints, observations: Observation, start: int, out: Ints, at: int) -> int:
    """List at `out[at]` the inputs of a packed `window` that are not zero, and return their number.

    The observation begins at `observations[start]`.
    """
    count = 0
    for index in unsigned_range(1, window[0] + 1):
        out[np.uint64(at + count)] = window[index] >> _ENTRY_BITS
        count += observations[np.uint64(start + (window[index] & _ENTRY_MASK))] != 0
    return count


@rule
def copy_inputs(
    window: Ints, observations: Observation, start: int, out: Float32s, at: int
) -> None:
    """Copy the values of the inputs of a packed `window`. The arguments are as in `list_inputs`."""
    for index in unsigned_range(1, window[0] + 1):
        value = observations[np.uint64(start + (window[index] & _ENTRY_MASK))]
        out[np.uint64(at + (window[index] >> _ENTRY_BITS))] = value


class LocalNetwork(NamedTuple):
    """One small perceptron that scores every legal action from the window around it."""

    windows: IntTable  # [action]: entries of the observation
    places: Tensor  # [action]: added to the first layer, so that it knows where it is looking
    layers: Layers


@dataclass(frozen=True)
class Policy(TrainedPolicy):
    """Two multilayer perceptrons, which may share their first layers as a `trunk`.

    The critic has one output for the observer, or one for each seat, counted from the observer.
    In a puzzle it may have a second, graded one, which only the search reads.
    With a `lowest_value`, they pass through a tanh that is stretched to run from there to 1.
    """

    activation: str
    actor: Layers
    critic: Layers
    local: LocalNetwork | None = None  # its scores are added to the actor's
    trunk: Layers = field(default_factory=list)
    lowest_value: float | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return (self.trunk or self.actor)[0][0].shape[1], len(self.actor[-1][1])

    @property
    def value_count(self) -> int:
        return len(self.critic[-1][1])

    def _assumed_meaning(self, game: Game[Any]) -> ValueMeaning:
        return undeclared_meaning(game, bool(self.trunk), self.value_count < game.players)

    def _hidden(self, layers: Layers, values: Tensor) -> Tensor:
        for weight, bias in layers:
            values = ACTIVATIONS[self.activation](values @ weight.T + bias)
        return values

    def _forward(self, layers: Layers, values: Tensor) -> Tensor:
        weight, bias = layers[-1]
        return self._hidden(layers[:-1], values) @ weight.T + bias

    def _shared(self, observations: Any) -> Tensor:
        return self._hidden(self.trunk, self._as_floats(observations))

    def _local_logits(self, local: LocalNetwork, observations: Any, masks: Any) -> Tensor:
        rows, actions = arrays.legal_pairs(masks)
        table = np.reshape(observations, (-1, np.shape(observations)[-1]))
        (weight, bias), *later = local.layers
        first = look_around(table, local.windows, rows, actions) @ weight.T + bias
        logits = np.zeros((len(table), len(local.windows)), np.float32)
        hidden = ACTIVATIONS[self.activation](first + local.places[actions])
        logits[rows, actions] = self._forward(later, hidden)[:, 0]
        return logits.reshape(np.shape(masks))

    def _actor(self, shared: Tensor, observations: Any, masks: Any) -> Tensor:
        logits = self._forward(self.actor, shared)
        if self.local:
            logits += self._local_logits(self.local, observations, masks)
        return logits

    def _critic(self, shared: Tensor) -> Tensor:
        values = self._forward(self.critic, shared)
        if self.lowest_value is None:
            return values
        lowest = np.float32(self.lowest_value)
        return np.tanh(values) * ((1 - lowest) / 2) + (1 + lowest) / 2

    def _raw_logits(self, observations: Any, masks: Any) -> Tensor:
        return self._actor(self._shared(observations), observations, masks)

    def outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        shared = self._shared(observations)
        values = self._critic(shared)
        logits = self._actor(shared, observations, masks)
        return logits, values if values.shape[-1] > 1 else values[..., 0]

    def values(self, observations: Any) -> Tensor:
        return self._critic(self._shared(observations))[..., 0]

    def to_bytes(self, dtype: DTypeLike = np.float32) -> bytes:
        networks = {"trunk": self.trunk, "actor": self.actor, "critic": self.critic}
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
        header: dict[str, Any] = {"activation": self.activation}
        if self.lowest_value is not None:
            header["lowest_value"] = self.lowest_value
        return policy_bytes(self, header, tensors)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the policy file at `path`, or the best policy of that run folder."""
        return cls.from_file(read_policy_file(path))

    @classmethod
    def from_file(cls, file: PolicyFile) -> Self:
        """The perceptrons in a `file` that has been read."""
        path, _, tensors = file
        trained_on, activation = file.trained_on(), file.entry("activation", str)
        if activation not in ACTIVATIONS:
            raise InputError(f"{path} uses the unknown activation {activation!r}")
        actor, critic = (_read_layers(path, tensors, network) for network in ("actor", "critic"))
        networks = {name.partition(".")[0] for name in tensors}
        trunk = _read_layers(path, tensors, "trunk") if "trunk" in networks else []
        inputs = len(trunk[-1][1]) if trunk else actor[0][0].shape[1]
        if {actor[0][0].shape[1], critic[0][0].shape[1]} != {inputs}:
            raise InputError(f"{path} is damaged: its networks do not fit together")
        shape = (trunk or actor)[0][0].shape[1], len(actor[-1][1])
        local = _read_local(path, tensors, *shape) if "local" in networks else None
        declared = file.declared_values()
        lowest = file.entry("lowest_value", float) if "lowest_value" in file.header else None
        if lowest is not None and not -1 <= lowest <= 0:
            raise InputError(f"{path} is damaged: its lowest_value is not between -1 and 0")
        policy = cls(
            *trained_on, activation, actor, critic, local, trunk, lowest, declared_values=declared
        )
        return policy.read_from(path)


def _read_layers(path: Path, tensors: dict[str, Any], network: str) -> Layers:
    layers: Layers = []
    while (name := f"{network}.{len(layers)}") + ".weight" in tensors:
        weight, bias = tensors[f"{name}.weight"], tensors.get(f"{name}.bias", np.empty(0))
        chained = not layers or weight.shape[1:] == layers[-1][1].shape
        if weight.ndim != 2 or not weight.size or bias.shape != weight.shape[:1] or not chained:
            raise InputError(f"{path} is damaged: layer {name} has the wrong shape")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise InputError(f"{path} is damaged: layer {name} holds values that are not finite")
        layers.append((weight.astype(np.float32), bias.astype(np.float32)))
    if not layers:
        raise InputError(f"{path} is damaged: it has no {network} layers")
    return layers


def _read_local(path: Path, tensors: dict[str, Any], entries: int, actions: int) -> LocalNetwork:
    """Compiled code follows the windows unchecked, so each entry must lie in the observation."""
    layers = _read_layers(path, tensors, "local")
    windows, places = (tensors.get(f"local.{name}", np.empty(0)) for name in ("windows", "places"))
    width, inputs = layers[0][0].shape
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


def load_policy(path: Path, trust: bool = False) -> TrainedPolicy:
    """The policy file at `path`, or the best of that run folder. `trust` allows a user's module."""
    file = read_policy_file(path)
    if "module" not in file.header:
        return Policy.from_file(file)
    if ":" in (module := file.entry("module", str)) and not trust:
        raise InputError(
            f"loading {file.path} imports {shorten(module)}, which can run any code"
            + advice("pass {} if you made it or trust its maker", Setting("trust", True))
        )
    modules = import_extra("ludotheque.networks.module", "train")
    policy: TrainedPolicy = modules.ModulePolicy.from_file(file, trust)
    return policy


def is_foreign(path: Path) -> bool:
    """Whether `path` names a MaskablePPO model or an ONNX file, and not a policy file of ours."""
    return path.suffix.lower() in (".zip", ".onnx")


def trained_on(path: Path) -> tuple[str, dict[str, Any], int] | None:
    """The name, options and version of the game of the policy at `path`, if the file says."""
    if path.suffix.lower() == ".onnx":
        model_file = import_extra("ludotheque.networks.onnx", "onnx").OnnxFile.read(path)
        return cast(tuple[str, dict[str, Any], int] | None, model_file.trained_on)
    return None if is_foreign(path) else read_policy_file(path).trained_on()
