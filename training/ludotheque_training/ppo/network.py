"""The torch side: SB3's masked policy made quicker, and the model that a config describes."""

import warnings
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from ludotheque.core.arrays import legal_pairs
from ludotheque.jit.compiler import GAMELESS, Ints, IntTable
from ludotheque.support.errors import InputError
from ludotheque_training.ppo.export import linear_layers
from ludotheque_training.ppo.imitation import TeachablePPO
from ludotheque_training.ppo.local import LocalScorer
from ludotheque_training.ppo.rollouts import CompactBuffer
from ludotheque_training.ppo.symmetry import tie_weights
from ludotheque_training.run.config import game_of
from ludotheque_training.run.machine import check_device
from ludotheque_training.run.settings import Config
from ludotheque_training.run.sparse import Ones

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}
_MAX_ROLLOUT_BYTES = 8 << 30


class QuickPolicy(MaskableActorCriticPolicy):
    """SB3's network and loss, with the softmax taken over the legal actions alone.

    A few of the hundreds of actions are legal, and SB3 normalises all of them several times. Only
    training takes the quick way; `predict` is SB3's own, in float32.
    """

    uses_bfloat16 = False

    def __init__(self, *args: Any, local: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.local = LocalScorer(**local, activation=self.activation_fn) if local else None
        if self.local:
            self.optimizer.add_param_group({"params": self.local.parameters()})

    def _hidden(self, observations: Tensor) -> list[Tensor]:
        """The last hidden layer of the actor, and of the critic."""
        networks: list[Any] = [[*self.mlp_extractor.policy_net], [*self.mlp_extractor.value_net]]
        if self.device.type != "cpu" or not all(networks):
            return list(self.mlp_extractor(observations.float()))
        ones, outputs = Ones.of(observations), []
        for first, *later in networks:
            values = ones.through(first)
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

    def _outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        """The values; and for each row, its legal actions padded with -1 and their log chances."""
        rows, actions = self._legal_pairs(observations, masks)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16):
            actor, critic = self._hidden(observations)
            logits = self._logits(observations, actor, rows, actions)
        legal = torch.as_tensor(_padded(rows, actions, len(logits)), device=self.device)
        logits = logits.gather(1, legal.clamp(min=0)).masked_fill(legal < 0, -1e8)
        return self.value_net(critic.float()), legal, logits.log_softmax(dim=1)

    def _legal_pairs(self, observations: Tensor, masks: Any) -> tuple[Ints, Ints]:
        """In NumPy, which finds the ones in a mask many times faster than torch."""
        if masks is None:
            masks = np.ones((len(observations), self.action_net.weight.shape[0]))  # type: ignore[index]
        return legal_pairs(masks.cpu() if isinstance(masks, Tensor) else masks)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        actor = self.mlp_extractor.forward_actor(obs.float())
        logits = self._logits(obs, actor, *self._legal_pairs(obs, action_masks))
        distribution = self.action_dist.proba_distribution(action_logits=logits)
        distribution.apply_masking(action_masks)
        return distribution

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
        return legal.gather(1, picks)[:, 0], values, log_chances.gather(1, picks)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        values, legal, log_chances = self._outputs(obs, action_masks)
        picks = (legal == actions[:, None]).to(torch.uint8).argmax(dim=1, keepdim=True)
        entropy = -(log_chances.softmax(dim=1) * log_chances).sum(dim=1)
        return values, log_chances.gather(1, picks)[:, 0], entropy


def _fill_rows(rows: Ints, actions: Ints, legal: IntTable) -> None:
    place = 0
    for pair in range(len(rows)):
        place = place + 1 if pair and rows[pair] == rows[pair - 1] else 0
        legal[rows[pair], place] = actions[pair]


def _padded(rows: Ints, actions: Ints, count: int) -> IntTable:
    legal = np.full((count, np.bincount(rows, minlength=1).max()), -1, np.int64)
    GAMELESS[_fill_rows](rows, actions, legal)
    return legal


def _has_quick_bfloat16(device: torch.device) -> bool:
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and bool(supported())


def build_model(config: Config, env: VecEnv) -> TeachablePPO:
    """The schedules' values are set before each rollout."""
    game, network = game_of(config), config.network
    rollout_bytes = config.rollout_size * (game.observation_size + 4 * game.num_actions)
    if rollout_bytes > _MAX_ROLLOUT_BYTES:
        raise InputError(
            f"a rollout of num_envs × ppo.n_steps would take {rollout_bytes >> 20:,} MB, "
            f"and the limit is {_MAX_ROLLOUT_BYTES >> 20:,}"
        )
    device = check_device(config.device)
    local = {"windows": game.windows(), "widths": network.local} if network.local else None
    with warnings.catch_warnings():
        # SB3 advises against a GPU for small networks, but the user has asked for it.
        warnings.filterwarnings("ignore", "You are trying to run")
        model = TeachablePPO(
            QuickPolicy,
            env,
            seed=config.seed % 2**32,
            device=device,
            rollout_buffer_class=CompactBuffer,
            stats_window_size=2000,
            policy_kwargs={
                "net_arch": {"pi": network.policy, "vf": network.value},
                "activation_fn": ACTIVATIONS[network.activation],
                "local": local,
                "optimizer_kwargs": {"eps": 1e-5, "fused": device.type in ("cpu", "cuda")},
            },
            **config.ppo.model_dump(exclude={"learning_rate", "ent_coef"}),
        )
    model.set_logger(Logger(None, []))
    assert isinstance(model.policy, QuickPolicy)
    model.policy.uses_bfloat16 = config.precision == "bfloat16" or (
        config.precision == "auto" and _has_quick_bfloat16(device)
    )
    if network.symmetric:
        tie_weights(*linear_layers(model.policy), game.symmetries())
    return model
