"""Reducing the games of a match to scores and returns, with what a forfeit pays."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.live_games import LiveGames
from ludotheque.arena.playing import FAULT_KINDS, NO_FAULT, Match, PlayedGames, RawGame
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, generators
from ludotheque.core.game import Game
from ludotheque.evaluation.statistics import (
    Interval,
    Vector,
    block_totals,
    return_interval,
    score_interval,
    stopped_score_interval,
)
from ludotheque.jit.compiler import FloatTable, Ints, States
from ludotheque.jit.fields import NOBODY, TRUNCATED

_MANY_TRUNCATED = 0.01
# Where a game states no lowest return, so many random games look for one.
_TRIALS_FROM_START, _TRIALS_FROM_FORFEIT = 256, 8


@dataclass(frozen=True)
class Tally:
    """How many `wins`, `draws` and `losses` an agent had, with its `score` and `mean_return`.

    The `truncated` games count as draws too, or as losses in a game for one player. For a seat
    never taken, the score and the return are None.
    """

    wins: int
    draws: int
    losses: int
    truncated: int
    score: float | None
    mean_return: float | None


class KeptGame(NamedTuple):
    """A game that may become a record, with the return of the match's first agent."""

    first_return: float
    number: int  # its place among the match's games, from 1
    identity: tuple[int, int]  # its fingerprint, and the first agent's seat
    game: RawGame


@dataclass(frozen=True)
class MatchResults:
    """A row for each finished game of a match."""

    blocks: Ints  # the number of each game's block
    seats: NDArray[np.int8]  # [game, agent]
    returns: FloatTable  # [game, agent]
    winners: NDArray[np.int8]  # the winning seat, or NOBODY
    truncated: NDArray[np.bool_]
    faults: NDArray[np.int8]  # [game, agent]: an index into FAULT_KINDS, or NO_FAULT
    forfeiters: NDArray[np.bool_]  # [game, agent]: who lost by those faults
    cut_off: int  # how many of the truncated games reached the match's own cap
    distinct: int
    independent: int  # how many games count as evidence; see `count_independent`
    mean_moves: float
    measures: dict[str, float]
    worst: list[KeptGame]  # distinct games, from the first agent's lowest return upwards
    best: list[KeptGame]  # the same, from its highest return downwards

    @property
    def games(self) -> int:
        """How many games there are."""
        return len(self.winners)

    @property
    def independence(self) -> float:
        """The share of the games that are not replays."""
        return self.independent / self.games

    def scores(self, agent: int) -> Vector:
        """The points of the match's `agent` in each game. A solo game that is not won is lost."""
        players, forfeited = self.seats.shape[1], np.flatnonzero(self.forfeiters.any(axis=1))
        scores: Vector = ((self.winners == NOBODY) & (players > 1)) / players
        scores[self.winners == self.seats[:, agent]] = 1.0
        scores[forfeited] = _shares(self.forfeiters[forfeited])[:, agent]
        return scores

    def fault_counts(self, *agents: int) -> dict[str, int]:
        """How many games these of the match's `agents` forfeited, by the kind of fault."""
        faults = self.faults[:, agents].max(axis=1)
        return {kind: int((faults == index).sum()) for index, kind in enumerate(FAULT_KINDS)}

    def block_means(self, columns: list[Vector]) -> FloatTable:
        """The mean of each of `columns` in each block, as [block, column]."""
        return np.column_stack([np.divide(*block_totals(each, self.blocks)) for each in columns])

    def intervals(self, match: Match, agent: int) -> tuple[Interval, Interval]:
        """The intervals of the score and of the mean return of the `match`'s `agent`."""
        kind = match.game.type
        least, most = bounds = kind.min_return, kind.max_return
        interval = stopped_score_interval if match.is_sequential else score_interval
        low, high = of_score = interval(self.scores(agent), self.blocks, self.independence)
        if kind.has_payoffs:
            returns = self.returns[:, agent]
            return of_score, return_interval(returns, self.blocks, bounds, self.independence)
        # Without payoffs the return is the score on another scale, so the two must agree.
        return of_score, (least + low * (most - least), least + high * (most - least))

    def tally(self, agent: int, seat: int | None = None) -> Tally:
        """The results of the match's `agent`, in one `seat` or in all."""
        counted = self.seats[:, agent] == (self.seats[:, agent] if seat is None else seat)
        if not (games := int(counted.sum())):
            return Tally(0, 0, 0, 0, None, None)
        scores, truncated = self.scores(agent)[counted], int(self.truncated[counted].sum())
        wins, losses = int((scores == 1).sum()), int((scores == 0).sum())
        means = float(scores.mean()), float(self.returns[counted, agent].mean())
        return Tally(wins, games - wins - losses, losses, truncated, *means)

    def warnings(self, match: Match) -> list[str]:
        """Why the results of this `match` may not mean what they seem to."""
        games, game, warnings = self.games, match.game, []
        # A small game of chance or bluff has few distinct games, however well it is sampled.
        varied = self.independent if game.type.has_chance_or_secrets else self.distinct
        if 2 * varied < games and not self.forfeiters.any():
            warnings.append(
                f"only {self.distinct:,} of {games:,} games are distinct, so the result describes "
                f"just those few games; more {'openings' if match.book else 'opening moves'} "
                "would vary them"
            )
        counted = "count as lost" if game.solo else "count as draws"
        if game.type.has_payoffs:
            counted = "count with what they had paid so far"
        if self.cut_off:
            cap = "max_moves" if match.max_moves else "the safety cap"
            warnings.append(
                f"{self.cut_off:,} of {games:,} games were truncated by {cap}, after "
                f"{match.cap:,} moves, and {counted}"
            )
        at_own_cap = int(self.truncated.sum()) - self.cut_off
        if at_own_cap >= _MANY_TRUNCATED * games:
            warnings.append(
                f"{at_own_cap:,} of {games:,} games were truncated at the game's length cap, and "
                f"{counted}, however well they were going"
            )
        advice = game.truncation_advice
        if advice and (self.cut_off or at_own_cap >= _MANY_TRUNCATED * games):
            warnings[-1] += f"; {advice}"
        return warnings


