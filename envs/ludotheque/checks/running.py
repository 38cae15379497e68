"""Running every check that fits on every environment."""

import contextlib
import io
import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any
from unittest import mock

import numpy as np

from ludotheque.adapters.common import METADATA
from ludotheque.checks import endings, libraries, masks, observations, repeats
from ludotheque.checks.drivers import AecDriver, GymDriver, driver_for
from ludotheque.checks.episodes import Effort
from ludotheque.checks.new_process import Replay, replay_elsewhere
from ludotheque.checks.report import FAILED, PASSED, SKIPPED, Checked, Result
from ludotheque.checks.rules_process import INTERFACE, check_rules
from ludotheque.checks.subjects import Subject
from ludotheque.checks.trial import Trial
from ludotheque.checks.verdicts import Failed, Skipped, describe
from ludotheque.support.errors import InputError

Check = Callable[[Trial], None]

_LIBRARY_CHECKS: dict[str, Sequence[Check]] = {
    AecDriver.interface: (
        libraries.api_test,
        libraries.seed_test,
        libraries.state_test,
        libraries.render_test,
    ),
    GymDriver.interface: (
        libraries.gymnasium_check_env,
        libraries.gymnasium_render,
        libraries.sb3_check_env,
    ),
}
_OWN_CHECKS: Sequence[Check] = (
    masks.legal_accepted,
    masks.illegal_refused,
    masks.has_action,
    observations.in_space,
    observations.not_overwritten,
    repeats.seed_repeats,
    repeats.copy_repeats,
    endings.final_reward,
    endings.games_end,
)


@contextlib.contextmanager
def _unseen() -> Iterator[None]:
    """No windows, and nothing printed: not even PettingZoo's line for each illegal action."""
    illegal_moves = logging.getLogger("pettingzoo.utils.env_logger")
    with (
        mock.patch.dict(os.environ, SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy"),
        mock.patch.dict(METADATA, render_fps=1000),  # nobody watches, so no frame need linger
        mock.patch.object(illegal_moves, "disabled", True),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        yield


def _interface(subject: Subject) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):  # the checks will report them
            driver = driver_for(subject.make())
        driver.env.close()
    except Exception as error:
        cause = error if isinstance(error, InputError) else describe(error)
        raise InputError(f"cannot check {subject.name}: {cause}") from error
    return driver.interface


def _plain(action: Any) -> Any:
    if isinstance(action, dict):
        return {key: _plain(part) for key, part in action.items()}
    if isinstance(action, list | tuple):
        return [_plain(part) for part in action]
    return action.tolist() if isinstance(action, np.ndarray | np.generic) else action


def _verdict(check: Check, trial: Trial) -> Result:
    name = check.__name__
    try:
        check(trial)
    except (Skipped, *libraries.MISSING_LIBRARY) as reason:
        return Result(name, SKIPPED, str(reason))
    except Failed as failure:
        return Result(name, FAILED, str(failure), failure.seed, _plain(failure.actions))
    except Exception as error:
        return Result(name, FAILED, describe(error))
    return Result(name, PASSED)


def _run_check(check: Check, trial: Trial) -> Result:
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = _verdict(check, trial)
    colourless = (re.sub(r"\x1b\[\d*m", "", str(warning.message)) for warning in caught)
    result.warnings = list(dict.fromkeys(colourless))
    return result


def run_checks(subjects: Sequence[Subject], effort: Effort) -> Iterator[Checked]:
    """The rules of each game come first, since the environments would trust wrong ones."""
    games = {subject.name: subject.arguments for subject in subjects if subject.is_ours}
    for name, results in zip(games, check_rules(list(games.values()), effort), strict=True):
        checked = Checked(name, INTERFACE, results)
        if checked.count(FAILED):
            subjects = [subject for subject in subjects if subject.name != name]
        yield checked
    yield from _check_environments(subjects, effort)


def _check_environments(subjects: Sequence[Subject], effort: Effort) -> Iterator[Checked]:
    with _unseen():
        interfaces = [_interface(subject) for subject in subjects]
    replays = cache(lambda: replay_elsewhere(subjects, effort))

    def replayed(index: int) -> Replay:
        return replays()[index]

    for index, (subject, interface) in enumerate(zip(subjects, interfaces, strict=True)):
        checks = (*_LIBRARY_CHECKS.get(interface, ()), *_OWN_CHECKS)
        trial = Trial(subject, effort, partial(replayed, index))
        with _unseen(), contextlib.closing(trial):
            results = [_run_check(check, trial) for check in checks]
        yield Checked(subject.name, interface, results)
