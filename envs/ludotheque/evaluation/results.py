"""The games of a match, boiled down to what reports and ratings need."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ludotheque.arena.playing import Match, PlayedGames
from ludotheque.arena.recording import RawGame
from ludotheque.core import arrays
from ludotheque.evaluation.report import Tally
from ludotheque.jit.fields import NOBODY, TRUNCATED

LOST, DRAWN, WON = range(3)  # for the match's first agent
_MANY_TRUNCATED = 0.01

Kept = list[dict[tuple[int, int], RawGame]]  # for each outcome, games by fingerprint and seat


def _keep_games(kept: Kept, played: PlayedGames, winners: NDArray[np.int64], most: int) -> None:
    seats, is_solo = played.seating.argmin(axis=1), played.seating.shape[1] == 1
    outcomes = np.select([winners == seats, (winners != NOBODY) | is_solo], [WON, LOST], DRAWN)
    for outcome, games in enumerate(kept):
        for row in np.flatnonzero(outcomes == outcome).tolist():
            if len(games) == most:
                break
            identity = int(played.fingerprints[row]), int(seats[row])
            games.setdefault(identity, RawGame.at(played, row))


@dataclass(frozen=True)
class Results:
    """A row for each game of a match."""

    seats: NDArray[np.int8]  # [game, agent]
    winners: NDArray[np.int8]  # the winning seat, or NOBODY
    truncated: NDArray[np.bool_]
    cut_off: int  # of the truncated games, those that reached the match's own cap
    distinct: int
    novelty: float  # the share of the games that repeat no other with the same seating
    mean_moves: float
    measures: dict[str, float]
    kept: list[list[RawGame]]  # some distinct games that were LOST, DRAWN and WON

    @classmethod
    def collect(cls, match: Match, sittings: Iterable[PlayedGames], keep: int = 0) -> Self:
        """From the `sittings` of a `match`. It holds on to `keep` games of each outcome."""
        game = match.game
        columns, moves, cut_off = [], 0, 0
        measures: Counter[str] = Counter()
        kept: Kept = [{}, {}, {}]
        for played in sittings:
            status, _, winners = arrays.progress(game, played.finals)
            seats = played.seating.argsort(axis=1).astype(np.int8)
            columns.append(
                (seats, winners.astype(np.int8), status == TRUNCATED, played.fingerprints)
            )
            moves += int(played.moves.sum())
            cut_off += played.cut_off
            if keep:
                _keep_games(kept, played, winners, keep)
            if game.measures(game.view(played.finals)):
                for row in range(len(played.finals)):
                    measures.update(game.measures(game.view(played.finals[row : row + 1])))
        seats, winning_seats, truncated, fingerprints = map(
            np.concatenate, zip(*columns, strict=True)
        )
        return cls(
            seats,
            winning_seats,
            truncated,
            cut_off,
            distinct=len(np.unique(fingerprints)),
            novelty=len(np.unique(fingerprints ^ seats[:, 0])) / match.games,
            mean_moves=moves / match.games,
            measures={name: total / match.games for name, total in measures.items()},
            kept=[list(games.values()) for games in kept],
        )

    @property
    def drawn(self) -> NDArray[np.bool_]:
        """Which games nobody won. A solo game that is not won is lost."""
        drawn: NDArray[np.bool_] = (self.winners == NOBODY) & (self.seats.shape[1] > 1)
        return drawn

    def scores(self, agent: int) -> NDArray[np.float64]:
        """What the match's `agent` got in each game."""
        scores: NDArray[np.float64] = self.drawn / self.seats.shape[1]
        scores[self.winners == self.seats[:, agent]] = 1.0
        return scores

    def tally(self, agent: int, seat: int | None = None) -> Tally:
        """Of the match's `agent`, in one `seat` or in all."""
        counted = self.seats[:, agent] == (self.seats[:, agent] if seat is None else seat)
        games = int(counted.sum())
        wins = int((self.winners == self.seats[:, agent])[counted].sum())
        draws, truncated = int(self.drawn[counted].sum()), int(self.truncated[counted].sum())
        score = (wins + draws / self.seats.shape[1]) / games if games else None
        return Tally(wins, draws, games - wins - draws, truncated, score)

    def warnings(self, match: Match) -> list[str]:
        """Why the scores of this `match` may not mean what they seem to."""
        games, warnings = len(self.winners), []
        if 2 * self.distinct < games:
            warnings.append(
                f"only {self.distinct:,} of {games:,} games are distinct, so the result speaks of "
                f"those few games alone; more {'openings' if match.book else 'opening moves'} "
                "would vary them"
            )
        counted = "count as lost" if match.game.solo else "count as draws"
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
                f"{counted} whoever was ahead"
            )
        advice = match.game.truncation_advice
        if advice and (self.cut_off or at_own_cap >= _MANY_TRUNCATED * games):
            warnings[-1] += f"; {advice}"
        return warnings
