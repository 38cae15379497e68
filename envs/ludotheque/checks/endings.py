"""Checks of how games end."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from ludotheque.checks.drivers import GymDriver
from ludotheque.checks.episodes import Episode
from ludotheque.checks.trial import Trial
from ludotheque.checks.verdicts import Skipped

_TOLERANCE = 1e-4  # rewards may pass through float32


def games_end(trial: Trial) -> None:
    limit = trial.effort.max_steps
    for episode in trial.episodes:
        if not episode.is_finished and len(episode.actions) >= limit:
            raise episode.failure(f"the game has not ended after {limit:,} steps (--max-steps)")
    _finished(trial)


def _finished(trial: Trial) -> list[Episode]:
    finished = [episode for episode in trial.episodes if episode.is_finished]
    if not finished:
        raise Skipped("no game could be played to its end")
    return finished


def _compare(episode: Episode, owed: Mapping[Any, float], source: str) -> None:
    for agent, amount in owed.items():
        received = sum(turn.reward for turn in episode.turns if turn.agent == agent)
        if not math.isclose(received, amount, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            raise episode.failure(f"{agent} received {received:g}, but {source} {amount:g}")


def _check_payments(episode: Episode) -> None:
    announced: dict[Any, float] = defaultdict(float)
    for step, rewards in enumerate(episode.announced):
        if episode.actions[step] is None and any(rewards.values()):
            raise episode.failure(f"rewards were paid again after the end: {rewards}", step + 1)
        for agent, reward in rewards.items():
            announced[agent] += reward
    last_turns = Counter(turn.agent for turn in episode.turns if turn.is_done)
    for agent in (*announced, *(turn.agent for turn in episode.turns)):
        if last_turns[agent] != 1:
            raise episode.failure(f"{agent} was told of the end {last_turns[agent]} times")
    _compare(episode, announced, "its rewards add up to")
    _compare(episode, episode.returns or {}, "the rules give it")


def final_reward(trial: Trial) -> None:
    episodes = _finished(trial)
    for episode in episodes:
        _check_payments(episode)
    if isinstance(trial.driver, GymDriver) and episodes[0].returns is None:
        raise Skipped("step() is the only account of the rewards, so nothing can contradict it")
