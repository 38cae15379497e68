"""A training run, from top to bottom."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from statistics import fmean

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from ludotheque.core.chance import hashed_seed
from ludotheque.networks.base import NotFiniteError
from ludotheque.networks.loading import load_policy
from ludotheque.support.errors import InputError
from ludotheque.support.interrupts import check_interrupt
from ludotheque_training.run.config import game_of
from ludotheque_training.run.folder import Progress, RunFolder
from ludotheque_training.run.learner import Learner, Stretch, make_learner
from ludotheque_training.run.machine import using_threads
from ludotheque_training.run.settings import Config
from ludotheque_training.run.stopping import StoppedAtOnce, stop_requests
from ludotheque_training.run.summary import EVALUATION, Summary, draw_curves
from ludotheque_training.run.trials import exact_scores, play_trials

_CHECKPOINT_SECONDS = 30


def train(
    config: Config,
    out: str | os.PathLike[str],
    resume: bool = False,
    progress: bool = True,
    *,
    address: str | None = None,
) -> Summary:
    """Train as `config` says into the folder `out`, or `resume` the run that is there.

    `progress` shows a bar. `address` is the HOST:PORT of a Ray head, for AlphaZero's self-play.
    Ctrl-C and SIGTERM checkpoint, then raise KeyboardInterrupt.
    """
    folder = RunFolder(Path(out).expanduser())
    with (
        using_threads(config.threads),
        closing(make_learner(config, folder.path, address)) as learner,
        folder.claimed(config, resume),
    ):
        trainer = _Trainer(config, folder, learner)
        folder.describe(config)
        trainer.learn(progress)
        return trainer.conclude()


class _Trainer:
    def __init__(self, config: Config, folder: RunFolder, learner: Learner) -> None:
        self._config, self._folder, self._learner = config, folder, learner
        self._progress = Progress()
        if folder.checkpoint.exists():
            self._progress = folder.restore(learner)
            folder.copy_out(self._progress)
        elif config.init:
            policy = load_policy(Path(config.init).expanduser())
            policy.check_fits(game_of(config), f"init: {config.init}")
            learner.start_from(policy)
        multiple = learner.steps_multiple
        self._total = config.total_steps and math.ceil(config.total_steps / multiple) * multiple
        self._saved_at = time.monotonic()

    def _done(self) -> Fraction:
        """The share of the run, by steps or by the clock, whichever is further on."""
        progress, minutes = self._progress, self._config.max_minutes
        by_steps = Fraction(progress.steps, self._total) if self._total else Fraction()
        by_clock = Fraction(progress.seconds / 60 / minutes) if minutes else Fraction()
        return min(max(by_steps, by_clock), Fraction(1))

    def learn(self, show_progress: bool) -> None:
        config, progress = self._config, self._progress
        self._learner.begin(progress.steps, hashed_seed(f"{config.seed} {progress.steps}"))
        done = self._done()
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
        with board, bar, self._explaining_stops():
            while done < 1 or progress.is_evaluation_due:
                if progress.is_evaluation_due:
                    row = self._evaluate()
                    shown = {name.removeprefix(EVALUATION): value for name, value in row.items()}
                    bar.set_postfix(shown, refresh=False)
                    self._save()
                else:
                    done, row = self._update(done)
                    bar.total = round(progress.steps / done)  # a forecast, if the clock leads
                    bar.update(progress.steps - bar.n)
                for name, value in row.items():
                    board.add_scalar(name, value, progress.steps)
                if time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
                    self._save()
                check_interrupt()

    @contextmanager
    def _explaining_stops(self) -> Iterator[None]:
        with stop_requests():
            try:
                yield
            except NotFiniteError as error:
                raise InputError(
                    f"training diverged after step {self._progress.steps:,} ({error}); "
                    f"lower {self._config.algorithm}.learning_rate"
                ) from error
            except StoppedAtOnce:
                raise
            except KeyboardInterrupt:
                self._save()
                raise KeyboardInterrupt(
                    f"Saved at step {self._progress.steps:,}; go on with: "
                    f"ludotheque train {self._folder.path} --resume"
                ) from None

    @contextmanager
    def _timed(self) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self._progress.seconds += time.perf_counter() - wall
        self._progress.cpu_seconds += time.process_time() - cpu

    def _counters(self) -> dict[str, float]:
        return {name: getattr(self._progress, name) for name in ("steps", "seconds", "cpu_seconds")}

    def _save(self) -> None:
        self._folder.save(self._learner, self._progress)
        self._saved_at = time.monotonic()

    def _update(self, done: Fraction) -> tuple[Fraction, dict[str, float]]:
        progress = self._progress
        with self._timed():
            steps, metrics = self._learner.update(float(done))
        progress.steps += steps
        row = {name: float(value) for name, value in metrics.items() if math.isfinite(value)}
        progress.metrics.append(self._counters() | row)
        stretch = Stretch(done, self._done())
        self._learner.after_update(stretch)
        progress.is_evaluation_due = stretch.passes_mark(self._config.evaluation.times)
        return stretch.after, row

    def _evaluate(self) -> dict[str, float]:
        """Keep the best policy, not the last: a run can collapse late."""
        config, progress, policy = self._config, self._progress, self._learner.policy()
        with self._timed():
            stored = policy.to_bytes()
            seed = hashed_seed(f"{config.seed} selection")
            reports = play_trials(config, policy, config.evaluation.games, seed)
            scores = {label: report.agents[0].score for label, report in reports.items()}
            scores |= exact_scores(config, policy)
        if fmean(scores.values()) >= progress.best_score:
            progress.best_score, progress.best_steps = fmean(scores.values()), progress.steps
            self._folder.best_policy = stored
        row = {EVALUATION + label: score for label, score in scores.items()}
        progress.metrics[-1] |= self._counters() | row
        progress.is_evaluation_due = False
        return row

    def conclude(self) -> Summary:
        config, progress, folder = self._config, self._progress, self._folder
        if not folder.best_policy:  # resumed with fewer steps than it had already made
            self._evaluate()
            self._save()
        best = load_policy(folder.policy)
        seed = hashed_seed(f"{config.seed} final")
        summary = Summary(
            folder.path,
            progress.steps,
            progress.seconds,
            progress.best_steps,
            play_trials(config, best, config.evaluation.final_games, seed),
            exact_scores(config, best),
        )
        draw_curves(
            folder.path / "learning_curve.png",
            f"{config.game}, seed {config.seed}",
            progress.metrics,
            progress.best_steps,
            self._learner.curves,
        )
        folder.write_json("summary.json", summary.to_dict())
        return summary
