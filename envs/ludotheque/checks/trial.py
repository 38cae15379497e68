"""What the checks of one environment share."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from ludotheque.checks.drivers import Driver, driver_for
from ludotheque.checks.episodes import Effort, Episode, fingerprint, record
from ludotheque.checks.subjects import Subject
from ludotheque.checks.verdicts import Skipped

_SAMPLES_PER_EPISODE = 3


class Trial:
    def __init__(self, subject: Subject, effort: Effort, replayed: Callable[[], Any]) -> None:
        """`replayed` gives the episodes' fingerprints from a new process, or its error."""
        self.subject, self.effort, self.replayed = subject, effort, replayed
        self._made: list[Any] = []
        self._spare: Driver | None = None

    def make(self, **arguments: Any) -> Any:
        self._made.append(self.subject.make(**arguments))
        return self._made[-1]

    def new_driver(self) -> Driver:
        return driver_for(self.make())

    @cached_property
    def driver(self) -> Driver:
        """The one that recorded the episodes."""
        return self.new_driver()

    @cached_property
    def episodes(self) -> list[Episode]:
        return record(self.driver, self.effort)

    def positions(self) -> Iterator[tuple[Episode, int, Driver]]:
        """Some turns of each episode, with a driver that stands there."""
        driver = self.new_driver()
        for episode in self.episodes:
            for step in episode.sample_steps(_SAMPLES_PER_EPISODE):
                yield episode, step, go_to(driver, episode, step)

    def replay(self, episode: Episode, step: int) -> Driver:
        """A driver to spoil, which stands at this turn until the next call."""
        if self._spare:
            # An illegal action can outlast a reset, as in PettingZoo 1.24's own wrapper.
            with suppress(Skipped):
                return go_to(self._spare, episode, step)
        self._spare = self.new_driver()
        return go_to(self._spare, episode, step)

    def close(self) -> None:
        while self._made:
            self._made.pop().close()


def go_to(driver: Driver, episode: Episode, step: int) -> Driver:
    unrepeatable = Skipped("the seed and the actions do not lead back to the same position")
    try:
        driver.reset(episode.seed)
        for action in episode.actions[:step]:
            driver.step(action)
    except Exception as error:
        raise unrepeatable from error
    if fingerprint(driver.turn()) != fingerprint(episode.turns[step]):
        raise unrepeatable
    return driver
