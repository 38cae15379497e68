"""Running every check that fits on every environment."""

import random
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from tqdm import tqdm

from ludotheque.checks import (
    endings,
    isolation,
    libraries,
    masks,
    observations,
    rendering,
    repeats,
    rules_process,
)
from ludotheque.checks.drivers import Driver
from ludotheque.checks.episodes import Effort, play
from ludotheque.checks.examination import Examination
from ludotheque.checks.gymnasium_drivers import GymDriver, VectorDriver
from ludotheque.checks.new_process import Replay, replay_elsewhere
from ludotheque.checks.pettingzoo_drivers import AecDriver, ParallelDriver
from ludotheque.checks.report import FAILED, PASSED, SKIPPED, Checked, CheckReport, Result, gist
from ludotheque.checks.reproduction import reproduce, sent_for
from ludotheque.checks.shortening import shortened
from ludotheque.checks.silence import silenced
from ludotheque.checks.subjects import Subject
from ludotheque.checks.verdicts import Failed, Skipped, describe
from ludotheque.support.errors import InputError, unknown
from ludotheque.support.text import printable

Check = Callable[[Examination], str | None]  # it may return a note on what it sampled

# Ours come first, so that an exception is reported with a short line of actions.
_FOR_ALL: Sequence[Check] = (
    endings.no_exception,
    masks.legal_accepted,
    masks.has_action,
    observations.in_space,
    observations.not_overwritten,
    endings.rewards_finite,
    endings.final_reward,
    endings.games_end,
    repeats.seed_repeats,
    isolation.reset_clears,
    isolation.reset_varies,
    isolation.instances_independent,
    repeats.copy_repeats,
)
LIBRARY_CHECKS: dict[type[Driver], Sequence[Check]] = {
    AecDriver: (
        libraries.api_test,
        libraries.seed_test,
        libraries.state_test,
        libraries.render_test,
    ),
    ParallelDriver: (libraries.parallel_api_test, libraries.parallel_seed_test),
    GymDriver: (libraries.gymnasium_check_env, libraries.gymnasium_render, libraries.sb3_check_env),
    VectorDriver: (),
}
# Where others act at the same time, an ignored action cannot be told from one that was played.
_OWN_CHECKS: dict[type[Driver], Sequence[Check]] = {
    AecDriver: (masks.illegal_refused, observations.final_observation, rendering.rendering),
    ParallelDriver: (rendering.rendering,),
    GymDriver: (masks.illegal_refused, rendering.rendering),
    VectorDriver: (masks.illegal_refused,),
}
_CHECKS = {kind: (*_FOR_ALL, *own, *LIBRARY_CHECKS[kind]) for kind, own in _OWN_CHECKS.items()}
_NOT_ABOUT_ONE_LINE = (repeats.seed_repeats, isolation.reset_varies, endings.games_end)


def _driver_kind(subject: Subject) -> type[Driver]:
    try:
        with silenced(), warnings.catch_warnings(action="ignore"):  # the checks will report them
            driver = subject.new_driver()
            driver.env.close()
    except Exception as error:
        cause = error if isinstance(error, InputError) else describe(error)
        raise InputError(f"cannot check {subject.name}: {cause}") from error
    return type(driver)


def _plain(action: Any) -> Any:
    if isinstance(action, dict):
        return {str(key): _plain(part) for key, part in action.items()}
    if isinstance(action, list | tuple):
        return [_plain(part) for part in action]
    return action.tolist() if isinstance(action, np.ndarray | np.generic) else action


def _shortest(failure: Failed, check: Check, examination: Examination) -> Failed:
    """Run the `check` again on other episodes with the seed of a `failure`."""
    seed, rng = failure.seed, random.Random(0)
    if seed is None or check in _NOT_ABOUT_ONE_LINE or failure.demonstration.library_call:
        return failure

    def attempt(script: list[Any], limit: int) -> Failed | None:
        if failure.suspect is not None:  # the check itself adds that action
            limit -= 1
        try:
            episode = play(examination.subject.new_driver(), seed, limit, rng, script)
            check(examination.narrowed(episode, failure.suspect))
        except Failed as found:
            return found if found.origin == failure.origin else None
        except Exception:  # on so short an episode, the check may not apply
            return None
        finally:
            examination.close()
        return None

    with warnings.catch_warnings(action="ignore"):
        return shortened(failure, attempt)


