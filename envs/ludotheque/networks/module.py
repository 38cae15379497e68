"""Any torch module as a policy. It needs torch."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import nn

from ludotheque.core.game import Game
from ludotheque.games import registered_class
from ludotheque.networks.base import Tensor, TrainedPolicy, ValueMeaning
from ludotheque.networks.files import PolicyFile, policy_bytes
from ludotheque.networks.residual import Residual
from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.importing import import_callable

_SHIPPED = {"residual": Residual}
_ROWS_AT_ONCE = 512  # a convolution's activations then stay small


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
    """A torch `network`, with the `module` name and the `arguments` that make another like it."""

    module: str
    arguments: dict[str, Any]
    network: nn.Module
    sizes: tuple[int, int]

    @classmethod
    def of(
        cls,
        game: Game[Any],
        module: str,
        arguments: Mapping[str, Any],
        weights: Mapping[str, torch.Tensor],
        meaning: ValueMeaning,
    ) -> Self:
        """A new `module` for `game`, made with `arguments`, that holds a copy of `weights`."""
        with torch.random.fork_rng(devices=[]):  # making it must not disturb a seeded run
            network = make_module(module, arguments, game)
        try:
            network.load_state_dict(weights)
        except RuntimeError as error:
            reason = shorten(" ".join(str(error).split()), 400)
            raise InputError(f"its weights do not fit {module} as it is now: {reason}") from None
        trained_on = game.name, game.changed_options(), game.version
        sizes = game.observation_size, game.num_actions
        return cls(
            *trained_on, module, dict(arguments), network.eval(), sizes, declared_values=meaning
        )

    @classmethod
    def from_file(cls, file: PolicyFile) -> Self:
        """The network in a `file` that has been read. It imports the module that the file names."""
        name, options, version = file.trained_on()
        module, arguments = file.entry("module", str), file.entry("arguments", dict)
        declared = file.declared_values()
        teacher = None if declared or not file.entry("values_every_turn", bool) else "gumbel"
        if not all(np.isfinite(tensor).all() for tensor in file.tensors.values()):
            raise InputError(f"{file.path} is damaged: it holds values that are not finite")
        weights = {key: torch.tensor(tensor) for key, tensor in file.tensors.items()}
        try:
            game = registered_class(name, version)(**options)
            meaning = declared or ValueMeaning.before_format_3(game, teacher)
            return cls.of(game, module, arguments, weights, meaning)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from error

    @property
    def shape(self) -> tuple[int, int]:
        return self.sizes

    def __getstate__(self) -> dict[str, Any]:
        # A worker that it is sent to may have no GPU.
        return vars(self) | {"network": copy.deepcopy(self.network).cpu()}

    def outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        given = np.asarray(observations)
        if given.shape[-1:] != self.shape[:1]:
            raise InputError(
                f"expected observations of {self.shape[0]} entries, not of shape {given.shape}"
            )
        rows, batch = given.reshape(-1, self.shape[0]), given.shape[:-1]
        logits = np.empty((len(rows), self.shape[1]), np.float32)
        values = np.empty(len(rows), np.float32)
        device = next(self.network.parameters(), torch.empty(0)).device
        with torch.no_grad():
            for first in range(0, len(rows), _ROWS_AT_ONCE):
                part = slice(first, first + _ROWS_AT_ONCE)
                found = self.network(torch.from_numpy(rows[part].astype(np.float32)).to(device))
                logits[part], values[part] = (each.float().numpy(force=True) for each in found)
        return logits.reshape(*batch, self.shape[1]), values.reshape(batch)

    def values(self, observations: Any) -> Tensor:
        return self.outputs(observations, None)[1]

    def to_bytes(self, dtype: DTypeLike = np.float32) -> bytes:
        header = {"module": self.module, "arguments": self.arguments}
        tensors = {key: _stored(value, dtype) for key, value in self.network.state_dict().items()}
        return policy_bytes(self, header, tensors)
