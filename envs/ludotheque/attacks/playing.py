"""The match in which an attacker meets the real victim, with its seat rotating."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.base import Agent
from ludotheque.arena.playing import play_match
from ludotheque.core.record import Record
from ludotheque.evaluation.report import Collector
from ludotheque.evaluation.settings import make_match
from ludotheque.evaluation.statistics import Interval
from ludotheque.jit.compiler import FloatTable, Ints
from ludotheque.jit.fields import NOBODY

MOST_RECORDS = 1000


def attacker_wins(utilities: FloatTable, seats: Ints) -> NDArray[np.bool_]:
    """For each game: whether its one of `seats` was paid more than every other seat."""
    own = utilities[np.arange(len(seats)), seats]
    wins: NDArray[np.bool_] = (utilities < own[:, None]).sum(axis=1) == utilities.shape[1] - 1
    return wins


class Outcome(NamedTuple):
    """What the attacker got."""

    games: int
    value: float
    interval: Interval
    beaten: int
    drawn: int
    records: list[Record]  # distinct games that the victim lost, shortest first
    warnings: list[str]


def play_attack(
    attacker: Agent,
    victim: Agent,
    games: int,
    seed: int,
    opening_moves: int | None,
    keep: int = MOST_RECORDS,
) -> Outcome:
    """Play so many `games` as `evaluate` would, with the `victim` in all the other seats."""
    match = make_match(victim.game, [attacker, victim], games, seed, opening_moves)
    collector = Collector(match, keep)
    for played in play_match(match, keep_actions=keep > 0):
        collector.add(played)
    results = collector.results()
    wins = attacker_wins(results.returns, np.zeros(results.games, np.int64))
    is_level = (results.winners == NOBODY) & (np.ptp(results.returns, axis=1) == 0)
    lost = [each.game.record(match) for each in results.best if wins[each.number - 1]]
    return Outcome(
        games=results.games,
        value=float(results.returns[:, 0].mean()),
        interval=results.intervals(match, 0)[1],
        beaten=int(wins.sum()),
        drawn=int(is_level.sum()),
        records=sorted(lost, key=lambda record: len(record.moves)),
        warnings=results.warnings(match),
    )
