"""The SB3 model that a config describes."""

import warnings
from typing import Any

import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from ludotheque.core.game import Game
from ludotheque_training.ppo.imitation import TeachablePPO
from ludotheque_training.ppo.policies import LegalPolicy, ModuleActorCritic, QuickPolicy
from ludotheque_training.ppo.rollouts import CompactBuffer
from ludotheque_training.run.config import game_of
from ludotheque_training.run.machine import check_device
from ludotheque_training.run.sections import value_at
from ludotheque_training.run.settings import PPO, Config

__all__ = ["QuickPolicy", "build_model", "set_schedules"]  # checkpoints of format 1 name the first

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}


def _uses_bfloat16(config: Config, device: torch.device) -> bool:
    if config.precision != "auto":
        return config.precision == "bfloat16"
    is_users_own = ":" in (config.network.module or "")  # not every module works in bfloat16
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and not is_users_own and bool(supported())


def _policy_of(config: Config, game: Game[Any]) -> tuple[type[LegalPolicy], dict[str, Any]]:
    """The policy's class, and all the arguments that `MaskablePPO.load` needs to make it again."""
    network = config.network
    if network.module:
        recipe = {"game": config.game, "options": config.options}
        recipe |= {"module": network.module, "arguments": network.arguments}
        return ModuleActorCritic, {"recipe": recipe}
    return QuickPolicy, {
        "net_arch": {"pi": network.policy, "vf": network.value},
        "activation_fn": _ACTIVATIONS[network.activation],
        "local": {"windows": game.windows(), "widths": network.local} if network.local else None,
        "symmetries": list(map(tuple, game.symmetries())) if network.symmetric else None,
    }


def set_schedules(model: TeachablePPO, ppo: PPO, progress: float) -> None:
    """Give `model` the values that the schedules of `ppo` have at `progress`."""
    # `MaskablePPO.load` makes its schedule anew from `learning_rate`.
    model.learning_rate = value_at(ppo.learning_rate, progress)
    model.lr_schedule = ConstantSchedule(model.learning_rate)
    model.clip_range = ConstantSchedule(value_at(ppo.clip_range, progress))
    model.ent_coef = value_at(ppo.ent_coef, progress)


def build_model(config: Config, env: VecEnv) -> TeachablePPO:
    """A new model for `config`, that trains in `env`."""
    game = game_of(config)
    device = check_device(config.device)
    policy, settings = _policy_of(config, game)
    optimiser = {"eps": 1e-5, "fused": device.type in ("cpu", "cuda")}
    with warnings.catch_warnings():
        # SB3 advises against a GPU for small networks, but the user has asked for it.
        warnings.filterwarnings("ignore", "You are trying to run")
        model = TeachablePPO(
            policy,
            env,
            seed=config.seed % 2**32,
            device=device,
            rollout_buffer_class=CompactBuffer,
            stats_window_size=2000,
            policy_kwargs={**settings, "optimizer_kwargs": optimiser},
            **config.ppo.model_dump(exclude={"learning_rate", "ent_coef", "clip_range"}),
        )
    set_schedules(model, config.ppo, 0.0)
    model.set_logger(Logger(None, []))
    assert isinstance(model.policy, LegalPolicy)
    model.policy.uses_bfloat16 = _uses_bfloat16(config, device)
    return model
