"""Fitting a network to what the searches found."""

import math
from collections.abc import Mapping

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from ludotheque.jit.compiler import GAMELESS
from ludotheque.jit.workers import Workers
from ludotheque.networks.base import NotFiniteError
from ludotheque_training.alphazero.gradient import (
    BIASES_AT,
    SOURCE,
    VALUE_LAYER,
    WEIGHTS_AT,
    WIDTH,
    FlatBatch,
    add_gradient,
)
from ludotheque_training.alphazero.network import Perceptron
from ludotheque_training.alphazero.replay import Examples
from ludotheque_training.alphazero.settings import AlphaZero

_WEIGHTS, _OPTIMISER = "network.safetensors", "optimiser.safetensors"
_VALUE_SCALE = "value_scale.txt"
_ILLEGAL_LOGIT = -1e4
_SHARDS = 2  # of a batch; fixed, so that the sums do not depend on the threads
_SPARE_BYTES = np.zeros(64, np.uint8)


def _policy_loss(logits: Tensor, weights: Tensor, conviction: float) -> tuple[Tensor, float]:
    """The loss to descend, and the cross-entropy with `weights`, which are as in `Examples`."""
    log_chances = logits.masked_fill(weights == 0, _ILLEGAL_LOGIT).log_softmax(dim=1)

    def cross_entropy(shares: Tensor) -> Tensor:
        shares = shares / shares.sum(dim=1, keepdim=True).clamp_(min=1e-30)
        return -torch.dot(shares.ravel(), log_chances.ravel()) / len(shares)

    levels = (weights.float() - 1).clamp_(min=0)
    leaning = (conviction * log_chances.detach()).clamp_(min=-40).exp()
    return cross_entropy(levels * leaning), cross_entropy(levels).item()


def _value_loss(outputs: Tensor, targets: Tensor, is_logit: bool) -> tuple[Tensor, float]:
    """The loss to descend, and the squared error.

    A logit descends the cross-entropy, which still tells a sure win from a likely one.
    """
    outputs = outputs.reshape(targets.shape)
    error = nn.functional.mse_loss(outputs.tanh() if is_logit else outputs, targets)
    if not is_logit:
        return error, error.item()
    entropy = nn.functional.binary_cross_entropy_with_logits(2 * outputs, (targets + 1) / 2)
    return 2 * entropy, error.item()


def _with_graded_value(network: Perceptron, flat: Tensor) -> Tensor:
    """Upgrade the weights or moments of a checkpoint from before puzzles had a second value."""
    head = network.layout.rows[VALUE_LAYER]
    first, inputs = head[WEIGHTS_AT], network.layout.rows[head[SOURCE]][WIDTH]
    if flat.shape != (len(network.weights) - inputs,):
        return flat
    flat = torch.cat([flat[: first + inputs], flat[first:]])
    flat[head[BIASES_AT] + 1] = flat[head[BIASES_AT]]
    return flat


