"""Checks that the mask tells the truth."""

import random
from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np
from gymnasium import spaces

from ludotheque.checks.drivers import Driver, Turn
from ludotheque.checks.episodes import Episode, fingerprint
from ludotheque.checks.examination import Examination
from ludotheque.checks.repeats import copies_are_faithful
from ludotheque.checks.verdicts import Skipped, describe

# In each position, at most so many actions are tried. If each try means playing the episode again,
# they share a budget of steps, but there is always one try.
_MOST_TRIES, _STEP_BUDGET = 128, 250


class _Answer(Enum):
    PLAYED = "played"
    REFUSED = "refused"
    UNCLEAR = (
        "unclear"  # nothing changed, or the game ended with no gain, as after some legal moves
    )


def _require_masks(examination: Examination) -> None:
    episodes = examination.episodes
    masked = [(each, turn) for each in episodes for turn in each.turns if turn.masks]
    if not masked:
        raise Skipped("there is no action_mask in the observation or the info, nor action_masks()")
    if not all(isinstance(it.action_spaces[turn.agent], spaces.Discrete) for it, turn in masked):
        raise Skipped("the action space is not Discrete")


def _answer(
    driver: Driver, before: Turn, actions: Sequence[Any], is_ours: bool
) -> tuple[_Answer, str, Exception | None]:
    """What the environment makes of `actions`, how to say so, and what it raised."""
    try:
        reward = sum(driver.step(action).get(before.agent, 0.0) for action in actions)
        after = driver.turn()
    except Exception as error:
        return _Answer.REFUSED, f"raised an exception: {describe(error)}", error
    if driver.reports_forfeit():
        return _Answer.REFUSED, "forfeited the game", None
    if is_ours:  # our environments report every refusal
        return _Answer.PLAYED, "was played", None
    if after is None or after.is_done:
        return (_Answer.PLAYED if reward > 0 else _Answer.UNCLEAR), "was played, and rewarded", None
    is_ignored = fingerprint(after._replace(reward=before.reward)) == fingerprint(before)
    return (_Answer.UNCLEAR if is_ignored else _Answer.PLAYED), "was played", None


def _candidates(episode: Episode, step: int, is_allowed: bool) -> list[int]:
    """The actions that the mask allows in this turn, or those that it forbids."""
    allowed, space = episode.allowed_at(step), episode.action_spaces[episode.turns[step].agent]
    if is_allowed or not allowed:
        return allowed or []
    assert isinstance(space, spaces.Discrete)
    return sorted(set(range(space.start, space.start + space.n)) - set(allowed))


def _sample(candidates: list[int], count: int, episode: Episode, step: int) -> list[int]:
    """Up to half are actions that were played elsewhere in the game, and so are nearly legal."""
    if len(candidates) <= count:
        return candidates
    shuffled = random.Random(f"{episode.seed} {step}").sample(candidates, len(candidates))
    played = {action for action in episode.actions if isinstance(action, int)}
    plausible = [action for action in shuffled if action in played][: count // 2]
    return list(dict.fromkeys([*plausible, *shuffled]))[:count]


def _try_actions(examination: Examination, is_allowed: bool) -> tuple[int, int, int]:
    """Fail at an action that belies the mask. Count the positions, the tries and the candidates."""
    can_branch, is_ours = copies_are_faithful(examination), examination.subject.game is not None
    positions = tried = total = 0
    for episode, step in examination.positions():
        actions = _candidates(episode, step, is_allowed)
        positions, total = positions + 1, total + len(actions)
        if examination.suspect is not None:
            actions = [action for action in actions if action == examination.suspect]
        elif not is_ours:
            affordable = _MOST_TRIES if can_branch else max(_STEP_BUDGET // (step + 1), 1)
            actions = _sample(actions, min(affordable, _MOST_TRIES), episode, step)
        standing = examination.driver_at(episode, step) if can_branch and actions else None
        for action in actions:
            driver = standing.branch() if standing else examination.driver_at(episode, step)
            line, tried = [action, *driver.other_actions()], tried + 1
            answer, how, error = _answer(driver, episode.turns[step], line, is_ours)
            if answer == (_Answer.REFUSED if is_allowed else _Answer.PLAYED):
                claim = "allows" if is_allowed else "forbids"
                failure = episode.failure(
                    f"the mask {claim} action {action}, but it {how}", step, line
                )
                failure.suspect = action
                raise failure from error
    return positions, tried, total


def _sampling_note(kind: str, positions: int, tried: int, total: int) -> str | None:
    note = f"it tried {tried:,} of the {total:,} {kind} actions in {positions} positions"
    return note if tried < total else None


def legal_accepted(examination: Examination) -> str | None:
    """Every action that the mask allows is accepted."""
    for episode in examination.episodes:
        if episode.error and episode.step_raised:
            problem = f"action {episode.actions[-1]} raised an exception: {describe(episode.error)}"
            raise episode.failure(problem) from episode.error
    _require_masks(examination)
    return _sampling_note("allowed", *_try_actions(examination, is_allowed=True))


def illegal_refused(examination: Examination) -> str | None:
    """Every action that the mask forbids is refused."""
    _require_masks(examination)
    positions, tried, total = _try_actions(examination, is_allowed=False)
    if not total:
        raise Skipped("the mask forbade nothing in the positions tried; raise --episodes")
    return _sampling_note("forbidden", positions, tried, total)


def _mask_problem(turn: Turn, actions: int) -> str | None:
    if not turn.masks:
        return f"{turn.agent} is to act, but has no mask"
    for source, mask in turn.masks.items():
        if np.shape(mask) != (actions,):
            return f"the mask in {source} has shape {np.shape(mask)}, for {actions} actions"
        if not np.array_equal(mask, turn.mask):
            return f"the masks in {next(iter(turn.masks))} and in {source} differ"
    return None if np.any(turn.mask) else f"{turn.agent} is to act, but its mask allows nothing"


def has_action(examination: Examination) -> None:
    """An agent that ever has a mask always has one when it is to act, and it allows something."""
    _require_masks(examination)
    masked = {turn.agent for each in examination.episodes for turn in each.turns if turn.masks}
    for episode in examination.episodes:
        for step, turn in enumerate(episode.turns):
            space = episode.action_spaces[turn.agent]
            is_due = (
                turn.agent in masked and isinstance(space, spaces.Discrete) and not turn.is_done
            )
            if is_due and (problem := _mask_problem(turn, int(space.n))):  # type: ignore[attr-defined]
                raise episode.failure(problem, step)
