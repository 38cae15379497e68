"""PPO against a league of fixed agents and its own snapshots."""

import copy
import io
import json
import math
import pickle
import warnings
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from torch import nn

from ludotheque.core.game import Game
from ludotheque.networks.base import InputRange, NotFiniteError, TrainedPolicy, ValueMeaning
from ludotheque.networks.module import ModulePolicy
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError, Setting
from ludotheque_training.ppo.export import export_policy, import_policy
from ludotheque_training.ppo.layers import Ranges
from ludotheque_training.ppo.league import League, typical_return
from ludotheque_training.ppo.policies import LegalPolicy, ModuleActorCritic, QuickPolicy
from ludotheque_training.ppo.rollouts import CompactBuffer, TeachablePPO
from ludotheque_training.ppo.settings import PPOConfig, PPOSettings
from ludotheque_training.run.config import game_of, load_config, stored_policy
from ludotheque_training.run.learner import (
    Learner,
    Stretch,
    Update,
    check_device,
    export_module,
    import_module_weights,
)
from ludotheque_training.run.settings import value_at
from ludotheque_training.vec_env import SeatVecEnv

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}
_LEAGUE_ENTRY, _AVERAGE_ENTRY = "league.json", "average.pt"  # SB3 would load any .pth
_EPISODE_REWARD = "rollout/ep_rew_mean"
_CHECKED_GAMES = 64
_TRAINING_SEEDS = 1 << 62  # and up; an evaluation's games have seeds far below


class PPOLearner(Learner):
    """Its part of the checkpoint is what `MaskablePPO.save` writes, so SB3 can load it."""

    config: PPOConfig
    curves: Mapping[str, str] = {_EPISODE_REWARD: "Mean reward of training episodes"}

    def __init__(self, config: PPOConfig, folder: Path | None, address: str | None = None) -> None:
        if address is not None:
            raise InputError(
                f"{Setting('address')} is for algorithm: alphazero; PPO trains on one machine"
            )
        super().__init__(config, folder)
        self._game, self._league = game_of(config), League(config)
        self._league.try_out()
        self.curriculum = self._league.curriculum
        self._meaning = ValueMeaning.learnt(self._league.game, None)
        self._env = SeatVecEnv(self._league, dtype=self._game.observation_dtype)
        self._model = build_model(config, self._env)
        self._model.lessons = self._league.lessons
        self._snapshots: list[str] = []
        self.steps_multiple = config.rollout_size
        assert isinstance(self._model.policy, LegalPolicy)
        self._network = self._model.policy
        self._average = copy.deepcopy(self._network) if config.averaging else self._network
        self.precision = "bfloat16" if self._network.uses_bfloat16 else "float32"
        self._set_value_scale(typical_return(self._league.game))

    def _set_value_scale(self, scale: float) -> None:
        """Have the critic, and its loss, work in units of `scale`."""
        self._network.value_scale = self._average.value_scale = scale
        self._model.policy_kwargs["value_scale"] = scale
        self._model.vf_coef = self.config.ppo.vf_coef / scale**2

    def start_from(self, policy: TrainedPolicy) -> None:
        if isinstance(self._network, ModuleActorCritic):
            import_module_weights(self._network.network, policy)
            assert isinstance(policy, ModulePolicy)
            self._set_value_scale(policy.value_scale)
        elif (theirs := self._outline(policy)) != (ours := self._outline(self.policy())):
            raise InputError(f"init: that policy has {theirs}, but this run has {ours}")
        else:
            assert isinstance(policy, Policy)
            import_policy(self._model, policy)
        self._average.load_state_dict(self._network.state_dict())

    def _outline(self, policy: TrainedPolicy) -> str:
        layers = self.config.layers_of(policy) if isinstance(policy, Policy) else {}
        return str(layers)[1:-1].replace("'", "") or "another kind of network"

    def restore(self, entries: Mapping[str, bytes]) -> None:
        def tensors(name: str) -> Any:
            try:
                return torch.load(io.BytesIO(entries[name]), "cpu", weights_only=True)
            except pickle.UnpicklingError:
                raise ValueError("it holds more than weights") from None

        self._model.set_parameters(
            {it: tensors(f"{it}.pth") for it in ("policy", "policy.optimizer")}
        )
        if self.config.averaging:
            self._average.load_state_dict(tensors(_AVERAGE_ENTRY))
        stored = json.loads(entries[_LEAGUE_ENTRY])
        self._set_value_scale(stored.get("value_scale", 1.0))
        self._snapshots = stored["snapshots"]
        for number in range(len(self._snapshots))[-self.config.self_play.pool_size :]:
            assert self.folder
            path = self.folder / "snapshots" / self._snapshots[number]
            self._league.add_snapshot(number, stored_policy(self.config, path))
        self._league.scores[:] = stored["opponent_scores"]

    def begin(self, steps: int, seed: int) -> None:
        """The games that were in progress at the checkpoint are dealt anew."""
        config = self.config
        if not (steps or config.init or config.imitation.share):
            self._league.warn_if_nothing_is_paid()
        self._model.num_timesteps = steps
        self._model.set_random_seed(seed % 2**32)
        self._env.seed(_TRAINING_SEEDS + seed)
        if self.folder:
            for path in self.folder.glob(f"snapshots/{'[0-9]' * 10}.safetensors"):
                if path.name not in self._snapshots:  # taken after the checkpoint
                    path.unlink()
        if config.has_self_play and not self._snapshots:
            self._take_snapshot()

    def update(self, progress: float) -> Update:
        """Collect one rollout, and learn from it for some epochs of minibatches."""
        model = self._model
        self._league.set_progress(progress)
        _set_schedules(model, self.config.ppo, progress)
        model.learn(self.config.rollout_size, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]

        row = {name: float(value) for name, value in model.logger.name_to_value.items()}
        row["train/ent_coef"] = model.ent_coef
        if not math.isfinite(row["train/loss"]):
            raise NotFiniteError("the loss is not finite")
        # The last step of the optimiser comes after the last loss, and must not be saved unseen.
        self._network.check_sound(*self._league.observe(self._league.games.rows[:_CHECKED_GAMES]))
        if episodes := model.ep_info_buffer:
            row[_EPISODE_REWARD] = fmean(episode["r"] for episode in episodes)
            row["rollout/ep_len_mean"] = fmean(episode["l"] for episode in episodes)
        return Update(self.config.rollout_size, row)

    def after_update(self, stretch: Stretch) -> None:
        if self.config.averaging:
            self._update_average(stretch)
        snapshots = self.config.self_play.snapshots
        if self.config.has_self_play and (not snapshots or stretch.passes_mark(snapshots)):
            self._take_snapshot()

    def _update_average(self, stretch: Stretch) -> None:
        """Self-play circles around an equilibrium, so its recent weights' mean lies nearer."""
        span = self.config.averaging * stretch.after  # of the run, over which weights are averaged
        share = min(float((stretch.after - stretch.before) / span), 1.0)
        weights = self._network.state_dict()
        for name, mean in self._average.state_dict().items():
            latest = weights[name]
            mean.copy_(mean.lerp(latest, share) if mean.is_floating_point() else latest)

    def _take_snapshot(self) -> None:
        """Put the policy in the pool. If the run keeps no snapshots, it replaces the last one."""
        policy, name = self._exported(self._network), f"{self._model.num_timesteps:010}.safetensors"
        self._league.add_snapshot(len(self._snapshots), policy)
        if self.config.self_play.snapshots:
            if self.folder:
                (self.folder / "snapshots").mkdir(exist_ok=True)
                policy.save(self.folder / "snapshots" / name)
            self._snapshots.append(name)

    def policy(self) -> TrainedPolicy:
        return self._exported(self._average)

    def _exported(self, network: LegalPolicy) -> TrainedPolicy:
        if isinstance(network, ModuleActorCritic):
            scale = network.value_scale
            return export_module(network.network, self.config, self._game, self._meaning, scale)
        return export_policy(network, self._game, self._meaning)

    def save(self) -> dict[str, bytes]:
        archive = io.BytesIO()
        self._model.save(archive, exclude=["_last_obs", "_last_episode_starts", "ep_info_buffer"])
        with zipfile.ZipFile(archive) as zipped:
            entries = {name: zipped.read(name) for name in zipped.namelist()}
        if self.config.averaging:
            torch.save(self._average.state_dict(), weights := io.BytesIO())
            entries[_AVERAGE_ENTRY] = weights.getvalue()
        league = {
            "snapshots": self._snapshots,
            "opponent_scores": self._league.scores.tolist(),
            "value_scale": self._network.value_scale,
        }
        return {**entries, _LEAGUE_ENTRY: json.dumps(league).encode()}


