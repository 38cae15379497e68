"""A training run, from top to bottom."""

import math
import os
import shlex
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

from tqdm import tqdm

from ludotheque.agents.policy import PolicyAgent
from ludotheque.core.chance import hashed_seed
from ludotheque.core.validation import vet_rules
from ludotheque.networks.base import NotFiniteError, TrainedPolicy
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.threads import check_interrupt
from ludotheque_training.compile_time import measuring_compile_time
from ludotheque_training.run.callbacks import Callback, TrainingUpdate, asks_to_stop
from ludotheque_training.run.config import game_of
from ludotheque_training.run.config_errors import blaming
from ludotheque_training.run.config_files import read_config
from ludotheque_training.run.curves import draw_curves
from ludotheque_training.run.evaluator import Evaluator
from ludotheque_training.run.event_log import EventLog
from ludotheque_training.run.folder import Progress, RunFolder
from ludotheque_training.run.learner import Learner, Stretch, make_learner
from ludotheque_training.run.machine import check_device, using_threads
from ludotheque_training.run.players import initial_policy, stored_policy
from ludotheque_training.run.selection import measure, select
from ludotheque_training.run.settings import Config
from ludotheque_training.run.stopping import StoppedAtOnce, stop_requests
from ludotheque_training.run.stored_config import with_layers_of, with_layers_of_master
from ludotheque_training.run.summary import EVALUATION, RETURN, Summary

CHECKPOINT_SECONDS = 30.0


