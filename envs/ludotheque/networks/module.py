"""Any torch module as a policy. It needs torch."""

import copy
import inspect
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import nn

from ludotheque.core.game import Game
from ludotheque.games import registered_class
from ludotheque.networks.base import ROWS_AT_ONCE, Tensor, TrainedPolicy, ValueMeaning
from ludotheque.networks.files import PolicyFile, policy_bytes, undeclared_meaning
from ludotheque.networks.residual import Residual
from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.importing import import_callable

_SHIPPED = {"residual": Residual}


def make_module(name: str, arguments: Mapping[str, Any], game: Game[Any]) -> nn.Module:
    """`Class(game, **arguments)`, for a `name` that is `residual` or `module:Class`.

    It is tried on a few observations, so that a mistake shows before training does.
    """
    if name not in _SHIPPED and ":" not in name:
        raise unknown("network", name, [*_SHIPPED, "module:Class"])
    kind = _SHIPPED.get(name) or import_callable(name)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InputError(f"{name} is not a subclass of torch.nn.Module")
    try:
        inspect.signature(kind).bind(game, **arguments)
    except TypeError as error:
        raise InputError(f"{name} must be callable as Class(game, **arguments): {error}") from None
    module: nn.Module = kind(game, **arguments)
    for parameter in module.parameters():  # on mps, torch 2.8 misreads weights that are strided
        parameter.data = parameter.data.contiguous()
    _try_out(name, module, game)
    return module


def _try_out(name: str, module: nn.Module, game: Game[Any]) -> None:
    observations = torch.tensor(game.initial_state(0).observe()).float().repeat(3, 1)
    try:
        with torch.no_grad():
            outputs = module.eval()(observations)
    except RuntimeError as error:
        raise InputError(
            f"{name} fails on float32 observations of shape {tuple(observations.shape)}: {error}"
        ) from error
    module.train()
    parts = outputs if isinstance(outputs, tuple | list) else [outputs]
    shapes = [tuple(part.shape) if torch.is_tensor(part) else type(part).__name__ for part in parts]
    if shapes != [(3, game.num_actions), (3,)]:
        raise InputError(
            f"{name} must return logits (n, {game.num_actions}) and values (n,), "
            f"but for n = 3 it returned {' and '.join(map(str, shapes))}"
        )
    for key, value in module.state_dict().items():
        if not (torch.is_tensor(value) and value.isfinite().all()) or value.is_complex():
            raise InputError(
                f"{name}: a policy file holds only tensors of finite real numbers, and {key} is "
                "not one; if it is a constant, register it with persistent=False"
            )


def _stored(tensor: torch.Tensor, dtype: DTypeLike) -> NDArray[Any]:
    if tensor.is_floating_point():
        return np.array(tensor.float().numpy(force=True), dtype, order="C")
    return np.array(tensor.numpy(force=True), np.int64, order="C")


