"""A training run, from top to bottom.

`_Training` is the loop of updates. `train` adds a run folder and evaluations to it, and `learn`
adds nothing.
"""

import math
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from ludotheque.agents.policy import PolicyAgent
from ludotheque.core.chance import hashed_seed
from ludotheque.core.validation import vet_rules
from ludotheque.networks.base import NotFiniteError, TrainedPolicy
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.files import PathName, as_path
from ludotheque.support.progress import progress_bar
from ludotheque.support.text import printable
from ludotheque.support.threads import StoppedAtOnce, check_interrupt, stop_requests
from ludotheque_training.compile_time import measuring_compile_time
from ludotheque_training.run.config import game_of, initial_policy, stored_policy
from ludotheque_training.run.config_files import blaming
from ludotheque_training.run.evaluation import Evaluator, Selection
from ludotheque_training.run.folder import EventLog, Progress, RunFolder
from ludotheque_training.run.learner import (
    Learner,
    Stretch,
    check_device,
    make_learner,
    using_threads,
)
from ludotheque_training.run.settings import Config
from ludotheque_training.run.summary import EVALUATION, RETURN, Summary, draw_curves

CHECKPOINT_SECONDS = 30.0


@dataclass
class TrainingUpdate:
    """What the callback of `train` is given after each update of the network."""

    steps: int
    """The environment steps that were learnt from, including those before it was resumed."""
    metrics: dict[str, float]
    """The update's row of `metrics.csv`. It has `eval/…` only if an evaluation followed it."""
    _copy_policy: Callable[[], PolicyAgent] | None = field(repr=False)

    def policy(self) -> PolicyAgent:
        """Copy the network as it is now, as an agent that plays as it does in evaluations.

        Call this before the callback returns, since training then changes the network.
        """
        if self._copy_policy is None:
            raise InputError("call update.policy() inside the callback; training has moved on")
        return self._copy_policy()


Callback = Callable[[TrainingUpdate], object]


def train(
    config: Config,
    out: PathName,
    resume: bool = False,
    progress: bool = True,
    *,
    address: str | None = None,
    callback: Callback | None = None,
) -> Summary:
    """Train a policy in the run folder `out`, and return a summary of the run.

    With `resume`, it continues the run that is in that folder. `address` is the HOST:PORT of a Ray
    cluster, on which AlphaZero then plays its games. Ctrl-C, SIGTERM and SIGHUP write a checkpoint,
    and then raise KeyboardInterrupt.

    `callback` is called with a `TrainingUpdate` after each update of the network. If it returns
    True, the policy is evaluated once more and the run ends.
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function of one update, not {shorten(callback)}")
    folder = RunFolder(as_path(out))
    config = folder.checked(config, resume)
    vet_rules(game_of(config))
    with _training(config, folder.path, address) as training:
        if not folder.checkpoint.exists():
            training.take_initial_weights()
        run = _Run(training, folder, callback)
        with folder.claimed(config, resume), stop_requests():
            run.begin()
            with run.saving_when_stopped():
                run.train(progress)
                return run.conclude()


class Learnt(NamedTuple):
    """The last `policy` of `learn`, and the `steps` that it was learnt from."""

    policy: TrainedPolicy
    steps: int
    was_interrupted: bool


def learn(config: Config, on_update: Callable[[Progress], object] = lambda _: None) -> Learnt:
    """Train as `train` does, but evaluate nothing and write nothing.

    A first Ctrl-C ends the training early, and gives the policy as it then is.
    """
    was_interrupted = False
    with _training(config, None, None) as training:
        training.take_initial_weights()
        training.begin()
        try:
            with stop_requests():
                while training.done < 1:
                    training.update()
                    on_update(training.progress)
        except StoppedAtOnce:
            raise
        except KeyboardInterrupt:
            was_interrupted = True
        return Learnt(training.learner.policy(), training.progress.steps, was_interrupted)


class _Training:
    """A learner, and how far it has come through the steps or the minutes of its config."""

    def __init__(self, config: Config, learner: Learner) -> None:
        self.config, self.learner, self.progress = config, learner, Progress()
        multiple = learner.steps_multiple
        self.total = config.total_steps and math.ceil(config.total_steps / multiple) * multiple
        self.done = Fraction()  # the share of the run, as of the last update

    def take_initial_weights(self) -> None:
        if self.config.init:
            with blaming("init"):
                policy = initial_policy(self.config, game_of(self.config))
            self.learner.start_from(policy)

    def begin(self) -> None:
        steps, self.done = self.progress.steps, self._share_done()
        self.learner.begin(steps, hashed_seed(f"{self.config.seed} {steps}"))

    def _share_done(self) -> Fraction:
        """By steps or by the clock, whichever is further on."""
        progress, minutes = self.progress, self.config.max_minutes
        by_steps = Fraction(progress.steps, self.total) if self.total else Fraction()
        by_clock = Fraction(min(progress.seconds / 60 / minutes, 1)) if minutes else Fraction()
        return min(max(by_steps, by_clock), Fraction(1))

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Add the block's time to the run's, without what went into compiling."""
        wall, cpu = time.perf_counter(), time.process_time()
        with measuring_compile_time() as compiling:
            yield
        self.progress.seconds += time.perf_counter() - wall - compiling.seconds
        if self.progress.cpu_seconds is not None:
            self.progress.cpu_seconds += time.process_time() - cpu - compiling.cpu_seconds

    def update(self) -> dict[str, float]:
        """Make one update of the network, and give its metrics."""
        check_interrupt()
        progress, learner = self.progress, self.learner
        with self.timed():
            attacks = learner.curriculum.refresh(float(self.done), learner.policy)
            steps, metrics = learner.update(float(self.done))
        progress.steps += steps
        row = {name: float(it) for name, it in (metrics | attacks).items() if math.isfinite(it)}
        progress.metrics.append(progress.counters() | row)
        stretch = Stretch(self.done, self._share_done())
        learner.after_update(stretch)
        progress.is_evaluation_due = stretch.passes_mark(self.config.evaluation.times)
        self.done = stretch.after
        return row


