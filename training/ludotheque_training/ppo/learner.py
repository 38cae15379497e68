"""PPO against a league of fixed agents and its own snapshots."""

import io
import json
import math
import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

import torch

from ludotheque.networks.base import NotFiniteError, TrainedPolicy
from ludotheque.support.errors import InputError
from ludotheque_training.ppo.dry_run import try_league
from ludotheque_training.ppo.league import League
from ludotheque_training.ppo.network import build_model, set_schedules
from ludotheque_training.ppo.perceptrons import export_policy, import_policy
from ludotheque_training.ppo.policies import LegalPolicy, ModuleActorCritic
from ludotheque_training.run.folder import PROGRESS_ENTRY, RunFolder
from ludotheque_training.run.learner import Learner, Stretch, Update
from ludotheque_training.run.modules import export_module, import_module_weights
from ludotheque_training.run.players import stored_policy
from ludotheque_training.run.settings import Config
from ludotheque_training.vec_env import SeatVecEnv

_LEAGUE_ENTRY = "league.json"
_EPISODE_REWARD = "rollout/ep_rew_mean"
_CHECKED_GAMES = 64
_TRAINING_SEEDS = 1 << 62  # and up; an evaluation's games have seeds far below


class PPOLearner(Learner):
    """Its part of the checkpoint is what `MaskablePPO.save` writes, so SB3 can load it."""

    curves: Mapping[str, str] = {_EPISODE_REWARD: "Mean reward of training episodes"}

    def __init__(self, config: Config, folder: Path, address: str | None = None) -> None:
        if address is not None:
            raise InputError("--address is for algorithm: alphazero; PPO trains on one machine")
        super().__init__(config, folder)
        try_league(config, RunFolder(folder).checkpoint.exists())
        self._league = League(config, self.curriculum)
        self._env = SeatVecEnv(self._league)
        self._model = build_model(config, self._env)
        self._model.lessons = self._league.lessons
        self._snapshots: list[str] = []
        self.steps_multiple = config.rollout_size
        assert isinstance(self._model.policy, LegalPolicy)
        self._network = self._model.policy
        self.precision = "bfloat16" if self._network.uses_bfloat16 else "float32"

    def start_from(self, policy: TrainedPolicy) -> None:
        if isinstance(self._network, ModuleActorCritic):
            import_module_weights(self._network.network, policy)
        else:
            import_policy(self._model, policy, self._league.game)

    def restore(self, entries: Mapping[str, bytes]) -> None:
        try:
            parameters = {
                name: torch.load(io.BytesIO(entries[f"{name}.pth"]), "cpu", weights_only=True)
                for name in ("policy", "policy.optimizer")
            }
        except pickle.UnpicklingError:
            raise ValueError("it holds more than weights") from None
        self._model.set_parameters(parameters)
        stored = json.loads(entries.get(_LEAGUE_ENTRY) or entries[PROGRESS_ENTRY])
        self._snapshots = stored["snapshots"]
        for number in range(len(self._snapshots))[-self.config.self_play.pool_size :]:
            path = self.folder / "snapshots" / self._snapshots[number]
            self._league.add_snapshot(number, stored_policy(self.config, path))
        self._league.scores[:] = stored["opponent_scores"]

    def begin(self, steps: int, seed: int) -> None:
        """The games that were in progress at the checkpoint are dealt anew."""
        self._model.num_timesteps = steps
        self._model.set_random_seed(seed % 2**32)
        self._env.seed(_TRAINING_SEEDS + seed)
        for path in self.folder.glob(f"snapshots/{'[0-9]' * 10}.safetensors"):
            if path.name not in self._snapshots:  # taken after the checkpoint
                path.unlink()
        if self._league.has_self_play and not self._snapshots:
            self._take_snapshot()

    def update(self, progress: float) -> Update:
        """Collect one rollout, and learn from it for some epochs of minibatches."""
        model = self._model
        self._league.set_progress(progress)
        set_schedules(model, self.config.ppo, progress)
        model.learn(self.config.rollout_size, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]

        row = {name: float(value) for name, value in model.logger.name_to_value.items()}
        row["train/ent_coef"] = model.ent_coef
        if not math.isfinite(row["train/loss"]):
            raise NotFiniteError("the loss is not finite")
        # The last step of the optimiser comes after the last loss, and must not be saved unseen.
        self._network.check_sound(*self._league.observe(self._league.table.rows[:_CHECKED_GAMES]))
        if episodes := model.ep_info_buffer:
            row[_EPISODE_REWARD] = fmean(episode["r"] for episode in episodes)
            row["rollout/ep_len_mean"] = fmean(episode["l"] for episode in episodes)
        return Update(self.config.rollout_size, row)

    def after_update(self, stretch: Stretch) -> None:
        if self._league.has_self_play and stretch.passes_mark(self.config.self_play.snapshots):
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        policy, name = self.policy(), f"{self._model.num_timesteps:010}.safetensors"
        (self.folder / "snapshots").mkdir(exist_ok=True)
        policy.save(self.folder / "snapshots" / name)
        self._league.add_snapshot(len(self._snapshots), policy)
        self._snapshots.append(name)

    def policy(self) -> TrainedPolicy:
        if isinstance(self._network, ModuleActorCritic):
            return export_module(self._network.network, self.config, self._league.game)
        return export_policy(self._model, self._league.game)

    def save(self) -> dict[str, bytes]:
        archive = io.BytesIO()
        self._model.save(archive, exclude=["_last_obs", "_last_episode_starts", "ep_info_buffer"])
        with zipfile.ZipFile(archive) as zipped:
            entries = {name: zipped.read(name) for name in zipped.namelist()}
        league = {"snapshots": self._snapshots, "opponent_scores": self._league.scores.tolist()}
        return {**entries, _LEAGUE_ENTRY: json.dumps(league).encode()}
