"""What the loop asks of an algorithm, and what both algorithms use: starts, devices and modules."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from ludotheque.arena.openings import positions_in_file, positions_of
from ludotheque.attacks.search_attack import attack_by_search
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Floats, States
from ludotheque.networks.base import TrainedPolicy, ValueMeaning
from ludotheque.networks.module import ModulePolicy, make_module
from ludotheque.support.errors import InputError
from ludotheque_training.run.config import game_of, player_of
from ludotheque_training.run.config_files import blaming
from ludotheque_training.run.settings import Attack, Config, value_at

_MOST_STARTS = 200_000


def _templates_at(game: Game[Any], positions: Iterable[str]) -> States:
    templates: dict[str, States] = {}
    for position in positions:
        if position not in templates:
            templates[position] = game.start_template({"position": position})
        if len(templates) > _MOST_STARTS:
            raise InputError(f"it has more than the limit of {_MOST_STARTS:,} positions")
    return np.concatenate(list(templates.values()))


class Curriculum:
    """Where the training games of `config` begin.

    Each start has an array of `templates`, which are all as likely. `shaping` holds the options
    that only training games have.
    """

    def __init__(self, config: Config, shaping: Mapping[str, Any] | None = None) -> None:
        shaping = dict(shaping or {})
        self._config, self._game = config, game_of(config, shaping)
        self._attacks_made = [0] * len(config.starts)
        self.templates = [game_of(config, it.options | shaping).template for it in config.starts]
        for index, start in enumerate(config.starts):
            if start.file:
                with blaming(f"starts.{index}.file"):
                    positions = positions_in_file(self._game, Path(start.file))
                    self.templates[index] = _templates_at(self._game, positions)

    def weights(self, progress: float) -> Floats:
        """The weight of each start, with the schedules at `progress`."""
        return np.array([value_at(start.weight, progress) for start in self._config.starts])

    def refresh(self, progress: float, policy: Callable[[], TrainedPolicy]) -> dict[str, float]:
        """Make the attacks that are due, and give the share of its games that each one won.

        Their positions are not in the checkpoint, so a resumed run attacks again at once.
        """
        metrics = {}
        for index, start in enumerate(self._config.starts):
            due = int(progress * start.attack.times) + 1 if start.attack else 0
            if start.attack and due > self._attacks_made[index] and self.weights(progress)[index]:
                self._attacks_made[index] = due
                metrics[f"starts/{index}/beaten"] = self._attack(index, start.attack, policy())
        return metrics

    def _attack(self, index: int, attack: Attack, policy: TrainedPolicy) -> float:
        game = self._game
        victim = player_of(self._config, game, policy, attack.search or None)
        seed = hashed_seed(("attack", self._config.seed, index, self._attacks_made[index]))
        # The policy guides the attack on itself, so that the run owes nothing to a shipped master.
        found = attack_by_search(victim, attack.games, attack.queries, seed, guide_policy=policy)
        outcome = found.match
        if outcome.records:
            positions = (each for record in outcome.records for each in positions_of(record))
            self.templates[index] = _templates_at(game, islice(positions, _MOST_STARTS))
        return outcome.beaten / outcome.games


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

    def __init__(self, config: Config, folder: Path | None, address: str | None = None) -> None:
        """Build the network, but write nothing in the run's `folder` yet.

        The `folder` is None in a run that stores nothing. `address` is a Ray head's HOST:PORT. A
        learner that cannot use it raises InputError.
        """
        self.config, self.folder, self.address = config, folder, address

    @cached_property
    def curriculum(self) -> Curriculum:
        """Where its games begin."""
        return Curriculum(self.config)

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


def make_learner(config: Config, folder: Path | None, address: str | None = None) -> Learner:
    """The learner that `config.algorithm` names. Only its own module is imported."""
    learner: Learner = pkgutil.resolve_name(config.learner)(config, folder, address)
    return learner


def check_device(name: str) -> torch.device:
    """The device of this `name`, or an error: never a silent fall back on the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"device: unknown device {name!r}; use cpu, cuda, mps or auto") from None
    if device.type != "cpu":
        backend = getattr(torch, device.type, None)
        count = backend.device_count() if hasattr(backend, "device_count") else 0  # type: ignore[union-attr]
        if (device.index or 0) >= count:
            raise InputError(
                f"device: torch {torch.__version__} finds no {name!r} device here; use device=cpu"
            )
    return device


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Within the block, torch has `count` threads."""
    before = torch.get_num_threads()
    try:
        # NumPy plays the snapshots. Its idle threads would spin on the cores that torch needs.
        with threadpool_limits(1, user_api="blas"):
            torch.set_num_threads(count)
            yield
    finally:
        torch.set_num_threads(before)


def build_module(config: Config, game: Game[Any]) -> nn.Module:
    """The `network.module` of `config`, on the CPU, with weights from torch's own generator."""
    assert config.network.module
    return make_module(config.network.module, config.network.arguments, game)


def export_module(
    module: nn.Module,
    config: Config,
    game: Game[Any],
    meaning: ValueMeaning,
    value_scale: float = 1.0,
) -> ModulePolicy:
    """A copy of a `module` that `build_module` made of `config` and `game`, on the same device."""
    assert config.network.module
    name, arguments = config.network.module, config.network.arguments
    policy = ModulePolicy.of(game, name, arguments, module.state_dict(), meaning, value_scale)
    policy.network.to(next(module.parameters()).device)
    return policy


def import_module_weights(module: nn.Module, policy: TrainedPolicy) -> None:
    """Give `module` the weights of a `policy` that has the same layers."""
    if not isinstance(policy, ModulePolicy):
        raise InputError("init: that policy was not trained with a network.module")
    try:
        module.load_state_dict(policy.network.state_dict())
    except RuntimeError:
        raise InputError(
            f"init: that policy has other layers than this run's network: its module is "
            f"{policy.module}, with the arguments {policy.arguments}"
        ) from None
