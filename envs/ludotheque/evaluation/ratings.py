"""Tournaments: every agent against every other, and ratings fitted to all the games at once.

The model is Luce's: an agent's chance to win is its strength over the sum of all seats' strengths.
For two players that is Bradley and Terry's, and the ratings are Elo's.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np

from ludotheque.agents import AgentSpec
from ludotheque.arena.playing import Match, play_match
from ludotheque.core.chance import check_seed
from ludotheque.core.game import Game
from ludotheque.evaluation.matches import Results, as_game, make_agents, make_match
from ludotheque.evaluation.statistics import Z_95, Vector, padded_blocks
from ludotheque.support.errors import InputError
from ludotheque.support.text import format_csv, format_table

ELO_SCALE = 400 / math.log(10)
_PSEUDO_BLOCKS = 0.5  # won and lost in each pairing, so that a clean sweep has a finite rating
_NEWTON_STEPS = 200


@dataclass(frozen=True)
class Pairing:
    """One agent's scores against a rival who fills `rival_seats` seats."""

    agent: int
    rival: int
    rival_seats: int
    scores: Vector
    block_size: int


@dataclass(frozen=True)
class Rating:
    name: str
    rating: float
    interval: tuple[float, float]
    scores: list[float | None]  # alone against each agent of the standings, in their order


@dataclass(frozen=True)
class Standings:
    game: str
    options: dict[str, Any]
    seed: int
    games_per_pairing: int
    agents: list[Rating]  # best first
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_csv(self) -> str:
        header = ["agent", "rating", "low", "high", *(agent.name for agent in self.agents)]
        rows = [[agent.name, agent.rating, *agent.interval, *agent.scores] for agent in self.agents]
        return format_csv([header, *rows])

    def __str__(self) -> str:
        places = [str(place + 1) for place in range(len(self.agents))]
        rows = [
            [place, agent.name, f"{agent.rating:.0f}", "{:.0f} to {:.0f}".format(*agent.interval)]
            + ["" if score is None else f"{score:.3f}" for score in agent.scores]
            for place, agent in zip(places, self.agents, strict=True)
        ]
        header = ["", "agent", "rating", "95% interval", *(f"vs {place}" for place in places)]
        title = f"{self.game}: {self.games_per_pairing:,} games for each pairing, seed {self.seed}"
        return f"{title}\n\n{format_table(header, rows, left=2)}"


def fit_ratings(count: int, pairings: Sequence[Pairing]) -> tuple[Vector, Vector, Vector]:
    """Maximum-likelihood ratings, their standard errors, and weights under which they average 0.

    The errors come from the scatter of whole blocks (the sandwich estimate), so they hold when
    games share an opening and when there are draws. The weights follow how well each agent is
    measured, or one that loses every game would blur everybody's rating with its own.
    """
    contrasts = np.array(
        [np.eye(count)[each.agent] - np.eye(count)[each.rival] for each in pairings]
    )
    handicaps = np.log([each.rival_seats for each in pairings])
    blocks = [padded_blocks(each.scores, each.block_size, _PSEUDO_BLOCKS) for each in pairings]
    points = np.array([weights @ totals for totals, _, weights in blocks])
    games = np.array([weights @ sizes for _, sizes, weights in blocks])

    strengths = np.zeros(count)
    for _ in range(_NEWTON_STEPS):
        expected = 1 / (1 + np.exp(handicaps - contrasts @ strengths))
        curvature = contrasts.T * (games * expected * (1 - expected)) @ contrasts
        # The likelihood ignores a common shift; this inverse keeps the mean at zero.
        inverse = np.linalg.inv(curvature + 1 / count) - 1 / count
        change = inverse @ contrasts.T @ (points - games * expected)
        strengths += change / max(1.0, np.abs(change).max())
        if np.abs(change).max() < 1e-10:
            break
    scatter = [
        weights @ (totals - mean * sizes) ** 2
        for (totals, sizes, weights), mean in zip(blocks, points / games, strict=True)
    ]
    covariance = inverse @ (contrasts.T * scatter @ contrasts) @ inverse
    shares = np.diag(curvature) / np.trace(curvature)
    centring = np.eye(count) - shares
    errors = np.sqrt(np.diag(centring @ covariance @ centring.T))
    return ELO_SCALE * centring @ strengths, ELO_SCALE * errors, shares


def play_whole(match: Match) -> Results:
    return Results.collect(match, play_match(match))


Spread = Callable[[Callable[[Match], Results], list[Match]], Iterable[Results]]


def tournament(
    game: Game[Any] | str,
    agents: Sequence[AgentSpec],
    games: int = 200,
    seed: int | None = 0,
    *,
    opening_moves: int | None = None,
    sample: bool = False,
    trust: bool = False,
    spread: Spread = map,
) -> Standings:
    """Play `games` games for each pairing. `spread` is a `map`, which may use other processes.

    With more than two players, each agent plays alone against a table of each other one. With
    one, agents play the same starts, and whoever alone solves a start wins it.
    """
    game, seed = as_game(game), check_seed(seed)
    # In the order of their names, so that the order given changes nothing.
    entrants = sorted(make_agents(agents, game, sample, trust), key=lambda agent: agent.name)
    count = len(entrants)
    if count < 2:
        raise InputError(f"a tournament needs at least 2 agents, not {count}")
    pairs = list((permutations if game.players > 2 else combinations)(range(count), 2))
    lineups = [(index,) for index in range(count)] if game.solo else pairs
    matches = [
        make_match(game, [entrants[index] for index in lineup], games, seed + number, opening_moves)
        for number, lineup in zip(
            [0] * count if game.solo else range(len(pairs)), lineups, strict=True
        )
    ]
    results = list(spread(play_whole, matches))
    scores = [each.scores(0) for each in results]
    if game.solo:
        scores = [(1 + scores[agent] - scores[rival]) / 2 for agent, rival in pairs]
    pairings = [
        Pairing(agent, rival, max(game.players - 1, 1), each, game.players)
        for (agent, rival), each in zip(pairs, scores, strict=True)
    ]

    cross = {(each.rival, each.agent): 1 - float(each.scores.mean()) for each in pairings}
    cross |= {(each.agent, each.rival): float(each.scores.mean()) for each in pairings}
    ratings, errors, _ = (values.tolist() for values in fit_ratings(count, pairings))
    order = sorted(range(count), key=lambda index: -ratings[index])
    rated = [
        Rating(
            entrants[index].name,
            ratings[index],
            (ratings[index] - Z_95 * errors[index], ratings[index] + Z_95 * errors[index]),
            [cross.get((index, rival)) for rival in order],
        )
        for index in order
    ]
    warnings = [
        f"{' against '.join(entrants[index].name for index in lineup)}: {warning}"
        for lineup, each in zip(lineups, results, strict=True)
        for warning in each.warnings()
    ]
    return Standings(game.name, game.changed_options(), seed, matches[0].games, rated, warnings)