@dataclass(frozen=True)
class ModulePolicy(TrainedPolicy):
    """A torch `network`, with the `module` name and the `arguments` that make another like it.

    The network gives its values in units of `value_scale`.
    """

    module: str
    arguments: dict[str, Any]
    network: nn.Module
    sizes: tuple[int, int]
    value_scale: float = 1.0

    @classmethod
    def of(
        cls,
        game: Game[Any],
        module: str,
        arguments: Mapping[str, Any],
        weights: Mapping[str, torch.Tensor],
        meaning: ValueMeaning,
        value_scale: float = 1.0,
    ) -> Self:
        """A new `module` for `game`, made with `arguments`, that holds a copy of `weights`."""
        with torch.random.fork_rng(devices=[]):  # making it must not disturb a seeded run
            network = make_module(module, arguments, game)
        try:
            network.load_state_dict(weights)
        except RuntimeError as error:
            reason = shorten(" ".join(str(error).split()), 400)
            raise InputError(f"its weights do not fit {module} as it is now: {reason}") from None
        return cls(
            game.name,
            game.changed_options(),
            game.version,
            module,
            dict(arguments),
            network.eval(),
            (game.observation_size, game.num_actions),
            float(value_scale),
            declared_values=meaning,
        )

    @classmethod
    def from_file(cls, file: PolicyFile, trust: bool = False) -> Self:
        """The network in a `file` that has been read. It imports the module that the file names.

        With `trust`, it also imports the module of the file's game.
        """
        name, options, version = file.trained_on()
        module, arguments = file.entry("module", str), file.entry("arguments", dict)
        declared, value_scale = file.declared_values(), file.entry("value_scale", float)
        is_from_search = not declared and file.entry("values_every_turn", bool)
        if not all(np.isfinite(tensor).all() for tensor in file.tensors.values()):
            raise InputError(f"{file.path} is damaged: it holds values that are not finite")
        weights = {key: torch.tensor(tensor) for key, tensor in file.tensors.items()}
        try:
            game = registered_class(name, version, trust)(**options)
            meaning = declared or undeclared_meaning(game, is_from_search, lacks_seats=False)
            return cls.of(game, module, arguments, weights, meaning, value_scale).read_from(
                file.path
            )
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from error

    @property
    def shape(self) -> tuple[int, int]:
        return self.sizes

    def __getstate__(self) -> dict[str, Any]:
        # A worker that it is sent to may have no GPU.
        return vars(self) | {"network": copy.deepcopy(self.network).cpu()}

    def outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        given = self._as_floats(observations)
        rows, batch = given.reshape(-1, self.shape[0]), given.shape[:-1]
        logits = np.empty((len(rows), self.shape[1]), np.float32)
        values = np.empty(len(rows), np.float32)
        device = next(self.network.parameters(), torch.empty(0)).device
        with torch.no_grad():
            for first in range(0, len(rows), ROWS_AT_ONCE):
                part = slice(first, first + ROWS_AT_ONCE)
                found = self.network(torch.tensor(rows[part], device=device))
                logits[part], values[part] = (each.float().numpy(force=True) for each in found)
        values *= self.value_scale
        return logits.reshape(*batch, self.shape[1]), values.reshape(batch)

    def to_bytes(self, dtype: DTypeLike = np.float32) -> bytes:
        header = {
            "module": self.module,
            "arguments": self.arguments,
            "value_scale": self.value_scale,
        }
        tensors = {key: _stored(value, dtype) for key, value in self.network.state_dict().items()}
        return policy_bytes(self, header, tensors)


class _Exported(nn.Module):
    def __init__(self, network: nn.Module, masked_logit: float, value_scale: float) -> None:
        super().__init__()
        self.network, self._masked_logit, self._value_scale = network, masked_logit, value_scale

    def forward(self, observation: torch.Tensor, action_mask: torch.Tensor) -> Any:
        logits, values = self.network(observation)
        logits = logits.masked_fill(~action_mask, self._masked_logit)
        return logits, values * self._value_scale, logits.softmax(dim=1)


def onnx_model(
    policy: Any, inputs: Sequence[str], outputs: Sequence[str], masked_logit: float
) -> Any:
    """The ONNX model of a `policy` that has a torch `network`, through torch's own exporter.

    The `inputs` name the observations and the masks, and the `outputs` the logits, the values and
    the probabilities.
    """
    entries, actions = policy.shape
    example = torch.zeros(3, entries), torch.ones(3, actions, dtype=torch.bool)
    module = _Exported(policy.network, masked_logit, getattr(policy, "value_scale", 1.0))
    batch = {0: torch.export.Dim("batch")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists libraries that it misses
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about torch's own insides
            program = torch.onnx.export(
                module.eval(),
                example,
                input_names=inputs,
                output_names=outputs,
                dynamic_shapes=[batch, batch],
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).splitlines()[0]
        raise InputError(f"torch cannot export this network: {shorten(reason, 400)}") from error
    assert program
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # the exporter notes the paths of the source files there
    return model
