"""Checks of how games end, and of what they pay."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from ludotheque.checks.episodes import Episode
from ludotheque.checks.examination import Examination
from ludotheque.checks.gymnasium_drivers import GymDriver
from ludotheque.checks.verdicts import Demonstration, Skipped, describe

_TOLERANCE = 1e-4  # rewards may pass through float32
# Random play may need luck to end a game. But a game that takes this many times as long as the
# longest that did end is stuck.
_STUCK_RATIO = 20
_EVERY_TURN = Demonstration(before_step="print({view})")


def no_exception(examination: Examination) -> None:
    """Resetting and observing raise nothing. `legal_accepted` says the same of stepping."""
    for episode in examination.episodes:
        if episode.error and not episode.step_raised:
            raise episode.failure(describe(episode.error)) from episode.error


def _finished(examination: Examination) -> list[Episode]:
    finished = [episode for episode in examination.episodes if episode.is_finished]
    if not finished:
        raise Skipped("no game could be played to its end")
    return finished


def _is_too_hard_for_random_play(examination: Examination) -> bool:
    """Whether the game is known to need skill before it ends, or before it pays."""
    game = examination.subject.game
    return game is not None and (game.type.is_long or game.solo)


def games_end(examination: Examination) -> None:
    """Games end within the limit. It warns if they end only by being cut off."""
    limit, episodes = examination.effort.max_steps, examination.episodes
    longest = max((len(each.actions) for each in episodes if each.is_finished), default=0)
    for episode in episodes:
        if not episode.is_finished and len(episode.actions) >= limit:
            problem = f"the game has not ended after {limit:,} steps (--max-steps)"
            if examination.subject.game or limit >= _STUCK_RATIO * longest:
                raise episode.failure(problem)
            warnings.warn(f"{problem}, though another ended after {longest:,}", stacklevel=1)
    finished = _finished(examination)
    is_terminated = any(turn.terminated for episode in finished for turn in episode.turns)
    if not (is_terminated or _is_too_hard_for_random_play(examination)):
        most = max(sum(action is not None for action in each.actions) for each in finished)
        warnings.warn(
            f"none of {len(finished)} random games ended by its rules; each was truncated, "
            f"the longest after {most:,} action{'s' * (most != 1)}",
            stacklevel=1,
        )


def rewards_finite(examination: Examination) -> None:
    """No reward is NaN or infinite."""
    for episode in examination.episodes:
        for step, turn in enumerate(episode.turns):
            if not math.isfinite(turn.reward):
                raise episode.failure(f"{turn.agent} received a reward of {turn.reward}", step)


def _compare(episode: Episode, owed: Mapping[Any, float], source: str) -> None:
    for agent, amount in owed.items():
        received = sum(turn.reward for turn in episode.turns if turn.agent == agent)
        is_close = math.isclose(received, amount, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        if math.isfinite(received) and not is_close:
            problem = f"{agent} received {received:g}, but {source} {amount:g}"
            raise episode.failure(problem, demonstration=_EVERY_TURN)


def _check_payments(episode: Episode) -> None:
    announced: dict[Any, float] = defaultdict(float)
    for step, rewards in enumerate(episode.announced):
        if episode.actions[step] is None and any(rewards.values()):
            problem = f"rewards were paid again after the end: {rewards}"
            raise episode.failure(problem, step + 1, demonstration=_EVERY_TURN)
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
    if episodes[0].returns is None and isinstance(examination.new_driver(), GymDriver):
        raise Skipped("the environment keeps no total to compare with the rewards of step()")
