"""Checks that the action mask tells the truth."""

import random
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ludotheque.checks.episodes import Examination, RecordedEpisode, fingerprint, go_to
from ludotheque.checks.failures import Skipped, describe
from ludotheque.checks.processes import OutOfTime
from ludotheque.checks.repeats import copies_are_faithful
from ludotheque.checks.subjects import CheckedDriver
from ludotheque.hosted.drivers import Turn

# In three positions of each episode, at most so many actions are tried. If each try means playing
# the episode again, they share a budget of steps, but there is always one try.
_MOST_TRIES, _STEP_BUDGET = 128, 250
# All the other positions share so many tries, or so many steps if there are no copies.
# Random play has itself tried many allowed actions, so those get fewer.
_FURTHER_FORBIDDEN, _FURTHER_ALLOWED, _FURTHER_STEPS = 600, 150, 3000
# More episodes are played until so many positions forbid something, or for so many actions.
_ENOUGH_POSITIONS, _FURTHER_ACTIONS = 30, 5000


class _Answer(Enum):
    PLAYED = auto()
    REFUSED = auto()
    UNCLEAR = auto()  # nothing changed, or the game ended with no gain, as after some legal moves


class _Trial(NamedTuple):
    """The `actions` to try in one turn, chosen among so many `candidates`."""

    episode: RecordedEpisode
    step: int
    actions: list[int]
    candidates: int


def _require_masks(examination: Examination) -> None:
    episodes = examination.episodes
    masked = [(each, turn) for each in episodes for turn in each.turns if turn.masks]
    if not masked:
        raise Skipped("there is no action_mask in the observation or the info, nor action_masks()")
    if not all(isinstance(it.action_spaces[turn.agent], spaces.Discrete) for it, turn in masked):
        raise Skipped("the action space is not Discrete")


