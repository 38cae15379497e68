"""Running the checks that fit each environment, in order of worth, within the time budget."""

import random
import re
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any
from unittest import mock

import numpy as np

from ludotheque.adapters.common import METADATA
from ludotheque.checks import libraries, masks, repeats, rules, turns
from ludotheque.checks.episodes import Examination, play
from ludotheque.checks.failures import Failed, Skipped, describe, reproduce, sent_for, shortened
from ludotheque.checks.processes import (
    OtherProcess,
    OutOfTime,
    interrupted_at,
    require_time,
    silenced,
)
from ludotheque.checks.report import (
    CUT,
    FAILED,
    PASSED,
    SKIPPED,
    Checked,
    CheckReport,
    Effort,
    Hosting,
    Verdict,
    gist,
    summary,
)
from ludotheque.checks.subjects import (
    CheckedAec,
    CheckedDriver,
    CheckedGym,
    CheckedParallel,
    CheckedVector,
    Subject,
)
from ludotheque.games import make_game
from ludotheque.support.errors import InputError, Setting, unknown
from ludotheque.support.text import printable

Check = Callable[[Examination], str | None]  # it may return a note on what it sampled
Announce = Callable[[str], object]

_HOSTING = "hosting"  # no check, but it can be waived like one
_SHARE = 1 / 3  # of the time that is left, which one check may use
_GRACE_SECONDS = 5  # after the budget, before a call that hangs is interrupted

_AEC, _PARALLEL, _GYM, _VECTOR = _ALL = CheckedAec, CheckedParallel, CheckedGym, CheckedVector
# The checks in the order in which they run, with the interfaces that each fits. The first only read
# the recorded episodes, and so cost nothing.
_OWN_CHECKS: dict[Check, Sequence[type[CheckedDriver]]] = {
    turns.no_exception: _ALL,
    masks.has_action: _ALL,
    turns.rewards_finite: _ALL,
    turns.final_reward: _ALL,
    turns.games_end: _ALL,
    turns.not_overwritten: _ALL,
    repeats.seed_repeats: _ALL,
    turns.in_space: _ALL,
    masks.legal_accepted: _ALL,
    repeats.instances_independent: _ALL,
    repeats.reset_clears: _ALL,
    # Where others act at the same time, an ignored action cannot be told from one that was played.
    masks.illegal_refused: [_AEC, _GYM, _VECTOR],
    repeats.bare_steps: [_AEC, _GYM],
    turns.truncated_leaves: [_AEC],
    turns.final_observation: [_AEC],
    repeats.reset_varies: _ALL,
    repeats.copy_repeats: _ALL,
    repeats.rendering: [_AEC, _PARALLEL, _GYM],
}
LIBRARY_CHECKS: dict[Check, Sequence[type[CheckedDriver]]] = {
    libraries.seed_test: [_AEC],
    libraries.api_test: [_AEC],
    libraries.state_test: [_AEC],
    libraries.render_test: [_AEC],
    libraries.parallel_seed_test: [_PARALLEL],
    libraries.parallel_api_test: [_PARALLEL],
    libraries.gymnasium_check_env: [_GYM],
    libraries.gymnasium_render: [_GYM],
    libraries.sb3_check_env: [_GYM],
}
CHECKS = _OWN_CHECKS | LIBRARY_CHECKS

# One fault should give one failure. So when a check has failed, those that it spoils are skipped.
_SEED_TESTS = (
    libraries.seed_test,
    libraries.parallel_seed_test,
    libraries.gymnasium_check_env,
    libraries.gymnasium_render,
)
_REPLAYING = (repeats.bare_steps, turns.final_observation, repeats.copy_repeats, repeats.rendering)
_SPOILS: dict[Check, Collection[Check]] = {
    masks.has_action: [turns.in_space, *LIBRARY_CHECKS],
    turns.final_reward: [turns.truncated_leaves, turns.final_observation, *LIBRARY_CHECKS],
    repeats.seed_repeats: [
        *(repeats.instances_independent, repeats.reset_clears, repeats.reset_varies),
        *_REPLAYING,
        *_SEED_TESTS,
    ],
    turns.in_space: LIBRARY_CHECKS,
    repeats.instances_independent: [*_REPLAYING, *_SEED_TESTS],
    repeats.reset_clears: [libraries.gymnasium_check_env, libraries.gymnasium_render],
    repeats.rendering: [libraries.render_test, libraries.gymnasium_render],
    libraries.gymnasium_check_env: [libraries.gymnasium_render, libraries.sb3_check_env],
}
_NEEDING_NO_EPISODES = (repeats.reset_varies, *LIBRARY_CHECKS)
_NOT_ABOUT_ONE_LINE = (
    repeats.seed_repeats,
    repeats.reset_varies,
    turns.games_end,
    turns.truncated_leaves,
)


