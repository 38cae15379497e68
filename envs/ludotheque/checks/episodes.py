"""Random games, played once and recorded for all the checks to examine."""

import copy
import hashlib
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from ludotheque.checks.drivers import Driver, Turn, allowed_actions
from ludotheque.checks.verdicts import Demonstration, Failed

# Short games are played more often, until they add up to so many actions or so many games.
_ACTIONS_PER_EPISODE, _MOST_GAMES_PER_EPISODE = 100, 10
_EARLY_TURNS = 10


@dataclass(frozen=True)
class Effort:
    """How much to play: the first `seed`, the least number of `episodes`, and their `max_steps`."""

    seed: int
    episodes: int
    max_steps: int


@dataclass
class Episode:
    """One game of a new environment. `turns[n]` is what it said after `actions[:n]`."""

    seed: int
    actions: list[Any] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)  # copies, made as each was handed out
    fingerprints: list[str] = field(default_factory=list)  # one for each turn
    announced: list[dict[Any, float]] = field(default_factory=list)  # rewards, for each action
    action_spaces: dict[Any, spaces.Space[Any]] = field(default_factory=dict)
    observation_spaces: dict[Any, spaces.Space[Any]] = field(default_factory=dict)
    returns: dict[Any, float] | None = None  # by the rules, if the game is ours
    overwritten: int | None = None  # the first turn whose own objects were changed later
    is_finished: bool = False
    error: Exception | None = None  # what stopped it

    @property
    def step_raised(self) -> bool:
        """Whether the error came from the last action, and not from a reset or an observation."""
        return len(self.announced) < len(self.actions)

    def failure(
        self,
        problem: str,
        steps: int | None = None,
        then: Sequence[Any] = (),
        demonstration: Demonstration | None = None,
    ) -> Failed:
        """A failure that shows after the first `steps` actions, and `then` some others."""
        return Failed(problem, self.seed, [*self.actions[:steps], *then], demonstration)

    def allowed_at(self, step: int) -> list[int] | None:
        """The actions that the mask allowed in this turn, or None without a mask."""
        turn = self.turns[step]
        return allowed_actions(turn, self.action_spaces[turn.agent])

    def sample_steps(self) -> list[int]:
        """Three turns in which an agent was to act: an early one, a random one and the last."""
        live = [step for step, turn in enumerate(self.turns) if not turn.is_done]
        choose = random.Random(self.seed).choice
        return sorted({choose(live[:_EARLY_TURNS]), choose(live), live[-1]}) if live else []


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


def fingerprint(value: Any) -> str:
    """A text that is equal for equal turns or observations, in any process."""
    return hashlib.sha256(b"\0".join(_as_bytes(value))).hexdigest()[:16]


def _next_action(
    allowed: list[int] | None, space: spaces.Space[Any], script: Iterator[Any], rng: random.Random
) -> Any:
    """The next action of the `script` that may be played, or else a random one."""
    for action in script:
        if action is not None and space.contains(action) and (not allowed or action in allowed):
            return action
    if allowed:
        return rng.choice(allowed)
    space.seed(rng.getrandbits(32))
    return space.sample()


def _play_into(
    episode: Episode, driver: Driver, max_steps: int, script: Iterator[Any], rng: random.Random
) -> Iterator[Turn]:
    """Fill the `episode`, and yield the environment's own objects for each turn."""
    driver.reset(episode.seed)
    while turn := driver.turn():
        episode.observation_spaces[turn.agent] = driver.observation_space(turn.agent)
        space = episode.action_spaces[turn.agent] = driver.action_space(turn.agent)
        episode.turns.append(copy.deepcopy(turn))
        episode.fingerprints.append(fingerprint(turn))
        yield turn
        allowed = allowed_actions(turn, space)
        if len(episode.actions) >= max_steps or (allowed == [] and not turn.is_done):
            return
        if turn.is_done:
            episode.returns = driver.returns_by_the_rules()
        episode.actions.append(None if turn.is_done else _next_action(allowed, space, script, rng))
        episode.announced.append(driver.step(episode.actions[-1]))
    episode.is_finished = True


def play(
    driver: Driver, seed: int, max_steps: int, rng: random.Random, script: Sequence[Any] = ()
) -> Episode:
    """Play what is possible of a `script` and then at random, and close the environment.

    An episode also stops where it cannot go on. The check concerned says why.
    """
    episode, handed_out = Episode(seed), list[Turn]()
    with closing(driver.env):
        try:
            handed_out.extend(_play_into(episode, driver, max_steps, iter(script), rng))
        except Exception as error:
            episode.error = error
        with suppress(Exception):  # `reset_clears` reports a second reset that raises
            driver.reset(seed + 1)
        pairs = enumerate(zip(handed_out, episode.fingerprints, strict=True))
        changed = (step for step, (turn, before) in pairs if fingerprint(turn) != before)
        episode.overwritten = next(changed, None)
    return episode


def record(new_driver: Callable[[], Driver], effort: Effort) -> list[Episode]:
    """Random episodes, each in a new environment, so that none can spoil the next."""
    episodes, actions_left = [], effort.episodes * _ACTIONS_PER_EPISODE
    for number in range(effort.episodes * _MOST_GAMES_PER_EPISODE):
        if number >= effort.episodes and actions_left <= 0:
            break
        seed = effort.seed + number
        episodes.append(play(new_driver(), seed, effort.max_steps, random.Random(seed)))
        actions_left -= len(episodes[-1].actions)
    return episodes
