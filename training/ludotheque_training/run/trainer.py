"""A training run, from top to bottom."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import torch
from stable_baselines3.common.utils import ConstantSchedule
from threadpoolctl import threadpool_limits
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from ludotheque.core.chance import hashed_seed
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError
from ludotheque_training.ppo.export import export_policy
from ludotheque_training.ppo.league import League
from ludotheque_training.ppo.network import build_model
from ludotheque_training.run.folder import Progress, RunFolder
from ludotheque_training.run.sections import value_at
from ludotheque_training.run.settings import Config
from ludotheque_training.run.summary import EPISODE_REWARD, EVALUATION, Summary, draw_curves
from ludotheque_training.run.trials import exact_scores, play_trials
from ludotheque_training.vec_env import SeatVecEnv

_CHECKPOINT_SECONDS = 30
_TRAINING_SEEDS = 1 << 62  # and up; an evaluation's games have seeds far below


def train(
    config: Config, out: str | os.PathLike[str], resume: bool = False, progress: bool = True
) -> Summary:
    """Train into the folder `out`. Ctrl-C and SIGTERM checkpoint, then raise KeyboardInterrupt."""
    folder = RunFolder(Path(out).expanduser())
    with _threads(config.threads):
        trainer = _Trainer(config, folder)
        with folder.claimed(config, resume):
            trainer.restore()
            folder.describe(config)
            trainer.learn(progress)
            return trainer.conclude()


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    try:
        # NumPy plays the snapshots. Its idle threads would spin on the cores that torch needs.
        with threadpool_limits(1, user_api="blas"):
            torch.set_num_threads(count)
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM only sets the event; a second one stops at once."""
    stop = threading.Event()

    def request(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Trainer:
    def __init__(self, config: Config, folder: RunFolder) -> None:
        self._config, self._folder = config, folder
        self._league = League(config)
        self._env = SeatVecEnv(self._league)
        self._model = build_model(config, self._env)
        self._model.lessons = self._league.lessons
        self._progress = Progress()
        self._total = math.ceil(config.total_steps / config.rollout_size) * config.rollout_size

    def restore(self) -> None:
        """Pick up the checkpoint, if any. The games that were in progress are dealt anew."""
        config, league = self._config, self._league
        progress = self._progress = self._folder.restore(self._model)
        for number in range(len(progress.snapshots))[-config.self_play.pool_size :]:
            league.add_snapshot(
                number, Policy.load(self._folder.snapshots / progress.snapshots[number])
            )
        if progress.steps:
            league.scores[:] = progress.opponent_scores
            self._folder.copy_out(progress)
        seed = hashed_seed(f"{config.seed} {progress.steps}")
        self._model.set_random_seed(seed % 2**32)
        self._env.seed(_TRAINING_SEEDS + seed)

    def learn(self, show_progress: bool) -> None:
        config, progress = self._config, self._progress
        if self._league.has_self_play and not progress.snapshots:
            self._take_snapshot()
        board = SummaryWriter(str(self._folder.path / "tensorboard"), purge_step=progress.steps + 1)
        bar = tqdm(
            desc=config.game,
            total=self._total,
            initial=progress.steps,
            unit=" steps",
            unit_scale=True,
            disable=not show_progress,
            mininterval=0.5,
        )
        saved = time.monotonic()
        with board, bar, _stop_requests() as stop:
            while progress.steps < self._total:
                began = time.monotonic()
                row = self._update()
                if self._league.has_self_play and self._is_due(config.self_play.snapshots):
                    self._take_snapshot()
                if is_evaluated := self._is_due(config.evaluation.times):
                    scores = self._evaluate()
                    row |= {EVALUATION + label: score for label, score in scores.items()}
                    bar.set_postfix(scores, refresh=False)
                progress.seconds += time.monotonic() - began
                progress.metrics.append(
                    {"steps": progress.steps, "seconds": progress.seconds, **row}
                )
                for name, value in row.items():
                    board.add_scalar(name, value, progress.steps)
                bar.update(config.rollout_size)

                must_stop = stop.is_set()
                if is_evaluated or must_stop or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                    board.flush()
                    progress.opponent_scores = self._league.scores.tolist()
                    self._folder.save(self._model, progress)
                    saved = time.monotonic()
                if must_stop:
                    raise KeyboardInterrupt(
                        f"Saved at step {progress.steps:,}; go on with: "
                        f"ludotheque train {self._folder.path} --resume"
                    )

    def _update(self) -> dict[str, float]:
        """One rollout and its PPO update."""
        model, ppo = self._model, self._config.ppo
        done = self._progress.steps / self._total
        self._league.set_progress(done)
        model.lr_schedule = ConstantSchedule(value_at(ppo.learning_rate, done))
        model.ent_coef = value_at(ppo.ent_coef, done)
        model.learn(self._config.rollout_size, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        self._progress.steps = model.num_timesteps

        row = {name: float(value) for name, value in model.logger.name_to_value.items()}
        row["train/ent_coef"] = model.ent_coef
        if not math.isfinite(row["train/loss"]):
            raise InputError(
                f"training diverged at step {model.num_timesteps:,}; lower ppo.learning_rate"
            )
        if episodes := model.ep_info_buffer:
            row[EPISODE_REWARD] = fmean(episode["r"] for episode in episodes)
            row["rollout/ep_len_mean"] = fmean(episode["l"] for episode in episodes)
        return {name: value for name, value in row.items() if math.isfinite(value)}

    def _is_due(self, times: int) -> bool:
        """Whether the last rollout passed one of `times` evenly spaced marks, the end included."""
        steps, before = self._progress.steps, self._progress.steps - self._config.rollout_size
        return steps * times // self._total > before * times // self._total

    def _policy(self) -> Policy:
        return export_policy(self._model, self._league.game)

    def _take_snapshot(self) -> None:
        policy, names = self._policy(), self._progress.snapshots
        self._league.add_snapshot(len(names), policy)
        names.append(f"{self._progress.steps:010}.safetensors")
        self._folder.snapshots.mkdir(exist_ok=True)
        policy.save(self._folder.snapshots / names[-1])

    def _evaluate(self) -> dict[str, float]:
        """Keep the best policy, not the last: a run can collapse late."""
        config, progress, policy = self._config, self._progress, self._policy()
        seed = hashed_seed(f"{config.seed} selection")
        reports = play_trials(config, policy, config.evaluation.games, seed)
        scores = {label: report.agents[0].score for label, report in reports.items()}
        scores |= exact_scores(config, policy)
        if fmean(scores.values()) >= progress.best_score:
            progress.best_score, progress.best_steps = fmean(scores.values()), progress.steps
            self._folder.best_policy = policy.to_bytes()
        return scores

    def conclude(self) -> Summary:
        config, progress, folder = self._config, self._progress, self._folder
        if not folder.best_policy:  # resumed with fewer steps than it had already made
            self._evaluate()
            folder.save(self._model, progress)
        best = Policy.load(folder.policy)
        seed = hashed_seed(f"{config.seed} final")
        summary = Summary(
            folder.path,
            progress.steps,
            progress.seconds,
            progress.best_steps,
            play_trials(config, best, config.evaluation.final_games, seed),
            exact_scores(config, best),
        )
        title = f"{config.game}, seed {config.seed}"
        draw_curves(
            folder.path / "learning_curve.png", title, progress.metrics, progress.best_steps
        )
        folder.write_json("summary.json", summary.to_dict())
        return summary
