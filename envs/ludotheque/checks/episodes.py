"""Random episodes, which are recorded once for all the checks, and ways to return to them."""

import copy
import hashlib
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ludotheque.checks.failures import Demonstration, Failed, Skipped, describe
from ludotheque.checks.processes import OtherProcess, OutOfTime
from ludotheque.checks.report import Effort
from ludotheque.checks.subjects import CheckedDriver, Subject
from ludotheque.hosted.drivers import Turn, allowed_actions

# Short games are played more often, until they add up to so many actions or so many games.
_ACTIONS_PER_EPISODE, _MOST_GAMES_PER_EPISODE = 100, 10
_EARLY_TURNS = 10
_MOST_LAST_TURNS = 3  # an agent that is told of the end so often in a row is never going to leave
_UNREPEATABLE = "the seed and the actions do not lead back to the same position"
_REPLAYS = 5  # an unseeded coin may fall the same way once or twice


@dataclass
class RecordedEpisode:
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
    done_before: dict[int, set[Any]] = field(default_factory=dict)  # at each agent's last turn
    is_finished: bool = False
    is_stuck_at_the_end: bool = False  # the agent of the last turn is done, but does not leave
    is_cut: bool = False  # the time ran out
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
    if isinstance(space, spaces.Discrete):
        return space.start + rng.choice(range(space.n))
    space.seed(rng.getrandbits(32))
    return space.sample()


def _play_into(
    episode: RecordedEpisode,
    driver: CheckedDriver,
    max_steps: int,
    script: Iterator[Any],
    rng: random.Random,
) -> Iterator[Turn]:
    """Fill the `episode`, and yield the environment's own objects for each turn."""
    driver.reset(episode.seed)
    last_turns = Counter[Any]()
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
            last_turns[turn.agent] += 1
            if last_turns[turn.agent] == _MOST_LAST_TURNS:
                episode.is_stuck_at_the_end = True
                break
            episode.returns = driver.returns_by_the_rules()
            episode.done_before[len(episode.actions)] = driver.done_agents()
        else:
            last_turns.clear()
        episode.actions.append(None if turn.is_done else _next_action(allowed, space, script, rng))
        episode.announced.append(driver.step(episode.actions[-1]))
    episode.is_finished = True


def play(
    driver: CheckedDriver, seed: int, max_steps: int, rng: random.Random, script: Sequence[Any] = ()
) -> RecordedEpisode:
    """Play what is possible of a `script` and then at random, and close the environment.

    An episode also stops where it cannot go on. The check concerned says why.
    """
    episode, handed_out = RecordedEpisode(seed), list[Turn]()
    with closing(driver.env):
        try:
            handed_out.extend(_play_into(episode, driver, max_steps, iter(script), rng))
        except Exception as error:
            episode.error = error
        except OutOfTime:
            episode.is_cut = True
            del episode.actions[len(episode.announced) :]
            return episode
        with suppress(Exception):  # `reset_clears` reports a second reset that raises
            driver.reset(seed + 1)
        pairs = enumerate(zip(handed_out, episode.fingerprints, strict=True))
        changed = (step for step, (turn, before) in pairs if fingerprint(turn) != before)
        episode.overwritten = next(changed, None)
    return episode