@contextmanager
def _training(config: Config, folder: Path | None, address: str | None) -> Iterator[_Training]:
    with using_threads(config.threads), closing(make_learner(config, folder, address)) as learner:
        training = _Training(config, learner)
        try:
            yield training
        except NotFiniteError as error:
            raise InputError(
                f"training diverged after {training.progress.steps:,} steps ({error}); "
                f"lower {config.algorithm}.learning_rate"
            ) from error


class _Run:
    """A training in a run folder. Making one tries all that can fail, and writes nothing."""

    def __init__(self, training: _Training, folder: RunFolder, callback: Callback | None) -> None:
        self._training, self._folder, self._callback = training, folder, callback
        self._config, self._learner = training.config, training.learner
        self._evaluator = Evaluator(self._config)
        self._game, self._selection = self._evaluator.game, Selection(self._evaluator)
        device = str(check_device(self._config.device))
        self._machine = {"device": device, "precision": self._learner.precision}
        self._evaluator.dry_run(self._learner.policy())

    @property
    def _progress(self) -> Progress:
        return self._training.progress

    def begin(self) -> None:
        config, folder = self._config, self._folder
        if folder.checkpoint.exists():
            self._training.progress = folder.restore(self._learner)
            self._selection.rating = self._progress.best_rating
            if folder.best_policy:
                with blaming(f"the best policy in {folder.checkpoint}"):
                    self._selection.policy = stored_policy(config, folder.best_policy)
            folder.copy_out(self._progress)
        folder.describe(config, self._machine)
        self._log = EventLog(folder.path / "tensorboard", self._progress.steps + 1)
        self._training.begin()
        if self._training.done < 1:
            folder.reopen()
        self._saved_at = time.monotonic()

    @contextmanager
    def saving_when_stopped(self) -> Iterator[None]:
        """Write a checkpoint if the block ends early, unless the network may be unsound."""
        try:
            yield
        except (StoppedAtOnce, NotFiniteError):
            raise
        except KeyboardInterrupt:
            self._save()
            flags = "--resume --trust" if self._config.trusts_files else "--resume"
            raise KeyboardInterrupt(
                f"Saved at step {self._progress.steps:,}; go on with: "
                f"ludotheque train {shlex.quote(self._folder.path.as_posix())} {flags}"
            ) from None
        except BaseException:  # from a callback, an agent or the game, and SystemExit too
            self._save()
            raise

    def train(self, show_progress: bool) -> None:
        training, progress = self._training, self._progress
        bar = progress_bar(
            shown=show_progress,
            desc=f"{self._game.name} ({', '.join(self._machine.values())})",
            total=training.total,
            initial=progress.steps,
            unit=" steps",
            unit_scale=True,
            mininterval=0.5,
        )

        def evaluate() -> None:
            figures = self._evaluate()
            bar.set_postfix_str(figures, refresh=False)
            if show_progress and bar.disable:  # a log gets a line in place of the bar
                print(f"step {progress.steps:,}: {figures}", file=sys.stderr, flush=True)

        with bar:
            if progress.is_evaluation_due:  # the run was stopped in the middle of one
                evaluate()
            while training.done < 1:
                metrics = training.update()
                self._log.add(progress.steps, metrics)
                bar.total = round(progress.steps / training.done)  # a forecast, if the clock leads
                bar.update(progress.steps - bar.n)
                if progress.is_evaluation_due:
                    evaluate()
                elif time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                    self._save()
                if self._is_stopped_by_callback():
                    break
            # A callback may have ended the run, or a resumed run may have been past its end.
            if not progress.was_just_evaluated:
                evaluate()

    def _is_stopped_by_callback(self) -> bool:
        if self._callback is None:
            return False

        def copy_policy() -> PolicyAgent:
            sample = self._config.evaluation.sample
            return PolicyAgent(self._game, "policy", self._learner.policy(), sample)

        update = TrainingUpdate(self._progress.steps, dict(self._progress.metrics[-1]), copy_policy)
        try:
            return _is_true(self._callback(update))
        finally:
            update._copy_policy = None

    def _save(self) -> None:
        self._folder.save(self._learner, self._progress)
        self._log.flush()
        self._saved_at = time.monotonic()

    def _evaluate(self) -> str:
        """Evaluate the policy, keep it if it deserves that, and give its main figures as text."""
        check_interrupt()
        progress = self._progress
        with self._training.timed():
            policy = self._learner.policy()
            stored = policy.to_bytes()  # which refuses weights that are not finite
            is_kept, row = self._selection.offer(policy, progress.steps)
        if is_kept:
            progress.best_steps, progress.best_rating = progress.steps, self._selection.rating
            self._folder.best_policy = stored
        progress.metrics[-1] |= progress.counters() | row
        progress.is_evaluation_due = False
        self._log.add(progress.steps, row)
        self._save()
        hidden = EVALUATION if self._game.type.has_payoffs else RETURN
        shown = [f"{name} {row[name]:.3g}" for name in row if not name.startswith(hidden)]
        return printable(", ".join(shown))

    def conclude(self) -> Summary:
        progress, evaluator, kept = self._progress, self._evaluator, self._selection.policy
        assert kept
        summary = Summary(
            folder=self._folder.path,
            steps=progress.steps,
            seconds=progress.seconds,
            best_steps=progress.best_steps,
            reports=evaluator.reports(kept, "final"),
            exact=evaluator.exact_scores(kept),
            cpu_seconds=progress.cpu_seconds,
            device=self._machine["device"],
            precision=self._machine["precision"],
            has_payoffs=self._game.type.has_payoffs,
            keep=evaluator.settings.keep,
            stopped_early=self._training.done < 1,
            sample=evaluator.settings.sample,
            exploitability=evaluator.exploitability(kept, "final"),
            attack_minutes=evaluator.settings.attack_minutes,
        )
        title = f"{self._game.name}, seed {self._config.seed}"
        picture = draw_curves(title, progress.metrics, progress.best_steps, self._learner.curves)
        self._folder.conclude(progress, picture, summary.to_dict())
        return summary


def _is_true(answer: Any) -> bool:
    """Whether a callback gave True, also as an array or a tensor, and not just something truthy."""
    has_one_element = hasattr(answer, "item") and math.prod(getattr(answer, "shape", [0])) == 1
    return (answer.item() if has_one_element else answer) is True