def forfeit_warnings(game: Game[Any], results: Iterable[MatchResults]) -> list[str]:
    """A warning if forfeits among these `results` had to be paid without a stated lowest return."""
    if math.isfinite(game.type.min_return) or not any(it.forfeiters.any() for it in results):
        return []
    return [
        f"{game.name} states no lowest return, so a forfeit paid the least that was seen in its "
        "match or in random games"
    ]


def _shares(forfeiters: NDArray[np.bool_]) -> FloatTable:
    """The points of forfeited games, as [game, agent]. Those who are left share each game."""
    shares: FloatTable = ~forfeiters / np.maximum((~forfeiters).sum(axis=1, keepdims=True), 1)
    return shares


def _lowest_at_random(match: Match, starts: States, trials: int, *, are_begun: bool) -> Vector:
    """For each of the `starts`, the least that any seat is paid in so many random games from it."""
    game, count = match.game, len(starts) * trials
    games = LiveGames(game, starts.repeat(trials), generators(match.seed, count, CHOICES))
    if not are_begun:
        arrays.seed_dice(games.states, generators(match.seed, count, DICE))
        games.start(games.rows, game.template)
    games.play_at_random(games.rows, match.cap, games.rngs)
    lowest: Vector = arrays.utilities(game, games.states).reshape(len(starts), -1).min(axis=1)
    return lowest


def _forfeit_returns(
    match: Match, forfeiters: NDArray[np.bool_], paid: FloatTable, lowest: Vector | float
) -> FloatTable:
    """What forfeited games pay, as [game, agent], given what they had `paid` and the `lowest`."""
    kind, shares = match.game.type, _shares(forfeiters)
    if not kind.has_payoffs:
        return kind.min_return + shares * (kind.max_return - kind.min_return)
    losses = forfeiters * np.reshape(lowest, (-1, 1))
    if kind.is_zero_sum:
        paid = np.minimum(-losses.sum(axis=1, keepdims=True) * shares, kind.max_return)
    return np.where(forfeiters, losses, paid)


