"""Checks that a game depends on nothing outside it: no earlier game, and no other environment."""

import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from ludotheque.checks.drivers import Driver
from ludotheque.checks.episodes import Episode, fingerprint
from ludotheque.checks.examination import Examination, play_line, replay
from ludotheque.checks.verdicts import Demonstration, Failed, describe

_ABANDONED_AFTER = 3  # actions
_DISTURBED_TURNS = 30
_RESETS = 20


def _replay_after(examination: Examination, episode: Episode, earlier: Episode, steps: int) -> None:
    driver, line = examination.new_driver(), (earlier.seed, earlier.actions[:steps])
    with suppress(Exception):  # if the earlier game raises, another check says so
        play_line(driver, *line)
    who = "an environment that has played before"
    replay(driver, episode, who, Demonstration(earlier=line, compares=True))


def reset_clears(examination: Examination) -> None:
    """A seed gives the same game whatever was played before, and whether or not that ended."""
    recorded = examination.recorded
    for episode in examination.replayable:
        earlier = recorded[(episode.seed - recorded[0].seed + 1) % len(recorded)]
        played = len(earlier.announced)
        try:
            if played > _ABANDONED_AFTER and episode is examination.episodes[0]:
                _replay_after(examination, episode, earlier, _ABANDONED_AFTER)
            _replay_after(examination, episode, earlier, played)
        except Failed:
            examination.require_repeatable(episode)
            raise


def _starts(driver: Driver, seeds: Iterable[int | None]) -> list[str]:
    starts = []
    for seed in seeds:
        driver.reset(seed)
        starts.append(fingerprint(driver.turn()))
    return starts


def reset_varies(examination: Examination) -> None:
    """If the start depends on the seed, then resets without a seed give new starts."""
    seed, driver = examination.effort.seed, examination.new_driver()
    resets = f"for _ in range({_RESETS}):\n    {driver.reset_code.format(seed=None)}\n"
    shown = Demonstration(show=resets + "    print({view})")
    try:
        seeded = _starts(driver, range(seed, seed + _RESETS))
        unseeded, again = (_starts(driver, [seed, *[None] * _RESETS]) for _ in range(2))
    except Exception as error:
        raise Failed(describe(error), seed, [], shown) from error
    is_random = max(Counter(seeded).values()) <= _RESETS // 2
    if is_random and len(set(unseeded[1:])) == 1:
        problem = f"the start depends on the seed, but {_RESETS} resets without one gave one start"
        raise Failed(problem, seed, [], shown)
    if unseeded[0] == again[0] and unseeded != again:
        warnings.warn(
            "reset(seed=...) followed by reset() gives a different start from run to run, "
            "so a run that is seeded once cannot be reproduced",
            stacklevel=1,
        )


def instances_independent(examination: Examination) -> None:
    """Resetting one environment leaves another alone, as it must in a vector environment."""
    for episode in examination.replayable:
        driver, other, seed = examination.new_driver(), examination.new_driver(), episode.seed + 1
        shown = Demonstration(
            before_reset="other = {make}", before_step=f"other.reset(seed={seed})", compares=True
        )

        def disturb(step: int, other: Driver = other, seed: int = seed) -> None:
            other.reset(seed)

        who = "an environment, when a second one is reset beside it,"
        try:
            replay(driver, episode, who, shown, at_each_turn=disturb, most_turns=_DISTURBED_TURNS)
        except Failed:
            examination.require_repeatable(episode)
            raise