def train(
    config: Config,
    out: str | os.PathLike[str],
    resume: bool = False,
    progress: bool = True,
    *,
    address: str | None = None,
    callback: Callback | None = None,
) -> Summary:
    """Train a policy in the run folder `out`, and return a summary of the run.

    With `resume`, it continues the run that is in that folder. `address` is the HOST:PORT of a Ray
    cluster, on which AlphaZero then plays its games. Ctrl-C and SIGTERM write a checkpoint, and
    then raise KeyboardInterrupt.

    `callback` is called with a `TrainingUpdate` after each update of the network. If it returns
    True, the policy is evaluated once more and the run ends.
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function of one update, not {shorten(callback)}")
    folder = RunFolder(Path(out).expanduser())
    folder.check(config, resume)
    if folder.checkpoint.exists():
        config = with_layers_of(read_config(folder.path), config)
    else:
        config = with_layers_of_master(config)
    vet_rules(game_of(config))
    with (
        using_threads(config.threads),
        closing(make_learner(config, folder.path, address)) as learner,
    ):
        trainer = _Trainer(config, folder, learner, callback)
        trainer.dry_run()
        with folder.claimed(config, resume):
            trainer.begin()
            with trainer.explaining_stops():
                trainer.learn(progress)
                return trainer.conclude()


class _Trainer:
    def __init__(
        self, config: Config, folder: RunFolder, learner: Learner, callback: Callback | None
    ) -> None:
        self._config, self._folder, self._learner = config, folder, learner
        self._callback = callback
        self._evaluator, self._progress = Evaluator(config), Progress()
        self._game = self._evaluator.game
        self._kept: TrainedPolicy | None = None
        self._machine = {"device": str(check_device(config.device)), "precision": learner.precision}
        multiple = learner.steps_multiple
        self._total = config.total_steps and math.ceil(config.total_steps / multiple) * multiple
        self._saved_at = time.monotonic()

    def dry_run(self) -> None:
        """Try all that can fail, before anything is written."""
        if self._config.init and not self._folder.checkpoint.exists():
            with blaming("init"):
                policy = initial_policy(self._config, self._game)
            self._learner.start_from(policy)
        self._evaluator.dry_run(self._learner.policy())

    def begin(self) -> None:
        config, folder = self._config, self._folder
        if folder.checkpoint.exists():
            self._restore()
        if self._done() < 1:
            folder.reopen()
        folder.describe(config, self._machine)
        steps = self._progress.steps
        self._log = EventLog(folder.path / "tensorboard", steps + 1)
        self._learner.begin(steps, hashed_seed(f"{config.seed} {steps}"))

    def _restore(self) -> None:
        folder = self._folder
        self._progress = folder.restore(self._learner)
        if folder.best_policy:
            with blaming(f"the best policy in {folder.checkpoint}"):
                self._kept = stored_policy(self._config, folder.best_policy)
            if self._game.type.has_payoffs:  # version 0.1 stored its score, and not its return
                self._progress.best_score = measure(self._evaluator, self._kept).merit
        folder.copy_out(self._progress)

    def _done(self) -> Fraction:
        """The share of the run that is done, by steps or by the clock, whichever is further on."""
        progress, minutes = self._progress, self._config.max_minutes
        by_steps = Fraction(progress.steps, self._total) if self._total else Fraction()
        by_clock = Fraction(min(progress.seconds / 60 / minutes, 1)) if minutes else Fraction()
        return min(max(by_steps, by_clock), Fraction(1))

    def learn(self, show_progress: bool) -> None:
        progress, done = self._progress, self._done()
        bar = tqdm(
            desc=f"{self._game.name} ({', '.join(self._machine.values())})",
            total=self._total,
            initial=progress.steps,
            unit=" steps",
            unit_scale=True,
            disable=not show_progress,
            mininterval=0.5,
        )
        with bar:
            if progress.is_evaluation_due:  # the run was stopped in the middle of one
                self._evaluate(bar)
            while done < 1:
                check_interrupt()
                done = self._update(done)
                bar.total = round(progress.steps / done)  # a forecast, if the clock leads
                bar.update(progress.steps - bar.n)
                if progress.is_evaluation_due:
                    self._evaluate(bar)
                elif time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                    self._save()
                if self._is_stopped_by_callback():
                    break
            # A callback may have ended the run, or a resumed run may have been past its end.
            if not progress.was_just_evaluated:
                self._evaluate(bar)

    def _is_stopped_by_callback(self) -> bool:
        if self._callback is None:
            return False

        def copy_policy() -> PolicyAgent:
            sample = self._config.evaluation.sample
            return PolicyAgent(self._game, "policy", self._learner.policy(), sample)

        update = TrainingUpdate(self._progress.steps, dict(self._progress.metrics[-1]), copy_policy)
        try:
            return asks_to_stop(self._callback, update)
        except Exception:
            self._save()
            raise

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
        """Add the block's time to the run's, without what went into compiling."""
        wall, cpu = time.perf_counter(), time.process_time()
        with measuring_compile_time() as compiling:
            yield
        self._progress.seconds += time.perf_counter() - wall - compiling.seconds
        if self._progress.cpu_seconds is not None:
            self._progress.cpu_seconds += time.process_time() - cpu - compiling.cpu_seconds

    def _save(self) -> None:
        self._log.flush()
        self._folder.save(self._learner, self._progress)
        self._saved_at = time.monotonic()

    def _update(self, done: Fraction) -> Fraction:
        progress = self._progress
        with self._timed():
            attacks = self._learner.curriculum.refresh(float(done), self._learner.policy)
            steps, metrics = self._learner.update(float(done))
            metrics |= attacks
        progress.steps += steps
        row = {name: float(value) for name, value in metrics.items() if math.isfinite(value)}
        progress.metrics.append(progress.counters() | row)
        self._log.add(progress.steps, row)
        stretch = Stretch(done, self._done())
        self._learner.after_update(stretch)
        progress.is_evaluation_due = stretch.passes_mark(self._config.evaluation.times)
        return stretch.after

    def _evaluate(self, bar: tqdm) -> None:
        check_interrupt()
        progress = self._progress
        with self._timed():
            policy = self._learner.policy()
            stored = policy.to_bytes()  # which refuses weights that are not finite
            is_kept, row = select(self._evaluator, policy, self._kept, progress)
        if is_kept:
            self._kept, self._folder.best_policy = policy, stored
        progress.metrics[-1] |= progress.counters() | row
        progress.is_evaluation_due = False
        self._log.add(progress.steps, row)
        self._save()
        hidden = EVALUATION if self._game.type.has_payoffs else RETURN
        shown = {name.split("/")[-1]: row[name] for name in row if not name.startswith(hidden)}
        bar.set_postfix(shown, refresh=False)

    def conclude(self) -> Summary:
        progress, folder, evaluator = self._progress, self._folder, self._evaluator
        assert self._kept
        summary = Summary(
            folder.path,
            progress.steps,
            progress.seconds,
            progress.best_steps,
            evaluator.reports(self._kept, "final"),
            evaluator.exact_scores(self._kept),
            progress.cpu_seconds,
            self._machine["device"],
            self._machine["precision"],
            has_payoffs=self._game.type.has_payoffs,
            keep=self._config.evaluation.keep,
            stopped_early=self._done() < 1,
            sample=self._config.evaluation.sample,
            exploitability=evaluator.exploitability(self._kept),
        )
        title = f"{self._game.name}, seed {self._config.seed}"
        picture = draw_curves(title, progress.metrics, progress.best_steps, self._learner.curves)
        folder.conclude(progress, picture, summary.to_dict())
        return summary