def _driver_kind(subject: Subject) -> type[CheckedDriver]:
    try:
        with silenced(), warnings.catch_warnings(action="ignore"):  # the checks will report them
            driver = subject.new_driver()
            if subject.game:  # so that compiling takes nothing from the budget
                play(driver, 0, 1, random.Random(0))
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
            episode = play(examination.new_driver(), seed, limit, rng, script)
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


@contextmanager
def _seeded_globally(seed: int) -> Iterator[None]:
    """An environment that uses the global generators then gets the same verdicts each time."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


class _Runner:
    """Runs the checks of one environment until `end`, and reports each fault and warning once."""

    def __init__(self, examination: Examination, kind: type[CheckedDriver], end: float) -> None:
        self._examination, self._kind, self._end = examination, kind, end
        self._spoilt: dict[Check, str] = {}  # by which failed check
        self._reported: dict[str | None, str] = {}  # which check reported each origin
        self._warned: set[str] = set()

    def verdicts(self, waived: Collection[str]) -> Iterator[Verdict]:
        checks = [check for check, kinds in CHECKS.items() if self._kind in kinds]
        for index, check in enumerate(checks):
            if check.__name__ in waived:
                yield Verdict(check.__name__, SKIPPED, "waived")
            elif check in self._spoilt:
                reason = f"it would meet the fault that {self._spoilt[check]} reports"
                yield Verdict(check.__name__, SKIPPED, reason)
            else:
                yield self._run(check, max(_SHARE, 1 / (len(checks) - index)))

    def _run(self, check: Check, share: float) -> Verdict:
        now = time.monotonic()
        self._examination.deadline = now + share * (self._end - now)
        with (
            silenced(),
            mock.patch.dict(METADATA, render_fps=1000),  # nobody watches, so no frame need linger
            warnings.catch_warnings(record=True, action="always") as caught,
        ):
            try:
                with interrupted_at(max(self._end, now) + _GRACE_SECONDS):
                    verdict = self._verdict(check)
            except OutOfTime:
                reason = f"out of time; raise {Setting('minutes')}, or waive what you do not need"
                verdict = Verdict(check.__name__, CUT, reason)
            finally:
                self._examination.close()
        for warning in caught:
            text = re.sub(r"\x1b\[\d*m", "", str(warning.message))
            if gist(text) not in self._warned:
                self._warned.add(gist(text))
                verdict.warnings.append(text)
        return verdict

    def _verdict(self, check: Check) -> Verdict:
        name, examination = check.__name__, self._examination
        if check in LIBRARY_CHECKS:  # importing a library is not worth starting with no time left
            require_time(self._end)
        try:
            verdict = Verdict(name, PASSED, check(examination) or "")
        except Skipped as reason:
            verdict = Verdict(name, SKIPPED, str(reason))
        except Failed as failure:
            return self._failed(check, failure)
        except Exception as error:
            unexpected = Failed(describe(error))
            unexpected.__cause__ = error
            return self._failed(check, unexpected)
        if check not in _NEEDING_NO_EPISODES and examination.episodes[-1].is_cut:
            seen = sum(len(episode.turns) for episode in examination.episodes)
            reason_text = f"no fault in the {seen:,} turns that there was time to record"
            return Verdict(name, CUT, f"{reason_text}; raise {Setting('minutes')}")
        return verdict

    def _failed(self, check: Check, failure: Failed) -> Verdict:
        name, examination = check.__name__, self._examination
        is_optional = check not in (turns.no_exception, masks.legal_accepted)
        if is_optional and isinstance(failure.__cause__, libraries.MISSING_LIBRARY):
            return Verdict(name, SKIPPED, str(failure.__cause__))
        if failure.origin and failure.origin in self._reported:
            reason = f"stopped by the exception that {self._reported[failure.origin]} reports"
            return Verdict(name, SKIPPED, reason)
        self._reported[failure.origin] = name
        self._spoilt = dict.fromkeys(_SPOILS.get(check, ()), name) | self._spoilt
        examination.close()
        failure = _shortest(failure, check, examination)
        subject, seed, actions = examination.subject, failure.seed, failure.actions
        is_by_turns = self._kind is CheckedParallel and not failure.demonstration.library_call
        if is_by_turns and seed is not None and actions:
            actions = sent_for(subject, seed, actions)
        code = reproduce(failure, subject, self._kind, examination.effort.seed)
        return Verdict(name, FAILED, str(failure), seed, _plain(actions), reproduction=code)


def _hosting(subject: Subject, end: float) -> Hosting:
    """Make the environment a hosted game, and then claim that it has perfect information."""
    can_train = None
    try:
        require_time(end)
        with silenced(), warnings.catch_warnings(action="ignore"), interrupted_at(end):
            game = make_game(subject.factory)
            can_train = True
            if game.type.can_search:
                return Hosting(True, True, "can be trained on and searched.")
            make_game(game, perfect_information=True)
    except OutOfTime:
        what = "can be trained on, but search was not" if can_train else "was not"
        return Hosting(can_train, None, f"{what} tried, for lack of time.")
    except Exception as error:
        what = "can be trained on, but not searched" if can_train else "cannot be used"
        cause = error if isinstance(error, InputError) else describe(error)
        return Hosting(bool(can_train), False, f"{what}: {cause}")
    claim = "the option perfect_information=true, which random games do not contradict"
    return Hosting(True, True, f"can be trained on. It can be searched with {claim}.")


def _check_waivers(waived: Collection[str]) -> None:
    names = [*(check.__name__ for check in CHECKS), *rules.NAMES, _HOSTING]
    for name in waived:
        if name in rules.ESSENTIAL:
            raise InputError(f"{name} cannot be waived, since compiled code relies on it")
        if name not in names:
            raise unknown("check", name, names)


def _check_environments(
    subjects: Sequence[Subject], effort: Effort, waived: Collection[str], announce: Announce
) -> Iterator[Checked]:
    """The interfaces of one environment or variant share one budget."""
    kinds = [_driver_kind(subject) for subject in subjects]
    # Its own hash seed exposes a game that depends on the order of a set.
    with OtherProcess(PYTHONHASHSEED="random") as process:
        for _, group in groupby(zip(subjects, kinds, strict=True), lambda pair: pair[0].name):
            end = time.monotonic() + effort.seconds
            for index, (subject, kind) in enumerate(group):
                checked = Checked(subject.name, kind.interface, [])
                runner = _Runner(Examination(subject, effort, process), kind, end)
                if not subject.game:
                    announce(printable(str(checked)))
                with _seeded_globally(effort.seed):
                    for verdict in runner.verdicts(waived):
                        checked.checks.append(verdict)
                        if not subject.game:
                            announce(f"  {verdict.status:8}{verdict.check}")
                    # Of an environment's two forms, the first is the one that is hosted.
                    if not (subject.game or index or _HOSTING in waived):
                        checked.hosting = _hosting(subject, end)
                if subject.game:
                    announce(printable(f"{checked}: {summary(checked)}"))
                yield checked


def run_checks(
    subjects: Sequence[Subject], effort: Effort, waived: Collection[str], announce: Announce
) -> CheckReport:
    """The rules of each game come first, since its environments would trust wrong ones."""
    _check_waivers(waived)
    games, found = {subject.name: subject.game for subject in subjects if subject.game}, []
    with OtherProcess(NUMBA_BOUNDSCHECK="1") as process:
        for name, game in games.items():
            verdicts = rules.check_rules(process, game, effort, waived)
            found.append(Checked(name, rules.INTERFACE, verdicts))
            announce(printable(f"{found[-1]}: {summary(found[-1])}"))
    broken = {checked.environment for checked in found if checked.count(FAILED)}
    sound = [subject for subject in subjects if subject.name not in broken]
    return CheckReport([*found, *_check_environments(sound, effort, waived, announce)])
