"""Checks that a game can be repeated: from its seed, and from a copy."""

import copy
import pickle
from collections.abc import Callable
from itertools import zip_longest

from gymnasium.utils import EzPickle

from ludotheque.checks.drivers import Driver
from ludotheque.checks.episodes import Episode, fingerprint
from ludotheque.checks.trial import Trial, go_to
from ludotheque.checks.verdicts import Failed, Skipped, describe

_COPIERS: dict[str, Callable[[Driver], Driver]] = {
    "deepcopy": copy.deepcopy,
    "pickle": lambda driver: pickle.loads(pickle.dumps(driver)),
}


def seed_repeats(trial: Trial) -> None:
    episodes, replayed = trial.episodes, trial.replayed()
    if isinstance(replayed, str):
        raise Failed(f"in a new process: {replayed}")
    for episode, there in zip(episodes, replayed, strict=True):
        for step, (ours, theirs) in enumerate(zip_longest(episode.fingerprints(), there)):
            if ours != theirs:
                raise episode.failure("the same seed and actions differ in a new process", step)


def _play_on(driver: Driver, episode: Episode, start: int, who: str) -> None:
    for step in range(start, len(episode.turns)):
        try:
            if step > start:
                driver.step(episode.actions[step - 1])
            is_same = fingerprint(driver.turn()) == fingerprint(episode.turns[step])
        except Exception as error:
            raise episode.failure(f"{who} raised {describe(error)}", step) from error
        if not is_same:
            raise episode.failure(f"{who} plays on differently", step)


def _check_copier(trial: Trial, name: str) -> None:
    if isinstance(trial.driver.env.unwrapped, EzPickle):
        raise Skipped("it uses EzPickle, whose copies are new environments with no game in them")
    original = trial.new_driver()
    for episode in trial.episodes:
        step = min(len(episode.actions), len(episode.turns)) // 2
        go_to(original, episode, step)
        try:
            duplicate = _COPIERS[name](original)
        except Exception as error:
            problem = f"{name} cannot copy it ({describe(error)})"
            verdict = episode.failure(problem, step) if trial.subject.is_ours else Skipped(problem)
            raise verdict from error
        _play_on(duplicate, episode, step, f"a copy made by {name} after {step} actions")
        _play_on(original, episode, step, f"the original, once its copy by {name} has played,")


def copy_repeats(trial: Trial) -> None:
    for name in _COPIERS:
        _check_copier(trial, name)


def copies_are_faithful(trial: Trial) -> bool:
    if trial.subject.is_ours:  # if they are not, copy_repeats fails
        return True
    try:
        _check_copier(trial, "deepcopy")
    except (Failed, Skipped):
        return False
    return True
