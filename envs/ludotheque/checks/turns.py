"""Checks of what agents are told: their observations, their rewards, and the end of the game."""

import inspect
import math
import random
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from ludotheque.checks.episodes import Examination, RecordedEpisode, fingerprint, play
from ludotheque.checks.failures import Demonstration, Skipped, describe
from ludotheque.checks.processes import OutOfTime
from ludotheque.checks.subjects import CheckedDriver, CheckedGym
from ludotheque.hosted.drivers import without_mask
from ludotheque.support.errors import Setting, shorten

_TOLERANCE = 1e-4  # rewards may pass through float32
# Random play may need luck to end a game. But a game that takes this many times as long as the
# longest that did end is stuck.
_STUCK_RATIO = 20
_EVERY_TURN = Demonstration(before_step="print({view})")
_LIMIT_NAMES = re.compile("max|limit|horizon")  # of arguments that may truncate a game
_SHORT_LIMIT, _STALLING_STEPS = 2, 3000


def no_exception(examination: Examination) -> None:
    """Resetting and observing raise nothing. `legal_accepted` says the same of stepping."""
    for episode in examination.episodes:
        if episode.error and not episode.step_raised:
            raise episode.failure(describe(episode.error)) from episode.error


def _why_outside(space: spaces.Space[Any], value: Any) -> str:
    if isinstance(space, spaces.Dict) and isinstance(value, dict) and set(value) == set(space):
        key = next(key for key in value if not space[key].contains(value[key]))
        return f"under {key!r}, {_why_outside(space[key], value[key])}"
    if not (isinstance(space, spaces.Box) and isinstance(value, np.ndarray)):
        return f"{shorten(value, 80)} is not in {space}"
    if value.shape != space.shape:
        return f"its shape is {value.shape}, not {space.shape}"
    if not np.can_cast(value.dtype, space.dtype):
        return f"its dtype is {value.dtype}, not {space.dtype}"
    at = tuple(np.argwhere(~((space.low <= value) & (value <= space.high)))[0].tolist())
    return f"entry {list(at)} is {value[at]}, not from {space.low[at]} to {space.high[at]}"


def _bystanders(driver: CheckedDriver, episode: RecordedEpisode, step: int) -> dict[Any, Any]:
    try:
        return {agent: driver.observe(agent) for agent in driver.bystanders()}
    except Exception as error:
        shown = Demonstration(show="print([env.observe(agent) for agent in env.agents])")
        raise episode.failure(describe(error), step, demonstration=shown) from error


def in_space(examination: Examination) -> None:
    """Observations lie in their space, also for the agents who are not to act."""
    for episode in examination.episodes:
        for step, turn in enumerate(episode.turns):
            space = episode.observation_spaces[turn.agent]
            if not space.contains(turn.observation):
                problem = f"the observation of {turn.agent} is outside its space"
                raise episode.failure(f"{problem}: {_why_outside(space, turn.observation)}", step)
    for episode, step in examination.positions() if examination.is_repeatable else ():
        driver = examination.driver_at(episode, step)
        for agent, observation in _bystanders(driver, episode, step).items():
            space = driver.observation_space(agent)
            if not space.contains(observation):
                problem = f"the observation of {agent}, who is not to act, is outside its space"
                shown = Demonstration(show=f"print(env.observe({agent!r}))")
                raise episode.failure(
                    f"{problem}: {_why_outside(space, observation)}", step, demonstration=shown
                )


def not_overwritten(examination: Examination) -> None:
    """No later step or reset changes an observation or a mask that was handed out."""
    keep = "kept.append((seen := {view}, repr(seen)))"
    for episode in examination.episodes:
        if episode.overwritten is not None:
            shown = Demonstration(
                before_reset="kept = []",
                before_step=keep,
                at_end=f"{keep}\nenv.reset(seed={episode.seed + 1})",
                show=f"seen, before = kept[{episode.overwritten}]\nprint(before)\nprint(seen)",
            )
            raise episode.failure(
                f"the observation or mask handed out after {episode.overwritten} actions was "
                "changed by a later step or reset",
                demonstration=shown,
            )


def _view_as_selected(env: Any, agent: Any) -> Any:
    """What an `agent` would see if it were the first to leave."""
    selected = env.agent_selection
    try:
        env.unwrapped.agent_selection = agent
    except AttributeError:
        raise Skipped(
            "a last observation changes when another agent leaves, which may only show whose turn "
            "it is; that cannot be tested, since agent_selection is read-only"
        ) from None
    try:
        return env.observe(agent)
    finally:
        env.unwrapped.agent_selection = selected