def count_independent(openings: Ints, seats: Ints, fingerprints: Ints) -> int:
    """How many games count as evidence, given each one's book opening, seating and fingerprint.

    If the games of an opening are all alike in each seating, nothing random entered them, and
    they count once. Otherwise they are independent samples, even those that happen to be equal.
    """
    seatings = int(seats.max()) + 1
    cases = openings * seatings + seats
    counts = np.bincount(cases, minlength=(int(openings.max()) + 1) * seatings)
    example = np.zeros(len(counts), np.int64)
    example[cases] = fingerprints
    is_random = np.zeros(len(counts) // seatings, np.bool_)
    is_random[openings[fingerprints != example[cases]]] = True
    return int(np.where(is_random.repeat(seatings), counts, counts > 0).sum())


class Collector:
    """Gathers the games of a `match` as they are played, and `keep`s some for records."""

    def __init__(self, match: Match, keep: int = 0) -> None:
        self.games = 0
        self._match, self._keep = match, keep
        self._columns: list[tuple[NDArray[Any], ...]] = []
        self._moves = self._cut_off = 0
        self._measures: Counter[str] = Counter()
        self._worst: list[KeptGame] = []
        self._best: list[KeptGame] = []
        self._lowest: list[float] = []  # that each forfeited game might have gone on to pay

    def add(self, played: PlayedGames) -> None:
        """Count these games too."""
        match, game, finals = self._match, self._match.game, played.finals
        status, _, winners = arrays.progress(game, finals)
        seats = played.seating.argsort(axis=1)
        returns = np.take_along_axis(arrays.utilities(game, finals), seats, axis=1)
        if len(lost := np.flatnonzero((played.faults != NO_FAULT).any(axis=1))):
            lowest = np.full(len(lost), game.type.min_return)
            if math.isinf(game.type.min_return):
                lowest = _lowest_at_random(
                    match, finals[lost], _TRIALS_FROM_FORFEIT, are_begun=True
                )
                self._lowest += lowest.tolist()
            forfeiters = match.forfeiters(played.faults[lost])
            returns[lost] = _forfeit_returns(match, forfeiters, returns[lost], lowest)
        measures: Counter[str] = Counter()
        if game.measures(game.view(finals)):
            for row in range(len(finals)):
                measures.update(game.measures(game.view(finals[row : row + 1])))
        if self._keep:
            self._worst = self._extremes(self._worst, played, returns[:, 0], 1)
            self._best = self._extremes(self._best, played, returns[:, 0], -1)
        outcomes = seats.astype(np.int8), returns, winners.astype(np.int8), status == TRUNCATED
        self._columns.append((played.fingerprints, played.blocks, *outcomes, played.faults))
        self._measures.update(measures)
        self._moves += int(played.moves.sum())
        self._cut_off += int(played.cut_off.sum())
        self.games += len(finals)

    def _extremes(
        self, kept: list[KeptGame], played: PlayedGames, returns: Vector, sign: int
    ) -> list[KeptGame]:
        """Of the games `kept` and those `played`, the distinct ones of least `sign` * return."""
        games = {each.identity: each for each in kept}
        seats = played.seating.argmin(axis=1)
        for row in np.argsort(sign * returns, kind="stable").tolist():
            if len(games) == len(kept) + self._keep:
                break
            identity = int(played.fingerprints[row]), int(seats[row])
            if identity not in games:
                number, game = self.games + row + 1, RawGame.at(played, row)
                games[identity] = KeptGame(float(returns[row]), number, identity, game)
        return sorted(games.values(), key=lambda each: sign * each.first_return)[: self._keep]

    def results(self) -> MatchResults:
        """The results of the games so far, of which there must be some."""
        self._columns = [tuple(map(np.concatenate, zip(*self._columns, strict=True)))]
        fingerprints, blocks, seats, returns, winners, truncated, faults = self._columns[0]
        match, games, forfeiters = self._match, len(blocks), self._match.forfeiters(faults)
        if self._lowest:  # with no stated bound, a forfeit pays the least that has been seen
            lost, returns = forfeiters.any(axis=1), returns.copy()
            seen = _lowest_at_random(
                match, match.game.template, _TRIALS_FROM_START, are_begun=False
            )
            lowest = np.minimum(self._lowest, returns[~lost].min(initial=seen[0]))
            returns[lost] = _forfeit_returns(match, forfeiters[lost], returns[lost], lowest)
        openings = match.opening_numbers(blocks)
        return MatchResults(
            blocks,
            seats,
            returns,
            winners,
            truncated,
            faults,
            forfeiters,
            self._cut_off,
            distinct=len(np.unique(fingerprints)),
            independent=count_independent(openings, seats[:, 0], fingerprints),
            mean_moves=self._moves / games,
            measures={name: total / games for name, total in self._measures.items()},
            worst=self._worst,
            best=self._best,
        )