class _Runner:
    """Runs the checks of one environment, and reports each exception and each warning once."""

    def __init__(self, examination: Examination, kind: type[Driver]) -> None:
        self._examination, self._kind = examination, kind
        self._reported: dict[str | None, str] = {}  # which check reported each origin
        self._warned: set[str] = set()

    def run(self, check: Check) -> Result:
        with silenced(), warnings.catch_warnings(record=True, action="always") as caught:
            try:
                result = self._verdict(check)
            finally:
                self._examination.close()
        for warning in caught:
            text = re.sub(r"\x1b\[\d*m", "", str(warning.message))
            if gist(text) not in self._warned:
                self._warned.add(gist(text))
                result.warnings.append(text)
        return result

    def _verdict(self, check: Check) -> Result:
        try:
            return Result(check.__name__, PASSED, check(self._examination) or "")
        except Failed as found:
            failure = found
        except Skipped as reason:
            return Result(check.__name__, SKIPPED, str(reason))
        except Exception as error:
            failure = Failed(describe(error))
            failure.__cause__ = error
        is_optional = check not in (endings.no_exception, masks.legal_accepted)
        if is_optional and isinstance(failure.__cause__, libraries.MISSING_LIBRARY):
            return Result(check.__name__, SKIPPED, str(failure.__cause__))
        if failure.origin and failure.origin in self._reported:
            reason_text = f"stopped by the exception that {self._reported[failure.origin]} reports"
            return Result(check.__name__, SKIPPED, reason_text)
        self._reported[failure.origin] = check.__name__
        self._examination.close()
        return self._failed(check.__name__, _shortest(failure, check, self._examination))

    def _failed(self, name: str, failure: Failed) -> Result:
        subject, seed, actions = self._examination.subject, failure.seed, failure.actions
        is_by_turns = self._kind is ParallelDriver and not failure.demonstration.library_call
        if is_by_turns and seed is not None and actions:
            actions = sent_for(subject, seed, actions)
        code = reproduce(failure, subject, self._kind, self._examination.effort.seed)
        return Result(name, FAILED, str(failure), seed, _plain(actions), reproduction=code)


def _check_waivers(waived: Collection[str]) -> None:
    names = [check.__name__ for checks in _CHECKS.values() for check in checks]
    for name in waived:
        if name in rules_process.ESSENTIAL:
            raise InputError(f"{name} cannot be waived, since compiled code relies on it")
        if name not in (*names, *rules_process.NAMES):
            raise unknown("check", name, dict.fromkeys([*names, *rules_process.NAMES]))


def _replays_elsewhere(subjects: Sequence[Subject], effort: Effort) -> list[Replay]:
    """A first move here caches each game's kernels, so the new process need start no compiler."""
    with warnings.catch_warnings(action="ignore"):
        for subject in subjects:
            if subject.game:
                play(subject.new_driver(), effort.seed, 1, random.Random(0))
    return replay_elsewhere(subjects, effort)


def _check_environments(
    subjects: Sequence[Subject], effort: Effort, waived: Collection[str], bar: Any
) -> Iterator[Checked]:
    kinds = [_driver_kind(subject) for subject in subjects]
    bar.reset(sum(len(_CHECKS[kind]) for kind in kinds))
    replays = cache(partial(_replays_elsewhere, subjects, effort))

    def elsewhere(index: int) -> Replay:
        return replays()[index]

    for index, (subject, kind) in enumerate(zip(subjects, kinds, strict=True)):
        runner, results = _Runner(Examination(subject, effort, partial(elsewhere, index)), kind), []
        for check in _CHECKS[kind]:
            name = check.__name__
            bar.set_description(printable(f"{subject.name} ({kind.interface}) {name}"))
            results.append(Result(name, SKIPPED, "waived") if name in waived else runner.run(check))
            bar.update()
        yield Checked(subject.name, kind.interface, results)


def run_checks(
    subjects: Sequence[Subject], effort: Effort, waived: Collection[str], progress: bool
) -> CheckReport:
    """The rules of each game come first, since its environments would trust wrong ones."""
    _check_waivers(waived)
    games = {subject.name: subject.game for subject in subjects if subject.game}
    with tqdm(
        desc="the rules" if games else "", unit="check", disable=not progress, leave=False
    ) as bar:
        results = rules_process.check_rules(list(games.values()), effort, waived)
        found = [
            Checked(name, rules_process.INTERFACE, each)
            for name, each in zip(games, results, strict=True)
        ]
        broken = {checked.environment for checked in found if checked.count(FAILED)}
        sound = [subject for subject in subjects if subject.name not in broken]
        return CheckReport([*found, *_check_environments(sound, effort, waived, bar)])
