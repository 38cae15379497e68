"""What the loop asks of an algorithm, and the table of algorithms."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from ludotheque.networks.base import TrainedPolicy
from ludotheque_training.run.curriculum import Curriculum
from ludotheque_training.run.settings import Config

_LEARNERS = {
    "ppo": "ludotheque_training.ppo.learner:PPOLearner",
    "alphazero": "ludotheque_training.alphazero.learner:AlphaZeroLearner",
}


class Update(NamedTuple):
    """How many `steps` an update made (at least one), and its `metrics` by name."""

    steps: int
    metrics: dict[str, float]


class Stretch(NamedTuple):
    """The shares of the run that were done `before` an update, and `after` it."""

    before: Fraction
    after: Fraction

    def passes_mark(self, marks: int) -> bool:
        """Whether it passed one of so many evenly spaced `marks`, of which the end is one."""
        return int(self.after * marks) > int(self.before * marks)


class Learner(ABC):
    """A learning algorithm, as the loop sees it.

    The loop builds it, calls `restore` or `start_from` or neither, then `begin`, then `update`
    until the run is over, and always `close`. `policy` and `save` come between updates.
    """

    steps_multiple = 1  # `total_steps` is rounded up to a multiple of this
    precision = "float32"  # of the arithmetic in training; the summary states it
    curves: Mapping[str, str] = {}  # metrics for the run's picture, with their titles

    def __init__(self, config: Config, folder: Path, address: str | None = None) -> None:
        """Check `config` and build the network, but write nothing in the run's `folder` yet.

        `address` is a Ray head's HOST:PORT. A learner that cannot use it raises InputError.
        """
        self.config, self.folder, self.address = config, folder, address
        self.curriculum = Curriculum(config)

    @abstractmethod
    def start_from(self, policy: TrainedPolicy) -> None:
        """Take the weights of `policy`, which fits the game; InputError if its network differs."""

    @abstractmethod
    def restore(self, entries: Mapping[str, bytes]) -> None:
        """Take back what `save` gave, without unpickling. `entries` is the whole checkpoint.

        A LookupError, ValueError, TypeError or RuntimeError is reported as a damaged checkpoint.
        """

    @abstractmethod
    def begin(self, steps: int, seed: int) -> None:
        """Get ready to go on after so many `steps`, with all chance drawn from `seed`."""

    @abstractmethod
    def update(self, progress: float) -> Update:
        """Play and learn for a moment, with the schedules at `progress`, from 0 to 1.

        It raises NotFiniteError if training diverges. It may call `check_interrupt` wherever
        `save` would give a sound state.
        """

    def after_update(self, stretch: Stretch) -> None:  # noqa: B027
        """Do whatever falls due in the `stretch` of the run that the last update covered."""

    @abstractmethod
    def policy(self) -> TrainedPolicy:
        """A copy of the network as it is now."""

    @abstractmethod
    def save(self) -> dict[str, bytes]:
        """The learner's entries of `checkpoint.zip`, by name."""

    def close(self) -> None:  # noqa: B027
        """Let go of threads and workers. It is called even if `begin` never was."""


def make_learner(config: Config, folder: Path, address: str | None = None) -> Learner:
    """The learner that `config.algorithm` names. Only its own module is imported."""
    module, _, name = _LEARNERS[config.algorithm].partition(":")
    learner: Learner = getattr(importlib.import_module(module), name)(config, folder, address)
    return learner
