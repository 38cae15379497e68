"""A match between agents, from its settings to its report."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import solver_for
from ludotheque.arena.playing import Match, PlayedGames, play_match
from ludotheque.arena.recording import recorded
from ludotheque.core import arrays
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.evaluation.exact import BlunderCounter, Blunders, best_response
from ludotheque.evaluation.report import AgentResult, Report, Tally
from ludotheque.evaluation.statistics import score_interval
from ludotheque.games import make_game
from ludotheque.jit.fields import NOBODY, TRUNCATED
from ludotheque.support.errors import InputError
from ludotheque.support.options import whole_number

MAX_GAMES = 10_000_000
MAX_OPENING_MOVES = 1000


@dataclass(frozen=True)
class Results:
    """A row for each game of a match."""

    seats: NDArray[np.int8]  # [game, agent]
    winners: NDArray[np.int8]  # the winning seat, or NOBODY
    truncated: NDArray[np.bool_]
    distinct: int
    mean_moves: float
    measures: dict[str, float]

    @classmethod
    def collect(cls, match: Match, sittings: Iterable[PlayedGames]) -> "Results":
        game = match.game
        columns, moves = [], 0
        measures: Counter[str] = Counter()
        for played in sittings:
            status, _, winners = arrays.progress(game, played.finals)
            seats = played.seating.argsort(axis=1).astype(np.int8)
            columns.append(
                (seats, winners.astype(np.int8), status == TRUNCATED, played.fingerprints)
            )
            moves += int(played.moves.sum())
            if game.measures(game.view(played.finals)):
                for row in range(len(played.finals)):
                    measures.update(game.measures(game.view(played.finals[row : row + 1])))
        seats, winning_seats, truncated, fingerprints = map(
            np.concatenate, zip(*columns, strict=True)
        )
        means = {name: total / match.games for name, total in measures.items()}
        distinct = len(np.unique(fingerprints))
        return cls(seats, winning_seats, truncated, distinct, moves / match.games, means)

    @property
    def drawn(self) -> NDArray[np.bool_]:
        """A solo game that is not won is lost."""
        drawn: NDArray[np.bool_] = (self.winners == NOBODY) & (self.seats.shape[1] > 1)
        return drawn

    def scores(self, agent: int) -> NDArray[np.float64]:
        scores: NDArray[np.float64] = self.drawn / self.seats.shape[1]
        scores[self.winners == self.seats[:, agent]] = 1.0
        return scores

    def tally(self, agent: int, seat: int | None = None) -> Tally:
        counted = self.seats[:, agent] == (self.seats[:, agent] if seat is None else seat)
        games = int(counted.sum())
        wins = int((self.winners == self.seats[:, agent])[counted].sum())
        draws, truncated = int(self.drawn[counted].sum()), int(self.truncated[counted].sum())
        score = (wins + draws / self.seats.shape[1]) / games if games else None
        return Tally(wins, draws, games - wins - draws, truncated, score)

    def warnings(self) -> list[str]:
        if 2 * self.distinct >= len(self.winners):
            return []
        return [
            f"only {self.distinct:,} of {len(self.winners):,} games are distinct, so the result "
            "speaks of those few games alone; more opening moves would vary them"
        ]


def as_game(game: Game[Any] | str) -> Game[Any]:
    return game if isinstance(game, Game) else make_game(game)


def make_agents(
    specs: Sequence[AgentSpec], game: Game[Any], sample: bool, trust: bool
) -> list[Agent]:
    if isinstance(specs, str | os.PathLike) or not isinstance(specs, Sequence):
        raise InputError("agents must be a list, such as ['heuristic', 'random']")
    return [make_agent(spec, game, sample=sample, trust=trust) for spec in specs]


def make_match(
    game: Game[Any],
    agents: Sequence[Agent],
    games: int,
    seed: int | None,
    opening_moves: int | None,
    fixed_seats: bool = False,
) -> Match:
    """Check the settings, and let the last agent fill the seats left over."""
    if not 1 <= len(agents) <= game.players:
        raise InputError(f"{game!r} seats 1 to {game.players} agents, not {len(agents)}")
    if opening_moves is None:  # whoever gives a position wants the games to start there
        opening_moves = 0 if game.options["position"] else game.opening_moves
    return Match(
        game,
        [*agents, *[agents[-1]] * (game.players - len(agents))],
        whole_number("games", games, 1, MAX_GAMES),
        check_seed(seed),
        whole_number("opening_moves", opening_moves, 0, MAX_OPENING_MOVES),
        fixed_seats,
    )


def evaluate(
    game: Game[Any] | str,
    agents: Sequence[AgentSpec],
    games: int = 1000,
    seed: int | None = 0,
    *,
    opening_moves: int | None = None,
    fixed_seats: bool = False,
    exact: bool = False,
    sample: bool = False,
    trust: bool = False,
    record: str | os.PathLike[str] | None = None,
) -> Report:
    """Play a match, with one agent for each seat; the last one fills the seats left over."""
    game = as_game(game)
    seated = make_agents(agents, game, sample, trust)
    match = make_match(game, seated, games, seed, opening_moves, fixed_seats)
    solver = solver_for(game, "an exact evaluation") if exact else None
    counter = BlunderCounter(solver) if solver else None
    sittings = play_match(match, counter, keep_actions=record is not None)
    if record is not None:
        sittings = recorded(match, sittings, record)
    results = Results.collect(match, sittings)
    responses = {
        agent: best_response(agent, solver, match.seed)
        for agent in seated
        if solver and not game.solo
    }
    return Report(
        game=game.name,
        options=game.changed_options(),
        seed=match.seed,
        opening_moves=match.opening_moves,
        games=match.games,
        distinct_games=results.distinct,
        truncated=int(results.truncated.sum()),
        mean_moves=results.mean_moves,
        measures=results.measures,
        agents=[
            AgentResult(
                **asdict(results.tally(index)),
                name=agent.name,
                interval=score_interval(results.scores(index), match.block_size),
                by_seat=[results.tally(index, seat) for seat in range(game.players)],
                blunders=counter.by_agent.get(agent, Blunders()) if counter else None,
                best_response=responses.get(agent),
            )
            for index, agent in enumerate(match.agents)
        ],
        warnings=results.warnings(),
    )
