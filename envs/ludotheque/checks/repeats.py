"""Checks that a game can be repeated, from its seed and from a copy."""

import copy
import pickle
from collections.abc import Callable
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

from gymnasium.utils import EzPickle

from ludotheque.checks.episodes import Episode
from ludotheque.checks.examination import Examination, replay
from ludotheque.checks.verdicts import Demonstration, Failed, Skipped, describe


class _Copier(NamedTuple):
    name: str
    copy: Callable[[Any], Any]
    module: str
    code: str

    def demonstration(self, **lines: str) -> Demonstration:
        """Compares a plain game with one that has these `lines`, where `{copy}` makes a copy."""
        filled: dict[str, Any] = {at: line.format(copy=self.code) for at, line in lines.items()}
        return Demonstration(f"import {self.module}", compares=True, **filled)


_DEEPCOPY = _Copier("deepcopy", copy.deepcopy, "copy", "copy.deepcopy(env)")
_PICKLE = _Copier(
    "pickle", lambda it: pickle.loads(pickle.dumps(it)), "pickle", "pickle.loads(pickle.dumps(env))"
)


def seed_repeats(examination: Examination) -> None:
    """A seed gives the same game in another environment, and in another process."""
    twice = Demonstration(compares=True)
    replay(examination.new_driver(), examination.episodes[0], "a second environment", twice)
    elsewhere = examination.elsewhere()
    if elsewhere is None:
        raise Skipped("the seed repeats here, but the factory cannot be sent to a new process")
    if isinstance(elsewhere, str):
        raise Failed(f"in a new process: {elsewhere}")
    for episode, there in zip(examination.episodes, elsewhere, strict=False):
        for step, (ours, theirs) in enumerate(zip_longest(episode.fingerprints, there)):
            if ours != theirs:
                shown = Demonstration(show="print({view})  # run this twice, and compare")
                problem = "the same seed and actions differ in a new process"
                raise episode.failure(problem, step, demonstration=shown)


def _is_found_by_pickle(kind: type) -> bool:
    """It does not find a class that is defined in a function, for one."""
    try:
        return bool(pickle.dumps(kind))
    except (pickle.PicklingError, AttributeError):
        return False


def _check_copy_in_mid_game(examination: Examination, episode: Episode, copier: _Copier) -> None:
    step = min(len(episode.actions), len(episode.turns)) // 2
    original = examination.driver_at(episode, step)
    copying = copier.demonstration(before_step="env = {copy}", at_end="env = {copy}")
    try:
        duplicate = copier.copy(original)
    except Exception as error:
        problem = f"{copier.name} cannot copy it ({describe(error)})"
        if examination.subject.game and _is_found_by_pickle(type(examination.subject.game)):
            raise episode.failure(problem, step, demonstration=copying) from error
        raise Skipped(problem) from error
    replay(duplicate, episode, f"a copy made by {copier.name}", copying, step)
    if step < len(episode.actions):
        who = f"the original, once its copy by {copier.name} has played,"
        try:
            replay(
                original,
                episode,
                who,
                copier.demonstration(before_step="{copy}.step(action)"),
                step,
            )
        except Failed as failure:  # the reproduction needs an action for the copy to play
            failure.actions = episode.actions[: max(len(failure.actions or ()), step + 1)]
            raise


def _uses_ezpickle(examination: Examination) -> bool:
    return isinstance(examination.new_driver().env.unwrapped, EzPickle)


def _check_new_copy(examination: Examination, episode: Episode) -> None:
    """EzPickle makes a new environment from the arguments that it was told of."""
    try:
        duplicate = _PICKLE.copy(examination.new_driver())
    except Exception as error:
        raise Skipped(f"pickle cannot copy it ({describe(error)})") from error
    who = "a pickled copy, for which EzPickle may not have been given every argument,"
    try:
        replay(duplicate, episode, who, _PICKLE.demonstration(before_reset="env = {copy}"))
    except Failed:
        examination.require_repeatable(episode)
        raise
    finally:
        duplicate.env.close()


def copy_repeats(examination: Examination) -> None:
    """A copy that is made in mid-game plays on identically, and leaves the original alone."""
    episodes = [episode for episode in examination.replayable if episode.turns]
    if _uses_ezpickle(examination):
        for episode in episodes[:1]:
            _check_new_copy(examination, episode)
        raise Skipped("it uses EzPickle, whose copies keep the arguments but not the game")
    for copier in (_DEEPCOPY, _PICKLE):
        for episode in episodes:
            try:
                _check_copy_in_mid_game(examination, episode, copier)
            except Failed:
                examination.require_repeatable(episode)
                raise


def copies_are_faithful(examination: Examination) -> bool:
    """Whether a deep copy can stand in for playing an episode again."""
    if examination.subject.game:  # if they are not, `copy_repeats` fails
        return True
    with suppress(Failed, Skipped):
        if not _uses_ezpickle(examination):
            for episode in examination.replayable:
                _check_copy_in_mid_game(examination, episode, _DEEPCOPY)
            return True
    return False
