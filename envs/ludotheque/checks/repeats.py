"""Checks that a seed and a line of actions always give the same game.

Nothing else may change it: no process, earlier game, other environment, copy, or rendering.
"""

import copy
import pickle
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import zip_longest
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from gymnasium.utils import EzPickle

from ludotheque.checks.episodes import Examination, RecordedEpisode, fingerprint, replay
from ludotheque.checks.failures import Demonstration, Failed, Skipped, describe
from ludotheque.checks.processes import ProcessEndedError, interrupted_at, require_time
from ludotheque.checks.subjects import CheckedAec, CheckedDriver

_REPLAYS, _REPLAYED_TURNS = 20, 3  # so many that an unseeded coin at the start is sure to show
_ABANDONED_AFTER = 3  # actions
_DISTURBED_TURNS = 30
_RESETS = 20
_RENDER_MODES = ("ansi", "rgb_array")
_FIRST_TURNS, _FRAMES = 4, 5  # the first turns and the last are rendered, until there are enough


def _fingerprints_of(data: bytes, lines: list[tuple[int, list[Any]]]) -> list[list[str]] | None:
    """Those of each line's turns, in a pickled subject. None if this process cannot make it."""
    try:
        subject = pickle.loads(data)
        subject.new_driver().env.close()
    except Exception:  # it needs something that only the first process has, such as a registration
        return None
    found: list[list[str]] = []
    for seed, actions in lines:
        driver = subject.new_driver()
        found.append([])
        with suppress(Exception), closing(driver.env):  # the turns that are missing will differ
            driver.reset(seed)
            found[-1].append(fingerprint(driver.turn()))
            for action in actions:
                driver.step(action)
                found[-1].append(fingerprint(driver.turn()))
    return found


def _require_same_elsewhere(examination: Examination, episodes: list[RecordedEpisode]) -> None:
    unsent = Skipped("the seed repeats here, but the factory cannot be sent to a new process")
    try:
        data = cloudpickle.dumps(examination.subject)
    except Exception:
        raise unsent from None
    lines = [(each.seed, each.actions[: len(each.turns) - 1]) for each in episodes]
    try:
        with interrupted_at(examination.deadline):
            elsewhere = examination.other_process.call(_fingerprints_of, data, lines)
    except ProcessEndedError as error:
        raise Failed(f"in a new process: {error}") from None
    if elsewhere is None:
        raise unsent
    for episode, there in zip(episodes, elsewhere, strict=True):
        for step, (ours, theirs) in enumerate(zip_longest(episode.fingerprints, there)):
            if ours != theirs:
                shown = Demonstration(show="print({view})  # run this twice, and compare")
                problem = "the same seed and actions differ in a new process"
                raise episode.failure(problem, step, demonstration=shown)


def seed_repeats(examination: Examination) -> None:
    """A seed gives the same game in another environment, and in another process."""
    episodes = [each for each in examination.episodes if each.turns]
    who, twice = "a second environment", Demonstration(compares=True)
    try:
        for episode in episodes[:1]:
            replay(examination.new_driver(), episode, who, twice)
            for _ in range(0 if examination.subject.game else _REPLAYS):
                replay(examination.new_driver(), episode, who, twice, most_turns=_REPLAYED_TURNS)
        _require_same_elsewhere(examination, episodes)
    except Failed:
        examination.is_repeatable = False
        raise


def _last_observation_unwatched(driver: CheckedDriver, episode: RecordedEpisode, step: int) -> Any:
    """Play to a turn without asking for any observation or mask on the way."""
    result = driver.env.reset(seed=episode.seed)
    for action in episode.actions[:step]:
        result = driver.send(action)
    return driver.env.last()[0] if isinstance(driver, CheckedAec) else result[0]


def bare_steps(examination: Examination) -> None:
    """`step` plays the same whether or not the observation and the mask were asked for."""
    for episode in [each for each in examination.replayable if each.turns]:
        driver, step = examination.new_driver(), len(episode.turns) - 1
        bare = driver.step_code.splitlines()[-1]
        look = "env.last()" if isinstance(driver, CheckedAec) else "env.unwrapped.action_masks()"
        try:
            observation = _last_observation_unwatched(driver, episode, step)
        except Exception as error:
            problem = f"step raises unless the turn was observed first: {describe(error)}"
            raise episode.failure(problem, step, demonstration=Demonstration(step=bare)) from error
        if fingerprint(observation) != fingerprint(episode.turns[step].observation):
            shown = Demonstration(before_step=look, step=bare, compares=True)
            problem = "the game goes differently unless each turn is observed before step"
            failure = episode.failure(problem, step, demonstration=shown)
            examination.require_repeatable(episode, failure)
            raise failure


def _replay_after(
    examination: Examination, episode: RecordedEpisode, earlier: RecordedEpisode, steps: int
) -> None:
    driver, line = examination.new_driver(), (earlier.seed, earlier.actions[:steps])
    with suppress(Exception):  # if the earlier game raises, another check says so
        driver.play_line(*line)
    who = "an environment that has played before"
    replay(driver, episode, who, Demonstration(earlier=line, compares=True))


def reset_clears(examination: Examination) -> None:
    """A seed gives the same game whatever was played before, and whether or not that ended."""
    recorded = examination.recorded
    for episode in examination.replayable:
        earlier = recorded[(episode.seed - recorded[0].seed + 1) % len(recorded)]
        played = len(earlier.announced)
        try:
            if played > _ABANDONED_AFTER and episode is examination.episodes[0]:
                _replay_after(examination, episode, earlier, _ABANDONED_AFTER)
            _replay_after(examination, episode, earlier, played)
        except Failed as failure:
            examination.require_repeatable(episode, failure)
            raise