def _answer(
    driver: CheckedDriver, before: Turn, actions: Sequence[Any], is_ours: bool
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


def _candidates(episode: RecordedEpisode, step: int, is_allowed: bool) -> list[int]:
    """The actions that the mask allows in this turn, or those that it forbids."""
    allowed, space = episode.allowed_at(step), episode.action_spaces[episode.turns[step].agent]
    if is_allowed or not allowed:
        return allowed or []
    assert isinstance(space, spaces.Discrete)
    return sorted(set(range(space.start, space.start + space.n)) - set(allowed))


def _trial(episode: RecordedEpisode, step: int, is_allowed: bool, most: int | None) -> _Trial:
    """Up to half of a sample were played elsewhere in the game, and so are nearly legal."""
    actions = candidates = _candidates(episode, step, is_allowed)
    if most is not None and len(candidates) > most:
        shuffled = random.Random(f"{episode.seed} {step}").sample(candidates, len(candidates))
        played = {action for action in episode.actions if isinstance(action, int)}
        plausible = [action for action in shuffled if action in played][: (most + 1) // 2]
        actions = list(dict.fromkeys([*plausible, *shuffled[:most]]))[:most]
    return _Trial(episode, step, actions, len(candidates))


def _masked_steps(
    episode: RecordedEpisode, is_allowed: bool
) -> Iterator[tuple[RecordedEpisode, int]]:
    """The turns in which the mask allows something, or those in which it forbids something."""
    for step, turn in enumerate(episode.turns):
        if turn.masks and not turn.is_done and (is_allowed or not np.all(turn.mask)):
            yield episode, step


def _masked_positions(
    examination: Examination, is_allowed: bool
) -> list[tuple[RecordedEpisode, int]]:
    """Those of all the episodes, and of further ones if the mask seldom forbids anything."""
    episodes, actions_left = examination.episodes, _FURTHER_ACTIONS
    positions = [each for episode in episodes for each in _masked_steps(episode, is_allowed)]
    for seed in count(episodes[-1].seed + 1):
        if is_allowed or len(positions) >= _ENOUGH_POSITIONS or actions_left <= 0:
            break
        episode = examination.new_episode(seed, min(actions_left, examination.effort.max_steps))
        if episode.is_cut:
            raise OutOfTime
        positions += _masked_steps(episode, is_allowed)
        actions_left -= max(len(episode.actions), 10)  # a new environment has its cost too
    return positions


def _further_trials(examination: Examination, is_allowed: bool, can_copy: bool) -> Iterator[_Trial]:
    """Tries that are spread over the turns of all the episodes, in the order of play."""
    first = {(episode.seed, step) for episode, step in examination.positions()}
    positions = _masked_positions(examination, is_allowed)
    positions = [(each, step) for each, step in positions if (each.seed, step) not in first]
    if not positions:
        return
    mean_steps = 1 + sum(step for _, step in positions) // len(positions)
    most = _FURTHER_ALLOWED if is_allowed else _FURTHER_FORBIDDEN
    tries = most if can_copy else min(most, _FURTHER_STEPS // mean_steps)
    chosen = random.Random(0).sample(range(len(positions)), min(tries, len(positions)))
    for index in sorted(chosen):
        yield _trial(*positions[index], is_allowed, tries // len(chosen))


def _trials(examination: Examination, is_allowed: bool, can_copy: bool) -> Iterator[_Trial]:
    if (suspect := examination.suspect) is not None:
        positions = list(_masked_steps(examination.episodes[0], is_allowed))
        for episode, step in positions if can_copy else positions[-1:]:
            if suspect in _candidates(episode, step, is_allowed):
                yield _Trial(episode, step, [suspect], 1)
        return
    is_ours = examination.subject.game is not None  # its mask and its refusals are the same code
    for episode, step in examination.positions():
        most = _MOST_TRIES if can_copy else min(max(_STEP_BUDGET // (step + 1), 1), _MOST_TRIES)
        yield _trial(episode, step, is_allowed, None if is_ours else most)
    if not is_ours:
        yield from _further_trials(examination, is_allowed, can_copy)


def _try_actions(examination: Examination, is_allowed: bool) -> str | None:
    """Fail at an action that belies the mask. Return a note if only a sample was tried."""
    can_copy, is_ours = copies_are_faithful(examination), examination.subject.game is not None
    done = list[_Trial]()
    standing: CheckedDriver | None = None  # it walks along an episode, and is copied for each try
    for trial in _trials(examination, is_allowed, can_copy):
        episode, step, actions, _ = trial
        if not actions:
            continue
        if standing and done[-1].episode is episode and done[-1].step < step:
            standing = go_to(standing, episode, step, done[-1].step)
        elif can_copy:
            standing = examination.driver_at(episode, step)
        for action in actions:
            driver = standing.copy() if standing else examination.driver_at(episode, step)
            line = [action, *driver.other_actions()]
            answer, how, error = _answer(driver, episode.turns[step], line, is_ours)
            if answer == (_Answer.REFUSED if is_allowed else _Answer.PLAYED):
                claim = "allows" if is_allowed else "forbids"
                problem = f"the mask {claim} action {action}, but it {how}"
                failure = episode.failure(problem, step, line)
                failure.suspect = action
                raise failure from error
        done.append(trial)
    if not done:
        raise Skipped("the mask forbade nothing in any position that random play reached")
    tried, total = sum(len(each.actions) for each in done), sum(each.candidates for each in done)
    kind = "allowed" if is_allowed else "forbidden"
    note = f"it tried {tried:,} of the {total:,} {kind} actions in {len(done):,} positions"
    return note if tried < total else None


def legal_accepted(examination: Examination) -> str | None:
    """Every action that the mask allows is accepted."""
    for episode in examination.episodes:
        if episode.error and episode.step_raised:
            problem = f"action {episode.actions[-1]} raised an exception: {describe(episode.error)}"
            raise episode.failure(problem) from episode.error
    _require_masks(examination)
    return _try_actions(examination, is_allowed=True)


def illegal_refused(examination: Examination) -> str | None:
    """Every action that the mask forbids is refused."""
    _require_masks(examination)
    return _try_actions(examination, is_allowed=False)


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
