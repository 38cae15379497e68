"""SB3's masked policy made quicker, over its own perceptrons or over any torch module.

Checkpoints pickle these classes by name, so they cannot move.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from ludotheque.core.arrays import legal_pairs
from ludotheque.core.game import Symmetry
from ludotheque.games import make_game
from ludotheque.jit.compiler import GAMELESS, Ints, IntTable
from ludotheque.networks.base import NotFiniteError
from ludotheque.networks.module import make_module
from ludotheque_training.ppo.layers import LocalScorer, Ranges, Rescale, SparseInput, tie_weights

_MASKED = -1e8  # the logit of an illegal action, as in SB3


def linear_layers(policy: MaskableActorCriticPolicy) -> tuple[list[nn.Linear], list[nn.Linear]]:
    """The actor's layers and the critic's, in a `policy` that has no others."""
    actor = [*policy.mlp_extractor.policy_net, policy.action_net]
    critic = [*policy.mlp_extractor.value_net, policy.value_net]
    return (
        [layer for layer in actor if isinstance(layer, nn.Linear)],
        [layer for layer in critic if isinstance(layer, nn.Linear)],
    )


class LegalPolicy(MaskableActorCriticPolicy):
    """SB3's loss, with the softmax taken over the legal actions alone.

    A few of the hundreds of actions are legal, and SB3 normalises all of them several times. Only
    training takes the quick way; `predict` is SB3's own, in float32.

    The network's values are multiplied by `value_scale`, so that it learns numbers near 1 whatever
    the units of the payoffs.
    """

    uses_bfloat16 = False

    def __init__(self, *args: Any, value_scale: float = 1.0, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.value_scale = value_scale

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"value_scale": self.value_scale}

    @abstractmethod
    def _scores(self, observations: Tensor, rows: Ints, actions: Ints) -> tuple[Tensor, Tensor]:
        """Give the logits, which need be right only for these pairs, and a column of values."""

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16)

    def _outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Give the values, each row's legal actions padded with -1, and their log probabilities."""
        rows, actions = self._legal_pairs(observations, masks)
        logits, values = self._scores(observations, rows, actions)
        legal = torch.as_tensor(_padded(rows, actions, len(logits)), device=self.device)
        logits = logits.gather(1, legal.clamp(min=0)).masked_fill(legal < 0, _MASKED)
        return values * self.value_scale, legal, logits.log_softmax(dim=1)

    def _legal_pairs(self, observations: Tensor, masks: Any) -> tuple[Ints, Ints]:
        """List the rows and actions that are legal. NumPy does it many times faster than torch."""
        if masks is None:
            masks = np.ones((len(observations), self.action_dist.action_dim))  # type: ignore[attr-defined]
        return legal_pairs(masks.cpu() if isinstance(masks, Tensor) else masks)

    def _masked(self, logits: Tensor, masks: Any) -> MaskableDistribution:
        distribution = self.action_dist.proba_distribution(action_logits=logits)
        distribution.apply_masking(masks)
        return distribution

    def check_sound(self, observations: Any, masks: Any) -> None:
        """Raise NotFiniteError if the outputs for these `observations` have blown up."""
        self.set_training_mode(False)
        inputs = torch.as_tensor(observations, device=self.device)
        with torch.no_grad():
            outputs = self._scores(inputs, *self._legal_pairs(inputs, masks))
        if not all((part.abs() < -_MASKED / 100).all() for part in outputs):
            raise NotFiniteError("the network's outputs have blown up")

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, legal, log_chances = self._outputs(obs, action_masks)
        if deterministic:
            picks = log_chances.argmax(dim=1, keepdim=True)
        else:
            running = log_chances.softmax(dim=1).cumsum(dim=1)
            drawn = torch.rand_like(running[:, :1]) * running[:, -1:]
            picks = (running < drawn).sum(dim=1, keepdim=True)
        actions = legal.gather(1, picks)[:, 0]
        if actions.min() < 0:
            raise NotFiniteError("the network's outputs have blown up")
        return actions, values, log_chances.gather(1, picks)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        values, legal, log_chances = self._outputs(obs, action_masks)
        picks = (legal == actions[:, None]).to(torch.uint8).argmax(dim=1, keepdim=True)
        entropy = -(log_chances.softmax(dim=1) * log_chances).sum(dim=1)
        return values, log_chances.gather(1, picks)[:, 0], entropy