def _starts(driver: CheckedDriver, seeds: Iterable[int | None]) -> list[str]:
    starts = []
    for seed in seeds:
        require_time(driver.deadline)
        driver.reset(seed)
        starts.append(fingerprint(driver.turn()))
    return starts


def reset_varies(examination: Examination) -> None:
    """If the start depends on the seed, then resets without a seed give new starts."""
    seed, driver = examination.effort.seed, examination.new_driver()
    resets = f"for _ in range({_RESETS}):\n    {driver.reset_code.format(seed=None)}\n"
    shown = Demonstration(show=resets + "    print({view})")
    try:
        seeded = _starts(driver, range(seed, seed + _RESETS))
        unseeded, again = (_starts(driver, [seed, *[None] * _RESETS]) for _ in range(2))
    except Exception as error:
        raise Failed(describe(error), seed, [], shown) from error
    is_random = max(Counter(seeded).values()) <= _RESETS // 2
    if is_random and len(set(unseeded[1:])) == 1:
        problem = f"the start depends on the seed, but {_RESETS} resets without one gave one start"
        raise Failed(problem, seed, [], shown)
    if unseeded[0] == again[0] and unseeded != again:
        warnings.warn(
            "reset(seed=...) followed by reset() gives a different start from run to run, "
            "so a run that is seeded once cannot be reproduced",
            stacklevel=1,
        )


def instances_independent(examination: Examination) -> None:
    """Resetting one environment leaves another alone, as it must in a vector environment."""
    for episode in examination.replayable:
        driver, other, seed = examination.new_driver(), examination.new_driver(), episode.seed + 1
        shown = Demonstration(
            before_reset="other = {make}", before_step=f"other.reset(seed={seed})", compares=True
        )

        def disturb(step: int, other: CheckedDriver = other, seed: int = seed) -> None:
            other.reset(seed)

        who = "an environment, when a second one is reset beside it,"
        try:
            replay(driver, episode, who, shown, at_each_turn=disturb, most_turns=_DISTURBED_TURNS)
        except Failed as failure:
            examination.require_repeatable(episode, failure)
            raise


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


def _is_found_by_pickle(kind: type) -> bool:
    """Whether pickle can name a class, which it cannot if that is defined in a function."""
    try:
        return bool(pickle.dumps(kind))
    except (pickle.PicklingError, AttributeError):
        return False


def _check_copy_in_mid_game(
    examination: Examination, episode: RecordedEpisode, copier: _Copier
) -> None:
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


def _check_new_copy(examination: Examination, episode: RecordedEpisode) -> None:
    """EzPickle makes a new environment from the arguments that it was told of."""
    try:
        duplicate = _PICKLE.copy(examination.new_driver())
    except Exception as error:
        raise Skipped(f"pickle cannot copy it ({describe(error)})") from error
    who = "a pickled copy, for which EzPickle may not have been given every argument,"
    try:
        replay(duplicate, episode, who, _PICKLE.demonstration(before_reset="env = {copy}"))
    except Failed as failure:
        examination.require_repeatable(episode, failure)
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
            except Failed as failure:
                examination.require_repeatable(episode, failure)
                raise


def copies_are_faithful(examination: Examination) -> bool:
    """Whether a driver's copy can stand in for playing an episode again."""
    if examination.subject.game:  # if they are not, `copy_repeats` fails
        return True
    if examination.can_copy is None:
        copier, examination.can_copy = _DEEPCOPY._replace(copy=CheckedDriver.copy), False
        with suppress(Failed, Skipped):
            for episode in [each for each in examination.replayable if each.turns]:
                _check_copy_in_mid_game(examination, episode, copier)
            examination.can_copy = True
    return examination.can_copy


def _is_blank(frame: Any) -> bool:
    return isinstance(frame, np.ndarray) and frame.ndim == 3 and bool((frame == frame[0, 0]).all())


def _frames_of(examination: Examination, episode: RecordedEpisode, mode: str) -> list[Any]:
    driver, frames = examination.new_driver(render_mode=mode), []

    def render(step: int) -> None:
        if step < _FIRST_TURNS or step == len(episode.turns) - 1:
            frames.append(driver.env.render())

    shown = Demonstration(
        arguments={"render_mode": mode},
        before_step="env.render()",
        at_end="env.render()",
        compares=True,
    )
    who = f"an environment that is rendered as {mode}"
    try:
        replay(driver, episode, who, shown, at_each_turn=render)
    except Failed as failure:
        if failure.__cause__ is None:  # the observations may be meant to depend on the mode
            examination.require_repeatable(episode, failure, render_mode=mode)
        raise
    return frames


def rendering(examination: Examination) -> None:
    """Rendering works up to the end of a game, shows something, and does not change the game."""
    declared = examination.new_driver().env.metadata.get("render_modes", ())
    modes = [mode for mode in _RENDER_MODES if mode in declared]
    if not modes:
        raise Skipped('its metadata declares neither "ansi" nor "rgb_array" among the render_modes')
    if not examination.subject.takes_render_mode:
        raise Skipped("the factory takes no render_mode")
    for mode in modes:
        frames: list[Any] = []
        for episode in examination.episodes:
            if len(frames) < _FRAMES:
                frames += _frames_of(examination, episode, mode)
        if len(frames) >= _FRAMES and all(map(_is_blank, frames)):
            show = "print(np.unique(env.render().reshape(-1, 3), axis=0))"
            shown = Demonstration("import numpy as np", {"render_mode": mode}, show=show)
            problem = f"each of {len(frames)} frames is all of one colour"
            raise examination.episodes[0].failure(problem, 0, demonstration=shown)