class Examination:
    """The checking of one `subject`. Each check is a function of this, with its own `deadline`."""

    def __init__(self, subject: Subject, effort: Effort, other_process: OtherProcess) -> None:
        self.subject, self.effort, self.other_process = subject, effort, other_process
        self.deadline = math.inf
        self.is_repeatable = True  # until a check finds otherwise
        self.can_copy: bool | None = None  # None until a copy has been tried
        self.is_narrowed = False
        self.suspect: int | None = None  # if it is set, the mask is tested for this action alone
        self._open: list[Any] = []
        self._spare: CheckedDriver | None = None

    def new_driver(self, **arguments: Any) -> CheckedDriver:
        """The driver of a new environment, which `close` will close."""
        driver = self.subject.new_driver(self.deadline, **arguments)
        self._open.append(driver.env)
        return driver

    def close(self) -> None:
        """Close the environments that a check has made."""
        self._spare = None
        while self._open:
            with suppress(Exception):  # some are in the middle of the fault that was found
                self._open.pop().close()

    def new_episode(self, seed: int, max_steps: int | None = None) -> RecordedEpisode:
        """A random episode in a new environment, which no other episode can have spoilt."""
        driver = self.subject.new_driver(self.deadline)
        return play(driver, seed, max_steps or self.effort.max_steps, random.Random(seed))

    @cached_property
    def recorded(self) -> list[RecordedEpisode]:
        """All the random episodes. If time runs out within the least number, the last is cut."""
        least, episodes = self.effort.episodes, list[RecordedEpisode]()
        actions_left = least * _ACTIONS_PER_EPISODE
        for number in range(least * _MOST_GAMES_PER_EPISODE):
            if number >= least and actions_left <= 0:
                break
            try:
                episode = self.new_episode(self.effort.seed + number)
            except OutOfTime:
                episode = RecordedEpisode(self.effort.seed + number, is_cut=True)
            if episode.is_cut:
                return [*episodes, episode] if number < least else episodes
            episodes.append(episode)
            actions_left -= len(episode.actions)
        return episodes

    @cached_property
    def episodes(self) -> list[RecordedEpisode]:
        """The episodes to examine."""
        return self.recorded

    @property
    def replayable(self) -> list[RecordedEpisode]:
        """The episodes for the checks that play them again, which costs more than reading them."""
        return self.episodes[: self.effort.episodes]

    def narrowed(self, episode: RecordedEpisode, suspect: int | None) -> Self:
        """An examination of one other `episode`, to see whether a failure shows there too."""
        other = copy.copy(self)
        other.episodes, other.suspect, other._spare = [episode], suspect, None
        other.is_narrowed = True
        return other

    def driver_at(self, episode: RecordedEpisode, step: int) -> CheckedDriver:
        """A driver that stands at this turn until the next call. The caller may play on."""
        if not self.is_repeatable:
            raise Skipped(_UNREPEATABLE)
        if self._spare:
            with suppress(Skipped):  # something may have outlasted its reset
                return go_to(self._spare, episode, step)
            self._open.remove(self._spare.env)
            self._spare.env.close()
        self._spare = self.new_driver()
        return go_to(self._spare, episode, step)

    def positions(self) -> Iterator[tuple[RecordedEpisode, int]]:
        """A few turns of each replayable episode."""
        return ((each, step) for each in self.replayable for step in each.sample_steps())

    def require_repeatable(
        self, episode: RecordedEpisode, failure: Failed, **arguments: Any
    ) -> None:
        """Skip the check if the line of a `failure` does not even repeat when left undisturbed."""
        turns = len(failure.actions or ()) + 1
        try:
            for _ in range(1 if self.is_narrowed else _REPLAYS):
                replay(self.new_driver(**arguments), episode, "it", most_turns=turns)
        except Failed:
            raise Skipped(_UNREPEATABLE) from None


def go_to(
    driver: CheckedDriver, episode: RecordedEpisode, step: int, start: int | None = None
) -> CheckedDriver:
    """Bring a `driver` to a turn of an `episode`, from a reset or from the earlier turn `start`."""
    try:
        if start is None:
            driver.play_line(episode.seed, [])
        for action in episode.actions[start:step]:
            driver.turn()
            driver.step(action)
        is_there = fingerprint(driver.turn()) == episode.fingerprints[step]
    except Exception:
        is_there = False
    if not is_there:
        raise Skipped(_UNREPEATABLE)
    return driver


def replay(
    driver: CheckedDriver,
    episode: RecordedEpisode,
    who: str,
    demonstration: Demonstration | None = None,
    start: int | None = None,
    at_each_turn: Callable[[int], object] = lambda step: None,
    most_turns: int | None = None,
) -> None:
    """Fail unless a `driver`, which messages call `who`, plays an `episode` as it was recorded.

    It is reset first, unless it already stands at the turn `start`. It stops after `most_turns`.
    """
    for step in range(start or 0, len(episode.turns[:most_turns])):
        try:
            if step > (start or 0):
                driver.step(episode.actions[step - 1])
            elif start is None:
                driver.play_line(episode.seed, [])
            is_same = fingerprint(driver.turn()) == episode.fingerprints[step]
            at_each_turn(step)
        except Exception as error:
            problem = f"{who} raised an exception: {describe(error)}"
            raise episode.failure(problem, step, demonstration=demonstration) from error
        if not is_same:
            problem = f"{who} plays differently, with the same seed and actions"
            raise episode.failure(problem, step, demonstration=demonstration)