def build_model(config: PPOConfig, env: VecEnv) -> TeachablePPO:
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
    _set_schedules(model, config.ppo, 0.0)
    model.set_logger(Logger(None, []))
    assert isinstance(model.policy, LegalPolicy)
    model.policy.uses_bfloat16 = _uses_bfloat16(config, device)
    return model


def _uses_bfloat16(config: PPOConfig, device: torch.device) -> bool:
    if config.precision != "auto":
        return config.precision == "bfloat16"
    is_users_own = ":" in (config.network.module or "")  # not every module works in bfloat16
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and not is_users_own and bool(supported())


def _policy_of(config: PPOConfig, game: Game[Any]) -> tuple[type[LegalPolicy], dict[str, Any]]:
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
        "ranges": _observation_ranges(config, game),
    }


def _observation_ranges(config: PPOConfig, game: Game[Any]) -> Ranges | None:
    """The ranges of real-valued observations. Entries that share weights must share a range."""
    if not game.rules.real_observations:
        return None
    lowest, highest = InputRange.of(game)
    if config.network.symmetric:
        images = np.array([symmetry.observation for symmetry in game.symmetries()])
        lowest, highest = lowest[images].min(axis=0), highest[images].max(axis=0)
    return [lowest.tolist(), highest.tolist()]


def _set_schedules(model: TeachablePPO, ppo: PPOSettings, progress: float) -> None:
    """Give `model` the values that the schedules of `ppo` have at `progress`."""
    # `MaskablePPO.load` makes its schedule anew from `learning_rate`.
    model.learning_rate = value_at(ppo.learning_rate, progress)
    model.lr_schedule = ConstantSchedule(model.learning_rate)
    model.clip_range = ConstantSchedule(value_at(ppo.clip_range, progress))
    model.ent_coef = value_at(ppo.ent_coef, progress)


def training_burst(is_native: bool) -> Callable[[], int]:
    """For `ludotheque bench`: an update of the same model, over our VecEnv or single games."""
    config = load_config("quickstart")
    assert isinstance(config, PPOConfig)
    single = partial(gymnasium.make, game_of(config).env_id(), **config.options)
    env = SeatVecEnv(League(config)) if is_native else DummyVecEnv([single] * config.num_envs)
    model = build_model(config, env)

    def run() -> int:
        model.learn(config.rollout_size, reset_num_timesteps=False)
        return config.rollout_size

    return run