class QuickPolicy(LegalPolicy):
    """SB3's perceptrons, with a `local` network beside them or weights tied by `symmetries`.

    `ranges` are those of the entries of real-valued observations.
    """

    def __init__(
        self,
        *args: Any,
        local: dict[str, Any] | None = None,
        symmetries: list[Any] | None = None,
        ranges: Ranges | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._extras = {"local": local, "symmetries": symmetries, "ranges": ranges}
        self.rescale = Rescale(ranges)
        self.local = None
        if local:
            self.local = LocalScorer(**local, activation=self.activation_fn, ranges=ranges)
            self.optimizer.add_param_group({"params": self.local.parameters()})
        if symmetries:
            tie_weights(*linear_layers(self), [Symmetry(*each) for each in symmetries])

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._extras

    def _hidden(self, observations: Tensor) -> list[Tensor]:
        """The last hidden layer of the actor, and of the critic."""
        networks: list[Any] = [[*self.mlp_extractor.policy_net], [*self.mlp_extractor.value_net]]
        if observations.dtype != torch.int8 or self.device.type != "cpu" or not all(networks):
            return list(self.mlp_extractor(self.rescale(observations)))
        inputs, outputs = SparseInput.of(observations), []
        for first, *later in networks:
            values = inputs.linear(first)
            for layer in later:
                values = values.relu_() if isinstance(layer, nn.ReLU) else layer(values)
            outputs.append(values)
        return outputs

    def _logits(self, observations: Tensor, actor: Tensor, rows: Ints, actions: Ints) -> Tensor:
        logits: Tensor = self.action_net(actor).float()
        if not self.local:
            return logits
        entries = torch.as_tensor(rows * logits.shape[1] + actions, device=self.device)
        scores = self.local(observations, rows, actions)
        return logits.ravel().index_add(0, entries, scores).view_as(logits)

    def _scores(self, observations: Tensor, rows: Ints, actions: Ints) -> tuple[Tensor, Tensor]:
        with self._precision():
            actor, critic = self._hidden(observations)
            logits = self._logits(observations, actor, rows, actions)
        return logits, self.value_net(critic.float())

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        actor = self.mlp_extractor.forward_actor(self.rescale(obs))
        logits = self._logits(obs, actor, *self._legal_pairs(obs, action_masks))
        return self._masked(logits, action_masks)

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.value_net(self.mlp_extractor.forward_critic(self.rescale(obs)))
        return values * self.value_scale


class ModuleActorCritic(LegalPolicy):
    """A torch module. `recipe` has its `module` and `arguments`, and its `game` and `options`."""

    def __init__(self, *args: Any, recipe: dict[str, Any], **kwargs: Any) -> None:
        self._recipe = recipe
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        recipe = self._recipe
        game = make_game(recipe["game"], **recipe["options"])
        self.network = make_module(recipe["module"], recipe["arguments"], game)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"recipe": self._recipe}

    def _scores(self, observations: Tensor, rows: Ints, actions: Ints) -> tuple[Tensor, Tensor]:
        with self._precision():
            logits, values = self.network(observations.float())
        return logits.float(), values.float()[:, None]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self._masked(self.network(obs.float())[0], action_masks)

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.network(obs.float())[1]
        return values[:, None] * self.value_scale


def _fill_rows(rows: Ints, actions: Ints, legal: IntTable) -> None:
    place = 0
    for pair in range(len(rows)):
        place = place + 1 if pair and rows[pair] == rows[pair - 1] else 0
        legal[rows[pair], place] = actions[pair]


def _padded(rows: Ints, actions: Ints, count: int) -> IntTable:
    legal = np.full((count, np.bincount(rows, minlength=1).max()), -1, np.int64)
    GAMELESS[_fill_rows](rows, actions, legal)
    return legal