def _differ(observation: Any, other: Any) -> bool:
    """Masks are not compared, since they may rightly depend on whose turn it is."""
    return fingerprint(without_mask(observation)) != fingerprint(without_mask(other))


def _departures(episode: RecordedEpisode) -> Iterator[tuple[int, int]]:
    """For each agent that leaves just after another: the first one's turn, and its own."""
    first = None
    for step, turn in enumerate(episode.turns):
        if not turn.is_done:
            first = None
        elif first is None:
            first = step
        else:
            yield first, step


def final_observation(examination: Examination) -> None:
    """An agent's last observation does not change when another finished agent leaves before it."""
    for episode in examination.replayable:
        standing = None
        for first, step in _departures(episode):
            if standing != first:
                env, standing = examination.driver_at(episode, first).env, first
            turn = episode.turns[step]
            if (
                turn.agent in episode.done_before[first]
                and _differ(turn.observation, env.observe(turn.agent))
                and _differ(turn.observation, _view_as_selected(env, turn.agent))
            ):
                show = f"print(env.agents, env.observe({turn.agent!r}))"
                shown = Demonstration(before_step=f"if action is None:\n    {show}", show=show)
                leaver = episode.turns[first].agent
                problem = f"the final observation of {turn.agent} changed when {leaver} left"
                raise episode.failure(problem, step, demonstration=shown)


def _finished(examination: Examination) -> list[RecordedEpisode]:
    finished = [episode for episode in examination.episodes if episode.is_finished]
    if not finished and examination.episodes[-1].is_cut:
        raise OutOfTime
    if not finished:
        raise Skipped("no game could be played to its end")
    return finished


def _is_too_hard_for_random_play(examination: Examination) -> bool:
    """Whether the game is known to need skill before it ends, or before it pays."""
    game = examination.subject.game
    return game is not None and (game.type.is_long or game.solo)


def games_end(examination: Examination) -> None:
    """Games end within the limit, and not at once. It warns if they end only by truncation."""
    limit, episodes = examination.effort.max_steps, examination.episodes
    longest = max((len(each.actions) for each in episodes if each.is_finished), default=0)
    for episode in episodes:
        if not episode.is_finished and len(episode.actions) >= limit:
            problem = f"the game has not ended after {limit:,} steps ({Setting('max_steps')})"
            if examination.subject.game or limit >= _STUCK_RATIO * longest:
                raise episode.failure(problem)
            warnings.warn(f"{problem}, though another ended after {longest:,}", stacklevel=1)
    finished = _finished(examination)
    if _is_too_hard_for_random_play(examination) or not all(map(_is_truncated, finished)):
        return
    most = max(sum(action is not None for action in each.actions) for each in finished)
    problem = f"none of {len(finished)} random games ended by its rules; each was truncated"
    if most <= 1:
        raise finished[0].failure(f"{problem} by its first action", demonstration=_EVERY_TURN)
    warnings.warn(f"{problem}, the longest after {most:,} actions", stacklevel=1)


def _is_truncated(episode: RecordedEpisode) -> bool:
    turns = episode.turns
    return any(turn.truncated for turn in turns) and not any(turn.terminated for turn in turns)


class _Stalling(random.Random):
    """Always chooses the same end of the allowed actions, which in many games gets nowhere."""

    def __init__(self, index: int) -> None:
        super().__init__(0)
        self._index = index

    def choice(self, seq: Any) -> Any:
        return seq[self._index]


def _long_or_limited_games(
    examination: Examination,
) -> Iterator[tuple[RecordedEpisode, dict[str, Any]]]:
    """Games that may be truncated, each with the arguments of its environment."""
    seed, env = examination.effort.seed, examination.new_driver().env
    makers = examination.subject.factory.make, type(env.unwrapped)
    names = (name for each in makers for name in inspect.signature(each).parameters)
    for name in dict.fromkeys(filter(_LIMIT_NAMES.search, names)):
        with suppress(Exception):  # the argument may mean something else
            limited = {name: _SHORT_LIMIT}
            driver = examination.new_driver(**limited)
            yield play(driver, seed, _STALLING_STEPS, random.Random(seed)), limited
    for index in (0, -1):
        yield play(examination.new_driver(), seed, _STALLING_STEPS, _Stalling(index)), {}


