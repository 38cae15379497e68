"""The games of a match, reduced to what reports and ratings need."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.arena.playing import Match, PlayedGames
from ludotheque.arena.recording import RawGame
from ludotheque.core import arrays
from ludotheque.evaluation.report import Tally
from ludotheque.evaluation.statistics import (
    Interval,
    Vector,
    block_totals,
    return_interval,
    score_interval,
)
from ludotheque.jit.compiler import FloatTable, Ints
from ludotheque.jit.fields import NOBODY, TRUNCATED

_MANY_TRUNCATED = 0.01


class KeptGame(NamedTuple):
    """A game that may become a record, with the return of the match's first agent."""

    first_return: float
    number: int  # its place among the match's games, from 1
    identity: tuple[int, int]  # its fingerprint, and the first agent's seat
    game: RawGame


@dataclass(frozen=True)
class Results:
    """A row for each finished game of a match."""

    blocks: Ints  # the number of each game's block
    seats: NDArray[np.int8]  # [game, agent]
    returns: FloatTable  # [game, agent]
    winners: NDArray[np.int8]  # the winning seat, or NOBODY
    truncated: NDArray[np.bool_]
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

    @property
    def drawn(self) -> NDArray[np.bool_]:
        """Which games nobody won. A solo game that is not won is lost."""
        drawn: NDArray[np.bool_] = (self.winners == NOBODY) & (self.seats.shape[1] > 1)
        return drawn

    def scores(self, agent: int) -> Vector:
        """The points of the match's `agent` in each game."""
        scores: Vector = self.drawn / self.seats.shape[1]
        scores[self.winners == self.seats[:, agent]] = 1.0
        return scores

    def block_means(self, columns: list[Vector]) -> FloatTable:
        """The mean of each of `columns` in each block, as [block, column]."""
        return np.column_stack([np.divide(*block_totals(each, self.blocks)) for each in columns])

    def intervals(self, match: Match, agent: int) -> tuple[Interval, Interval]:
        """The intervals of the score and of the mean return of the `match`'s `agent`."""
        kind = match.game.type
        least, most = bounds = kind.min_return, kind.max_return
        low, high = of_score = score_interval(self.scores(agent), self.blocks, self.independence)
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
        wins = int((self.winners == self.seats[:, agent])[counted].sum())
        draws, truncated = int(self.drawn[counted].sum()), int(self.truncated[counted].sum())
        score = (wins + draws / self.seats.shape[1]) / games
        mean_return = float(self.returns[counted, agent].mean())
        return Tally(wins, draws, games - wins - draws, truncated, score, mean_return)

    def warnings(self, match: Match) -> list[str]:
        """Why the results of this `match` may not mean what they seem to."""
        games, game, warnings = self.games, match.game, []
        # A small game of chance has few distinct games, however well it is sampled.
        varied = self.independent if game.type.has_chance else self.distinct
        if 2 * varied < games:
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
        self._columns: list[tuple[NDArray[np.generic], ...]] = []
        self._moves = self._cut_off = 0
        self._measures: Counter[str] = Counter()
        self._worst: list[KeptGame] = []
        self._best: list[KeptGame] = []

    def add(self, played: PlayedGames) -> None:
        """Count these games too."""
        game, finals = self._match.game, played.finals
        status, _, winners = arrays.progress(game, finals)
        seats = played.seating.argsort(axis=1)
        returns = np.take_along_axis(arrays.utilities(game, finals), seats, axis=1)
        measures: Counter[str] = Counter()
        if game.measures(game.view(finals)):
            for row in range(len(finals)):
                measures.update(game.measures(game.view(finals[row : row + 1])))
        if self._keep:
            self._worst = self._extremes(self._worst, played, returns[:, 0], 1)
            self._best = self._extremes(self._best, played, returns[:, 0], -1)
        outcomes = seats.astype(np.int8), returns, winners.astype(np.int8), status == TRUNCATED
        self._columns.append((played.fingerprints, played.blocks, *outcomes))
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

    def results(self) -> Results:
        """The results of the games so far, of which there must be some."""
        fingerprints, blocks, seats, returns, winners, truncated = map(
            np.concatenate, zip(*self._columns, strict=True)
        )
        games, openings = len(blocks), self._match.opening_numbers(blocks)
        return Results(
            blocks,
            seats,
            returns,
            winners,
            truncated,
            self._cut_off,
            distinct=len(np.unique(fingerprints)),
            independent=count_independent(openings, seats[:, 0], fingerprints),
            mean_moves=self._moves / games,
            measures={name: total / games for name, total in self._measures.items()},
            worst=self._worst,
            best=self._best,
        )
