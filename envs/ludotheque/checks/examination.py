"""What the checks of one environment share: its recorded episodes, and ways to return to them."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from ludotheque.checks.drivers import Driver
from ludotheque.checks.episodes import Effort, Episode, fingerprint, record
from ludotheque.checks.subjects import Subject
from ludotheque.checks.verdicts import Demonstration, Failed, Skipped, describe

_UNREPEATABLE = "the seed and the actions do not lead back to the same position"


class Examination:
    """The checking of one `subject`. Each check is a function of this.

    `elsewhere` gives what a new process made of the same episodes.
    """

    def __init__(self, subject: Subject, effort: Effort, elsewhere: Callable[[], Any]) -> None:
        self.subject, self.effort, self.elsewhere = subject, effort, elsewhere
        self.suspect: int | None = None  # if it is set, the mask is tested for this action alone
        self._open: list[Any] = []
        self._spare: Driver | None = None

    def new_driver(self, **arguments: Any) -> Driver:
        """The driver of a new environment, which `close` will close."""
        driver = self.subject.new_driver(**arguments)
        self._open.append(driver.env)
        return driver

    def close(self) -> None:
        """Close the environments that a check has made."""
        self._spare = None
        while self._open:
            with suppress(Exception):  # some are in the middle of the fault that was found
                self._open.pop().close()

    @cached_property
    def recorded(self) -> list[Episode]:
        """All the random episodes."""
        return record(self.subject.new_driver, self.effort)

    @cached_property
    def episodes(self) -> list[Episode]:
        """The episodes to examine."""
        return self.recorded

    @property
    def replayable(self) -> list[Episode]:
        """The episodes for the checks that play them again, which costs more than reading them."""
        return self.episodes[: self.effort.episodes]

    def narrowed(self, episode: Episode, suspect: int | None) -> Self:
        """An examination of one other `episode`, to see whether a failure shows there too."""
        other = copy.copy(self)
        other.episodes, other.suspect, other._spare = [episode], suspect, None
        return other

    def driver_at(self, episode: Episode, step: int) -> Driver:
        """A driver that stands at this turn until the next call. The caller may play on."""
        if self._spare:
            with suppress(Skipped):  # something may have outlasted its reset
                return go_to(self._spare, episode, step)
            self._open.remove(self._spare.env)
            self._spare.env.close()
        self._spare = self.new_driver()
        return go_to(self._spare, episode, step)

    def positions(self) -> Iterator[tuple[Episode, int]]:
        """A few turns of each replayable episode."""
        return ((each, step) for each in self.replayable for step in each.sample_steps())

    def require_repeatable(self, episode: Episode, **arguments: Any) -> None:
        """Skip the check if the `episode` does not even repeat when nothing disturbs it."""
        try:
            replay(self.new_driver(**arguments), episode, "a new environment")
        except Failed:
            raise Skipped(_UNREPEATABLE) from None


def go_to(driver: Driver, episode: Episode, step: int) -> Driver:
    """Reset a `driver`, and play the first `step` actions of an `episode`."""
    try:
        play_line(driver, episode.seed, episode.actions[:step])
        is_there = fingerprint(driver.turn()) == episode.fingerprints[step]
    except Exception:
        is_there = False
    if not is_there:
        raise Skipped(_UNREPEATABLE)
    return driver


def play_line(driver: Driver, seed: int, actions: list[Any]) -> None:
    """Reset a `driver` and play `actions`, with the very calls that recorded them."""
    driver.reset(seed)
    for action in actions:
        driver.turn()
        driver.step(action)


def replay(
    driver: Driver,
    episode: Episode,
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
                driver.reset(episode.seed)
            is_same = fingerprint(driver.turn()) == episode.fingerprints[step]
            at_each_turn(step)
        except Exception as error:
            problem = f"{who} raised an exception: {describe(error)}"
            raise episode.failure(problem, step, demonstration=demonstration) from error
        if not is_same:
            problem = f"{who} plays differently, with the same seed and actions"
            raise episode.failure(problem, step, demonstration=demonstration)
