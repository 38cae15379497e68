"""Fitting a network to what the searches found."""

import math
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor, nn

from ludotheque.networks.base import NotFiniteError
from ludotheque_training.alphazero.network import Perceptron
from ludotheque_training.alphazero.replay import Examples
from ludotheque_training.alphazero.settings import AlphaZero

_WEIGHTS, _OPTIMISER = "network.safetensors", "optimiser.safetensors"
_ILLEGAL_LOGIT = -1e4


def losses(
    logits: Tensor, values: Tensor, weights: Tensor, targets: Tensor
) -> tuple[Tensor, Tensor]:
    """The policy's cross-entropy and the value's squared error. `weights` are as in `Examples`."""
    shares = (weights.float() - 1).clamp_(min=0)
    shares /= shares.sum(dim=1, keepdim=True).clamp_(min=1)
    log_chances = logits.masked_fill(weights == 0, _ILLEGAL_LOGIT).log_softmax(dim=1)
    cross_entropy = -torch.dot(shares.ravel(), log_chances.ravel()) / len(shares)
    return cross_entropy, nn.functional.mse_loss(values.reshape(targets.shape), targets)


class Fitter:
    """A `network` on its `device`, with AdamW."""

    def __init__(self, network: nn.Module, device: torch.device, settings: AlphaZero) -> None:
        self.network, self._device = network.to(device), device
        self._value_weight = settings.value_weight
        self._optimiser = torch.optim.AdamW(
            network.parameters(),
            betas=(0.9, 0.99),
            weight_decay=settings.weight_decay,
            fused=device.type in ("cpu", "cuda"),
        )

    def step(self, batch: Examples, learning_rate: float) -> tuple[float, float]:
        """One step of the optimiser. Gives the two `losses` before it."""
        observations, weights, targets = (torch.from_numpy(each).to(self._device) for each in batch)
        self.network.train()
        if not isinstance(self.network, Perceptron):
            observations = observations.float()
        policy_loss, value_loss = losses(*self.network(observations), weights, targets)
        found = policy_loss.item(), value_loss.item()
        if not math.isfinite(sum(found)):
            raise NotFiniteError("the loss is not finite")
        self._optimiser.zero_grad()
        (policy_loss + self._value_weight * value_loss).backward()  # type: ignore[no-untyped-call]
        self._optimiser.param_groups[0]["lr"] = learning_rate
        self._optimiser.step()
        return found

    def save(self) -> dict[str, bytes]:
        """The weights and the optimiser's moments, as entries of a checkpoint."""
        moments = {
            f"{index}.{name}": tensor
            for index, state in self._optimiser.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        return {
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
        self.network.load_state_dict(weights)
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in moments.items():
            index, _, name = key.partition(".")
            state.setdefault(int(index), {})[name] = tensor
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
