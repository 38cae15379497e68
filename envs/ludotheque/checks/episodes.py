"""Random games, played once and recorded for all the checks to examine."""

import copy
import hashlib
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from ludotheque.checks.drivers import Driver, Turn
from ludotheque.checks.verdicts import Failed, describe


@dataclass(frozen=True)
class Effort:
    seed: int
    episodes: int
    max_steps: int


@dataclass
class Episode:
    """`turns[n]` is what the environment said after `actions[:n]`."""

    seed: int
    actions: list[Any] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)  # copied at once
    handed_out: list[Turn] = field(default_factory=list)  # the environment's own objects
    announced: list[dict[Any, float]] = field(default_factory=list)  # rewards, for each action
    returns: dict[Any, float] | None = None  # by the rules
    is_finished: bool = False
    refusal: str | None = None  # what the last action raised

    def failure(self, problem: str, steps: int | None = None, *then: Any) -> Failed:
        return Failed(problem, self.seed, [*self.actions[:steps], *then])

    def fingerprints(self) -> list[str]:
        return [fingerprint(turn) for turn in self.turns]

    def sample_steps(self, count: int) -> list[int]:
        """Some turns in which an agent acted, among them the last, where games are least usual."""
        acted = [step for step, action in enumerate(self.actions) if action is not None]
        earlier = random.Random(self.seed).sample(acted[:-1], min(count - 1, len(acted[:-1])))
        return sorted(earlier) + acted[-1:]


def _as_bytes(value: Any) -> Iterator[bytes]:
    if isinstance(value, dict):
        value = sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield repr(value.shape).encode() + value.tobytes()
    elif isinstance(value, list | tuple | np.ndarray):
        for part in value:
            yield from _as_bytes(part)
    else:
        yield repr(value).encode()


def fingerprint(turn: Turn | None) -> str:
    """Equal for equal turns, in any process."""
    return hashlib.sha256(b"\0".join(_as_bytes(turn))).hexdigest()[:16]


def allowed_actions(turn: Turn, space: spaces.Space[Any]) -> list[int] | None:
    """None without a mask over a Discrete space. A mask of the wrong shape allows nothing."""
    if turn.mask is None or not isinstance(space, spaces.Discrete):
        return None
    if np.shape(turn.mask) != (space.n,):
        return []
    allowed: list[int] = (np.flatnonzero(turn.mask) + space.start).tolist()
    return allowed


def _play(driver: Driver, episode: Episode, max_steps: int) -> None:
    chance = random.Random(episode.seed)
    driver.reset(episode.seed)
    while turn := driver.turn():
        episode.handed_out.append(turn)
        episode.turns.append(copy.deepcopy(turn))
        space = driver.action_space(turn.agent)
        allowed = allowed_actions(turn, space)
        if len(episode.actions) >= max_steps or (allowed == [] and not turn.is_done):
            return
        if turn.is_done:
            action, episode.returns = None, driver.returns_by_the_rules()
        elif allowed:
            action = chance.choice(allowed)
        else:
            space.seed(chance.getrandbits(32))
            action = space.sample()
        episode.actions.append(action)
        try:
            episode.announced.append(driver.step(action))
        except Exception as error:
            episode.refusal = describe(error)
            return
    episode.is_finished = True


def record(driver: Driver, effort: Effort) -> list[Episode]:
    """An episode also stops where it cannot go on; the check concerned says why."""
    episodes = [Episode(effort.seed + number) for number in range(effort.episodes)]
    for episode in episodes:
        try:
            _play(driver, episode, effort.max_steps)
        except Exception as error:
            raise episode.failure(describe(error)) from error
    return episodes
