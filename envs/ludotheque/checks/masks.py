"""Checks that the mask tells the truth."""

from collections.abc import Iterator
from enum import Enum

import numpy as np
from gymnasium import spaces

from ludotheque.checks.drivers import Driver, Turn
from ludotheque.checks.episodes import Episode, allowed_actions, fingerprint
from ludotheque.checks.repeats import copies_are_faithful
from ludotheque.checks.trial import Trial
from ludotheque.checks.verdicts import Skipped, describe


class Answer(Enum):
    PLAYED = "played"
    REFUSED = "refused"
    UNCLEAR = "unclear"  # nothing changed, or the game ended with no gain: a legal move can too


def _require_masks(trial: Trial) -> None:
    turns = [turn for episode in trial.episodes for turn in episode.turns]
    if not any(turn.masks for turn in turns):
        raise Skipped("there is no action_mask in the observation or the info, nor action_masks()")
    if not all(isinstance(trial.driver.action_space(t.agent), spaces.Discrete) for t in turns):
        raise Skipped("the action space is not Discrete")


def _answer(driver: Driver, before: Turn, action: int, is_ours: bool) -> tuple[Answer, str]:
    try:
        reward = driver.step(action).get(before.agent, 0.0)
        after = driver.turn()
    except Exception as error:
        return Answer.REFUSED, f"raised {describe(error)}"
    if driver.reports_forfeit():
        return Answer.REFUSED, "forfeited the game"
    if is_ours:  # which always say so
        return Answer.PLAYED, "was played"
    if after is None or after.is_done:
        return (Answer.PLAYED if reward > 0 else Answer.UNCLEAR), "was played, and rewarded"
    is_ignored = fingerprint(after._replace(reward=before.reward)) == fingerprint(before)
    return (Answer.UNCLEAR if is_ignored else Answer.PLAYED), "was played"


def _try_actions(trial: Trial, allowed: bool) -> Iterator[tuple[Episode, int, int, Answer, str]]:
    """Every allowed action, or every other, in some positions of each episode."""
    can_branch = copies_are_faithful(trial)
    for episode, step, driver in trial.positions():
        turn = episode.turns[step]
        space = driver.action_space(turn.agent)
        assert isinstance(space, spaces.Discrete)
        legal = allowed_actions(turn, space)
        for action in range(space.start, space.start + space.n):
            if legal is not None and (action in legal) == allowed:
                branch = driver.branch() if can_branch else trial.replay(episode, step)
                yield episode, step, action, *_answer(branch, turn, action, trial.subject.is_ours)


def legal_accepted(trial: Trial) -> None:
    for episode in trial.episodes:
        if episode.refusal:
            raise episode.failure(f"action {episode.actions[-1]} raised {episode.refusal}")
    _require_masks(trial)
    for episode, step, action, answer, how in _try_actions(trial, allowed=True):
        if answer == Answer.REFUSED:
            raise episode.failure(f"the mask allows action {action}, but it {how}", step, action)


def illegal_refused(trial: Trial) -> None:
    _require_masks(trial)
    tried = False
    for episode, step, action, answer, how in _try_actions(trial, allowed=False):
        tried = True
        if answer == Answer.PLAYED:
            raise episode.failure(f"the mask forbids action {action}, but it {how}", step, action)
    if not tried:
        raise Skipped("the mask forbade nothing in the positions tried; raise --episodes")


def _mask_problem(turn: Turn, actions: int) -> str | None:
    if not turn.masks:
        return f"{turn.agent} is to act, but has no mask"
    for source, mask in turn.masks.items():
        if np.shape(mask) != (actions,):
            return f"the mask in {source} has shape {np.shape(mask)}, for {actions} actions"
        if not np.array_equal(mask, turn.mask):
            return f"the masks in {next(iter(turn.masks))} and in {source} differ"
    return None if np.any(turn.mask) else f"{turn.agent} is to act, but its mask allows nothing"


def has_action(trial: Trial) -> None:
    _require_masks(trial)
    for episode in trial.episodes:
        for step, turn in enumerate(episode.turns):
            space = trial.driver.action_space(turn.agent)
            assert isinstance(space, spaces.Discrete)
            if not turn.is_done and (problem := _mask_problem(turn, int(space.n))):
                raise episode.failure(problem, step)