def truncated_leaves(examination: Examination) -> None:
    """`step(None)` removes an agent that is truncated, as it does one that is terminated.

    Random play may never be truncated, so this first sets the flags by hand. If that goes wrong, it
    looks for a real truncation, and only warns if it finds none.
    """
    if examination.subject.game:
        return  # our environment has one way to leave, whatever ended the game
    if any(turn.truncated for episode in examination.episodes for turn in episode.turns):
        return  # `legal_accepted` and `final_reward` have seen what follows
    env = examination.new_driver().env
    env.reset(seed=examination.effort.seed)
    env.truncations.update(dict.fromkeys(env.agents, True))
    if not env.last()[3]:
        raise Skipped("no random game was truncated, and truncations cannot be set from outside")
    try:
        env.step(None)
    except Exception as error:
        suspicion = describe(error)
    else:
        return
    for episode, arguments in _long_or_limited_games(examination):
        if episode.is_cut:
            raise OutOfTime
        if episode.error and episode.step_raised and episode.turns[-1].truncated:
            problem = f"step(None) raised after a truncation: {describe(episode.error)}"
            shown = Demonstration(arguments=arguments)
            raise episode.failure(problem, demonstration=shown) from episode.error
    warnings.warn(
        f"no game was truncated, but if a wrapper sets truncations, step(None) raises: {suspicion}",
        stacklevel=1,
    )


def rewards_finite(examination: Examination) -> None:
    """No reward is NaN or infinite."""
    for episode in examination.episodes:
        for step, turn in enumerate(episode.turns):
            if not math.isfinite(turn.reward):
                raise episode.failure(f"{turn.agent} received a reward of {turn.reward}", step)


def _compare(episode: RecordedEpisode, owed: Mapping[Any, float], source: str) -> None:
    for agent, amount in owed.items():
        received = sum(turn.reward for turn in episode.turns if turn.agent == agent)
        is_close = math.isclose(received, amount, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        if math.isfinite(received) and not is_close:
            problem = f"{agent} received {received:g}, but {source} {amount:g}"
            raise episode.failure(problem, demonstration=_EVERY_TURN)


def _require_no_second_payment(episode: RecordedEpisode) -> None:
    """An agent may be paid as another leaves, unless its game had ended with a payment already."""
    paid = set[Any]()  # since the latest real action
    for step, rewards in enumerate(episode.announced):
        now = {agent for agent, reward in rewards.items() if reward}
        if episode.actions[step] is not None:
            paid.clear()
        elif now & paid & episode.done_before[step]:
            problem = f"rewards were paid again after the end: {rewards}"
            raise episode.failure(problem, step + 1, demonstration=_EVERY_TURN)
        paid |= now


def _check_payments(episode: RecordedEpisode) -> None:
    if episode.is_stuck_at_the_end:
        problem = (
            f"{episode.turns[-1].agent} is done, but step(None) does not remove it from agents"
        )
        raise episode.failure(problem, demonstration=_EVERY_TURN)
    _require_no_second_payment(episode)
    announced: dict[Any, float] = defaultdict(float)
    for rewards in episode.announced:
        for agent, reward in rewards.items():
            announced[agent] += reward
    last_turns = Counter(turn.agent for turn in episode.turns if turn.is_done)
    paid = (agent for agent, amount in announced.items() if amount)
    for agent in (*paid, *(turn.agent for turn in episode.turns)):
        if last_turns[agent] != 1:
            problem = f"{agent} was told of the end {last_turns[agent]} times"
            raise episode.failure(problem, demonstration=_EVERY_TURN)
    _compare(episode, announced, "its rewards add up to")
    _compare(episode, episode.returns or {}, "the rules give it")


def final_reward(examination: Examination) -> None:
    """Each agent hears of the end once, and is paid once. It warns if nobody is ever paid."""
    episodes = _finished(examination)
    for episode in episodes:
        _check_payments(episode)
    is_paid = any(turn.reward for episode in examination.episodes for turn in episode.turns)
    if not (is_paid or _is_too_hard_for_random_play(examination)):
        warnings.warn(f"nobody was rewarded in {len(episodes)} random games", stacklevel=1)
    if episodes[0].returns is None and isinstance(examination.new_driver(), CheckedGym):
        raise Skipped("the environment keeps no total to compare with the rewards of step()")
