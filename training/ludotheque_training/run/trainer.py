"""A training run, from top to bottom."""

import math
import os
import shlex
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from ludotheque.core.chance import hashed_seed
from ludotheque.networks.base import NotFiniteError, TrainedPolicy
from ludotheque.support.errors import InputError
from ludotheque.support.interrupts import check_interrupt
from ludotheque_training.run.config import blaming
from ludotheque_training.run.folder import Progress, RunFolder
from ludotheque_training.run.learner import Learner, Stretch, make_learner
from ludotheque_training.run.machine import check_device, using_threads
from ludotheque_training.run.players import initial_policy, stored_policy
from ludotheque_training.run.selection import judge
from ludotheque_training.run.settings import Config
from ludotheque_training.run.stopping import StoppedAtOnce, stop_requests
from ludotheque_training.run.summary import Summary, draw_curves
from ludotheque_training.run.trials import Trials

CHECKPOINT_SECONDS = 30.0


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
    folder.check(config, resume)
    with (
        using_threads(config.threads),
        closing(make_learner(config, folder.path, address)) as learner,
    ):
        trainer = _Trainer(config, folder, learner)
        trainer.rehearse()
        with folder.claimed(config, resume):
            trainer.begin()
            with trainer.explaining_stops():
                trainer.learn(progress)
                return trainer.conclude()


class _Trainer:
    def __init__(self, config: Config, folder: RunFolder, learner: Learner) -> None:
        self._config, self._folder, self._learner = config, folder, learner
        self._trials, self._progress = Trials(config), Progress()
        self._best: TrainedPolicy | None = None
        self._machine = {"device": str(check_device(config.device)), "precision": learner.precision}
        multiple = learner.steps_multiple
        self._total = config.total_steps and math.ceil(config.total_steps / multiple) * multiple
        self._saved_at = time.monotonic()

    def rehearse(self) -> None:
        """All that can fail before anything is written."""
        if self._config.init and not self._folder.checkpoint.exists():
            with blaming("init"):
                policy = initial_policy(self._config, self._trials.game)
            self._learner.start_from(policy)
        self._trials.rehearse(self._learner.policy())

    def begin(self) -> None:
        config, folder = self._config, self._folder
        if folder.checkpoint.exists():
            self._progress = folder.restore(self._learner)
            if folder.best_policy:
                with blaming(f"the best policy in {folder.checkpoint}"):
                    self._best = stored_policy(config, folder.best_policy)
            folder.copy_out(self._progress)
        folder.describe(config, self._machine)
        steps = self._progress.steps
        self._learner.begin(steps, hashed_seed(f"{config.seed} {steps}"))

    def _done(self) -> Fraction:
        """The share of the run, by steps or by the clock, whichever is further on."""
        progress, minutes = self._progress, self._config.max_minutes
        by_steps = Fraction(progress.steps, self._total) if self._total else Fraction()
        by_clock = Fraction(min(progress.seconds / 60 / minutes, 1)) if minutes else Fraction()
        return min(max(by_steps, by_clock), Fraction(1))

    def learn(self, show_progress: bool) -> None:
        progress, done = self._progress, self._done()
        # A resumed run may already be past its end, with its last steps never evaluated.
        progress.is_evaluation_due |= done == 1 and not progress.was_just_evaluated
        board = SummaryWriter(str(self._folder.path / "tensorboard"), purge_step=progress.steps + 1)
        bar = tqdm(
            desc=f"{self._trials.game.name} ({', '.join(self._machine.values())})",
            total=self._total,
            initial=progress.steps,
            unit=" steps",
            unit_scale=True,
            disable=not show_progress,
            mininterval=0.5,
        )
        with board, bar:
            while done < 1 or progress.is_evaluation_due:
                check_interrupt()
                if is_evaluated := progress.is_evaluation_due:
                    row = self._evaluate()
                    shown = {name.partition("/")[2]: value for name, value in row.items()}
                    bar.set_postfix(shown, refresh=False)
                else:
                    done, row = self._update(done)
                    bar.total = round(progress.steps / done)  # a forecast, if the clock leads
                    bar.update(progress.steps - bar.n)
                for name, value in row.items():
                    board.add_scalar(name, value, progress.steps)
                if is_evaluated or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                    board.flush()
                    self._save()

    @contextmanager
    def explaining_stops(self) -> Iterator[None]:
        with stop_requests():
            try:
                yield
            except NotFiniteError as error:
                raise InputError(
                    f"training diverged after {self._progress.steps:,} steps ({error}); "
                    f"lower {self._config.algorithm}.learning_rate"
                ) from error
            except StoppedAtOnce:
                raise
            except KeyboardInterrupt:
                self._save()
                flags = "--resume --trust" if self._config.trusts_files else "--resume"
                raise KeyboardInterrupt(
                    f"Saved at step {self._progress.steps:,}; go on with: "
                    f"ludotheque train {shlex.quote(self._folder.path.as_posix())} {flags}"
                ) from None

    @contextmanager
    def _timed(self) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self._progress.seconds += time.perf_counter() - wall
        if self._progress.cpu_seconds is not None:
            self._progress.cpu_seconds += time.process_time() - cpu

    def _save(self) -> None:
        self._folder.save(self._learner, self._progress)
        self._saved_at = time.monotonic()

    def _update(self, done: Fraction) -> tuple[Fraction, dict[str, float]]:
        progress = self._progress
        with self._timed():
            steps, metrics = self._learner.update(float(done))
        progress.steps += steps
        row = {name: float(value) for name, value in metrics.items() if math.isfinite(value)}
        progress.metrics.append(progress.counters() | row)
        stretch = Stretch(done, self._done())
        self._learner.after_update(stretch)
        progress.is_evaluation_due = stretch.passes_mark(self._config.evaluation.times)
        return stretch.after, row

    def _evaluate(self) -> dict[str, float]:
        progress = self._progress
        with self._timed():
            policy = self._learner.policy()
            stored = policy.to_bytes()  # which refuses weights that are not finite
            is_best, row = judge(self._trials, policy, self._best, progress)
        if is_best:
            self._best, self._folder.best_policy = policy, stored
        progress.metrics[-1] |= progress.counters() | row
        progress.is_evaluation_due = False
        return row

    def conclude(self) -> Summary:
        progress, folder, trials = self._progress, self._folder, self._trials
        assert self._best
        summary = Summary(
            folder.path,
            progress.steps,
            progress.seconds,
            progress.best_steps,
            trials.reports(self._best, "final"),
            trials.exact_scores(self._best),
            progress.cpu_seconds,
            **self._machine,
        )
        title = f"{trials.game.name}, seed {self._config.seed}"
        picture = draw_curves(title, progress.metrics, progress.best_steps, self._learner.curves)
        folder.conclude(progress, picture, summary.to_dict())
        return summary