class Fitter:
    """A `network` on its `device`, with AdamW. On a processor it may use so many `threads`.

    A user's module learns its values in units of `value_scale`.
    """

    def __init__(
        self,
        network: nn.Module,
        device: torch.device,
        settings: AlphaZero,
        threads: int,
        value_scale: float = 1.0,
    ) -> None:
        self.network, self._device, self._settings = network.to(device), device, settings
        self._optimiser = torch.optim.AdamW(
            network.parameters(),
            betas=(0.9, 0.99),
            weight_decay=settings.weight_decay,
            fused=device.type in ("cpu", "cuda"),
        )
        self.value_scale = value_scale
        self._sparsity = settings.sparsity / settings.trunk[0]
        self._workspaces = []
        if isinstance(network, Perceptron) and device.type == "cpu":
            self._workspaces = [network.workspace() for _ in range(_SHARDS)]
            self._workers = Workers(threads, _SHARDS)

    def by_autograd(self, batch: Examples) -> tuple[float, float]:
        """Set the network's gradient for a scaled `batch`, and return the two losses."""
        observations, weights, targets = (torch.from_numpy(each).to(self._device) for each in batch)
        self.network.train()
        logits, values, *first_layer = self.network(observations.float())
        loss, policy_loss = _policy_loss(logits, weights, self._settings.conviction)
        is_squashed = isinstance(self.network, Perceptron) and self.network.is_squashed
        for_values, value_loss = _value_loss(values, targets, is_squashed)
        loss += self._settings.value_weight * for_values
        for units in first_layer:
            loss += self._sparsity * units.sum(dim=1).mean()
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        return policy_loss, value_loss

    def _fill_shards(self, first: int, last: int, batch: FlatBatch) -> None:
        count = len(batch.values)
        factors = self._settings.value_weight, self._sparsity, self._settings.conviction
        for shard in range(first, last):
            work = self._workspaces[shard]
            work.gradient[:] = work.losses[:] = 0
            rows = count * shard // _SHARDS, count * (shard + 1) // _SHARDS
            GAMELESS[add_gradient](work, batch, *rows, *factors)

    def by_kernel(self, batch: Examples) -> tuple[float, float]:
        """The same as `by_autograd`, for the default network on a processor."""
        is_real = batch.observations.dtype == np.float32
        flags = batch.observations != 0 if is_real else batch.observations
        is_nonzero, weights = (np.append(each, _SPARE_BYTES) for each in (flags, batch.weights))
        reals = batch.observations.ravel() if is_real else np.zeros(0, np.float32)
        self._workers.run(self._fill_shards, FlatBatch(is_nonzero, reals, weights, batch.values))
        total, *others = self._workspaces
        for other in others:
            torch.from_numpy(total.gradient).add_(torch.from_numpy(other.gradient))
            total.losses[:] += other.losses
        next(self.network.parameters()).grad = torch.from_numpy(total.gradient)
        return total.losses[0] / len(batch.values), total.losses[1] / len(batch.values)

    def step(self, batch: Examples, learning_rate: float) -> tuple[float, float]:
        """Make one step of the optimiser, and return the policy and value losses before it."""
        if isinstance(self.network, Perceptron):
            inputs = self.network.as_inputs(batch.observations)
            batch = Examples(inputs, batch.weights, self.network.as_targets(batch.values))
        else:
            batch = batch._replace(values=batch.values / np.float32(self.value_scale))
        found = self.by_kernel(batch) if self._workspaces else self.by_autograd(batch)
        if not math.isfinite(sum(found)):
            raise NotFiniteError("the loss is not finite")
        self._optimiser.param_groups[0]["lr"] = learning_rate
        torch.set_flush_denormal(True)  # an idle weight's moments decay into slow, subnormal floats
        try:
            self._optimiser.step()
        finally:
            torch.set_flush_denormal(False)
        return found

    def save(self) -> dict[str, bytes]:
        """The weights and the optimiser's moments, as entries of a checkpoint."""
        moments = {
            f"{index}.{name}": tensor
            for index, state in self._optimiser.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        return {_VALUE_SCALE: repr(self.value_scale).encode()} | {
            entry: safetensors.torch.save(
                {name: each.cpu().contiguous().clone() for name, each in tensors.items()}
            )
            for entry, tensors in ((_WEIGHTS, self.network.state_dict()), (_OPTIMISER, moments))
        }

    def restore(self, entries: Mapping[str, bytes]) -> None:
        """Take back the `entries` that `save` gave."""
        try:
            weights, moments = (
                safetensors.torch.load(entries[key]) for key in (_WEIGHTS, _OPTIMISER)
            )
        except safetensors.SafetensorError as error:
            raise ValueError(str(error)) from error
        self.value_scale = float(entries.get(_VALUE_SCALE, 1))
        if isinstance(self.network, Perceptron) and self.network.has_graded_value:
            for tensors in (weights, moments):
                tensors |= {k: _with_graded_value(self.network, it) for k, it in tensors.items()}
        self.network.load_state_dict(weights)
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in moments.items():
            index, _, name = key.partition(".")
            state.setdefault(int(index), {})[name] = tensor
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
