"""Checks of the observations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from ludotheque.checks.drivers import Driver
from ludotheque.checks.episodes import Episode, fingerprint
from ludotheque.checks.examination import Examination
from ludotheque.checks.verdicts import Demonstration, describe
from ludotheque.support.errors import shorten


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


def _bystanders(driver: Driver, episode: Episode, step: int) -> dict[Any, Any]:
    try:
        return driver.bystanders_observations()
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
    for episode, step in examination.positions():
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


def _without_mask(observation: Any) -> str:
    """The fingerprint of an observation. Its mask may rightly depend on whose turn it is."""
    if isinstance(observation, dict):
        observation = {key: part for key, part in observation.items() if key != "action_mask"}
    return fingerprint(observation)


def _views_before_leaving(env: Any, agent: Any) -> set[str]:
    """What an `agent` sees now, and what it would see if it were the first to leave."""
    views, selected = {_without_mask(env.observe(agent))}, env.agent_selection
    env.unwrapped.agent_selection = agent
    views.add(_without_mask(env.observe(agent)))
    env.unwrapped.agent_selection = selected
    return views


def _departures(episode: Episode) -> Iterator[tuple[int, int]]:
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
            if _without_mask(turn.observation) not in _views_before_leaving(env, turn.agent):
                show = f"print(env.agents, env.observe({turn.agent!r}))"
                shown = Demonstration(before_step=f"if action is None:\n    {show}", show=show)
                leaver = episode.turns[first].agent
                problem = f"the final observation of {turn.agent} changed when {leaver} left"
                raise episode.failure(problem, step, demonstration=shown)
