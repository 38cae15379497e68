"""Simulated matches, tournaments and training runs whose true figures are known.

Each case draws one experiment, and says which of the intervals that we would print for it hold
the truth. The truth comes from the model that draws the games, never from the code under test.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from ludotheque.arena.playing import blocks_between_looks
from ludotheque.evaluation.collecting import count_independent
from ludotheque.evaluation.ratings import Pairing, Ratings, fit_ratings
from ludotheque.evaluation.statistics import (
    UNBOUNDED,
    Hypotheses,
    Interval,
    Vector,
    return_interval,
    score_interval,
    sequential_test,
)
from ludotheque.evaluation.tournaments import mean_returns
from ludotheque_training.compare.results import SCORES, group_intervals, mean_interval

Covered = NDArray[np.bool_]
Payoffs = Callable[[Generator, int], Vector]

# Why an interval may be wider than it need be. The manual explains each.
ONE_SIDED, FEW_BLOCKS, REPEATS, FEW_SEEDS = "one-sided", "few blocks", "repeats", "few seeds"
AMERICAN_LADDER = (-1061, -352, -196, 110, 519, 917)


class Case(NamedTuple):
    """`draw` runs one experiment. `wider` is the reason why it may cover more than 98%."""

    figure: str
    name: str
    draw: Callable[[Generator], Covered]
    wider: str = ""


def holds(intervals: ArrayLike, truths: ArrayLike) -> Covered:
    lows, highs = np.reshape(np.array(intervals, np.float64), (-1, 2)).T
    return (lows <= np.array(truths)) & (np.array(truths) <= highs)


def expected_score(lead: float, players: int = 2) -> float:
    return float(10 ** (lead / 400) / (10 ** (lead / 400) + players - 1))


def play(
    rng: Generator, lead: float, games: int, draws: float = 0.0, bias: float = 0.5, players: int = 2
) -> Vector:
    """The scores of a match. Between equals, a share `draws` of level games is drawn.

    Each opening favours one seat by up to `bias`, and is played from every seat.
    """
    score, even = expected_score(lead, players), 1 / players
    edges = rng.uniform(-bias, bias, (games // players, 1)) * min(score, 1 - score)
    means = (score + edges * np.linspace(-1, 1, players)).ravel()
    drawn = draws * np.minimum(means / even, (1 - means) / (1 - even))
    luck, won = rng.random(games), means - drawn * even
    return np.where(luck < won, 1.0, np.where(luck < won + drawn, even, 0.0))


def match(rng: Generator, lead: float, games: int, draws: float = 0.0, players: int = 2) -> Covered:
    scores = play(rng, lead, games, draws, players=players)
    return holds(score_interval(scores, players), expected_score(lead, players))


def repeating_match(rng: Generator, distinct: int, repeats: int, are_replays: bool) -> Covered:
    """Either a book of openings is replayed exactly, or a few deals keep coming up by chance."""
    blocks = play(rng, 100, 2 * distinct).reshape(-1, 2)
    count = distinct * repeats
    dealt = np.arange(count) % distinct if are_replays else rng.integers(distinct, size=count)
    seats, fingerprints = np.arange(2 * count) % 2, dealt.repeat(2)
    openings = fingerprints if are_replays else np.zeros_like(fingerprints)
    independence = count_independent(openings, seats, fingerprints) / (2 * count)
    truth = expected_score(100) if are_replays else blocks.mean()
    return holds(score_interval(blocks[dealt].ravel(), 2, independence), truth)


def stakes(*chances: tuple[float, float]) -> tuple[Payoffs, float, Interval]:
    """A game that pays each amount with its chance: its payoffs, their mean and their bounds."""
    amounts, weights = np.array(chances).T
    bounds = amounts.min(), amounts.max()
    return lambda rng, games: rng.choice(amounts, games, p=weights), amounts @ weights, bounds


SMALL_POKER = stakes((-2, 0.12), (-1, 0.4), (1, 0.25), (2, 0.23))
BIG_POKER = stakes(
    *((-13, 0.005), (-7, 0.05), (-3, 0.15), (-1, 0.3)),
    *((1, 0.25), (3, 0.16), (7, 0.075), (13, 0.01)),
)
LOTTERY = stakes((-1, 0.99), (100, 0.01))
BELL: tuple[Payoffs, float, Interval] = lambda rng, games: rng.normal(3, 10, games), 3, UNBOUNDED
LONG_TAIL: tuple[Payoffs, float, Interval] = (
    lambda rng, games: rng.lognormal(0, 1, games),
    math.exp(0.5),
    UNBOUNDED,
)


def payoff_match(rng: Generator, game: tuple[Payoffs, float, Interval], games: int) -> Covered:
    payoffs, truth, bounds = game
    return holds(return_interval(payoffs(rng, games), 2, bounds), truth)


def payoff_tournament(rng: Generator, agents: int, games: int) -> Covered:
    """One agent's mean return over opponents who differ much."""
    payoffs, truth, (least, most) = SMALL_POKER
    leads = np.linspace(-1, 1, agents - 1)[:, None]
    returns = payoffs(rng, games * (agents - 1)).reshape(-1, games) + leads
    return holds(return_interval(returns, 2, (least - 1, most + 1)), truth + leads.mean())


def rate(
    rng: Generator,
    truths: Sequence[float],
    games: int,
    draws: float = 0.0,
    anchor: int | None = None,
    players: int = 2,
    replays: int = 1,
) -> Ratings:
    lineups = (combinations if players == 2 else permutations)(range(len(truths)), 2)
    pairings = [
        Pairing(agent, rival, np.tile(scores, replays), players, 1 / replays)
        for agent, rival in lineups
        for scores in [play(rng, truths[agent] - truths[rival], games, draws, players=players)]
    ]
    return fit_ratings(len(truths), pairings, players - 1, anchor)


def ratings_hold(ratings: Ratings, truths: Sequence[float], anchor: int | None) -> Covered:
    intervals = ratings.intervals(np.eye(len(truths)))
    covered = holds(intervals, np.array(truths) - ratings.zero @ truths)
    return covered if anchor is None else np.delete(covered, anchor)


def tournament(
    rng: Generator,
    truths: Sequence[float],
    games: int = 200,
    draws: float = 0.0,
    anchor: int | None = None,
    players: int = 2,
    replays: int = 1,
) -> Covered:
    return ratings_hold(rate(rng, truths, games, draws, anchor, players, replays), truths, anchor)


def evenly(agents: int, span: float) -> tuple[float, ...]:
    return tuple(np.linspace(0, span, agents).tolist())


@cache
def solo_ratings(solved: tuple[float, ...]) -> tuple[float, ...]:
    """The ratings after endless games, by Zermelo's iteration."""
    shares, strengths = np.array(solved), np.ones(len(solved))
    points = ((1 + shares[:, None] - shares) / 2).sum(axis=1)
    for _ in range(10_000):
        strengths = points / (1 / (strengths[:, None] + strengths)).sum(axis=1)
    return tuple((400 * np.log10(strengths)).tolist())


def solo_tournament(rng: Generator, solved: tuple[float, ...], games: int = 200) -> Covered:
    """Each agent solves its share of the starts, some of which are easier for all."""
    shares = np.array(solved)[:, None]
    chances = shares + rng.uniform(-0.8, 0.8, games) * np.minimum(shares, 1 - shares)
    wins = (rng.random(chances.shape) < chances).astype(np.float64)
    pairings = [
        Pairing(agent, rival, (1 + wins[agent] - wins[rival]) / 2, 1)
        for agent, rival in combinations(range(len(solved)), 2)
    ]
    ratings = fit_ratings(len(solved), pairings, share_starts=True)
    return ratings_hold(ratings, solo_ratings(solved), None)


def seeds(rng: Generator, score: float, spread: float, count: int, games: int = 200) -> Covered:
    """A setting's mean score, when its seeds' true scores scatter by `spread`."""
    truths = rng.normal(score, spread, (count, 1))
    matches = (rng.random((count, games)) < truths).astype(np.float64)
    own = [score_interval(each, 2) for each in matches]
    return holds(mean_interval(matches.mean(axis=1).tolist(), SCORES, own) or SCORES, score)


def seeds_in_tournament(
    rng: Generator, settings: Sequence[float], spreads: Sequence[float], count: int, anchored: bool
) -> Covered:
    """The rating of each of the `settings`. An anchor, if there is one, is truly at zero."""
    means = np.repeat(settings, count)
    truths = rng.normal(means, np.repeat(spreads, count)).tolist()
    anchor = len(truths) if anchored else None
    ratings = rate(rng, [*truths, 0.0] if anchored else truths, 200, anchor=anchor)
    groups = np.arange(len(means)).reshape(-1, count).tolist()
    intervals = [each or UNBOUNDED for each in group_intervals(ratings, groups)]
    return holds(intervals, np.array(settings) - ratings.zero[: len(means)] @ means)


def seeds_with_payoffs(rng: Generator, count: int, spread: float, games: int = 200) -> Covered:
    """Two settings and an anchor play a game in which each wins its lead in skill, on average."""
    means = np.append(np.repeat([0.3, 0.5], count), 0)
    skills, agents = means + np.append(rng.normal(0, spread, 2 * count), 0), len(means)
    luck = rng.normal(0, 1, (agents, agents, games))
    returns = (skills[:, None] - skills)[..., None] + luck - luck.swapaxes(0, 1)
    own = [list(np.delete(returns[agent], agent, axis=0)) for agent in range(agents)]
    groups = np.arange(2 * count).reshape(2, count).tolist()
    intervals = group_intervals(mean_returns(own, 2, solo=False), groups)
    truths = (np.array([0.3, 0.5]) - means.mean()) * agents / (agents - 1)
    return holds([each or UNBOUNDED for each in intervals], truths)


def _cases(figure: str, *rows: tuple[str, Callable[[Generator], Covered], str]) -> list[Case]:
    return [Case(figure, *row) for row in rows]


CASES = [
    *_cases(
        "score",
        ("equal agents, 1,000 games", partial(match, lead=0, games=1000), ""),
        ("100 points apart, 100 games", partial(match, lead=100, games=100), ""),
        ("100 points apart, 20 games", partial(match, lead=100, games=20), FEW_BLOCKS),
        ("80% draws, 1,000 games", partial(match, lead=30, games=1000, draws=0.8), ""),
        ("80% draws, 200 games", partial(match, lead=30, games=200, draws=0.8), FEW_BLOCKS),
        ("four players", partial(match, lead=100, games=1000, players=4), ""),
        ("400 points apart", partial(match, lead=400, games=1000, draws=0.3), ""),
        ("800 points apart", partial(match, lead=800, games=1000), ONE_SIDED),
        ("2,000 points apart", partial(match, lead=2000, games=1000), ONE_SIDED),
        (
            "12 deals that recur by chance",
            partial(repeating_match, distinct=12, repeats=100, are_replays=False),
            "",
        ),
        (
            "100 openings, each replayed 10 times",
            partial(repeating_match, distinct=100, repeats=10, are_replays=True),
            "",
        ),
        (
            "one opening, replayed 500 times",
            partial(repeating_match, distinct=1, repeats=500, are_replays=True),
            REPEATS,
        ),
    ),
    *_cases(
        "mean return",
        ("stakes up to 2, 200 games", partial(payoff_match, game=SMALL_POKER, games=200), ""),
        ("stakes up to 13, 1,000 games", partial(payoff_match, game=BIG_POKER, games=1000), ""),
        ("the same, 40 games", partial(payoff_match, game=BIG_POKER, games=40), FEW_BLOCKS),
        ("a prize in 1% of 2,000 games", partial(payoff_match, game=LOTTERY, games=2000), ""),
        ("the same, 200 games", partial(payoff_match, game=LOTTERY, games=200), FEW_BLOCKS),
        ("normal payoffs, 100 games", partial(payoff_match, game=BELL, games=100), ""),
        ("log-normal payoffs, 400 games", partial(payoff_match, game=LONG_TAIL, games=400), ""),
        ("in a tournament of 12", partial(payoff_tournament, agents=12, games=200), ""),
    ),
    *_cases(
        "rating",
        ("2 equal agents", partial(tournament, truths=(0, 0)), ""),
        ("2 agents, 400 points apart", partial(tournament, truths=(0, 400), draws=0.3), ""),
        *(
            (f"2 agents, {gap:,} points apart", partial(tournament, truths=(0, gap)), ONE_SIDED)
            for gap in (700, 1000, 1300, 2000)
        ),
        ("3 agents, 80% draws", partial(tournament, truths=evenly(3, 100), draws=0.8), ""),
        (
            "4 agents, 3 players",
            partial(tournament, truths=evenly(4, 400), games=300, players=3),
            "",
        ),
        ("6 agents, each game replayed", partial(tournament, truths=evenly(6, 400), replays=5), ""),
        (
            "the same, from one opening",
            partial(tournament, truths=evenly(6, 400), games=2, replays=100),
            REPEATS,
        ),
        (
            "6 agents, 10 games a pairing",
            partial(tournament, truths=evenly(6, 400), games=10),
            FEW_BLOCKS,
        ),
        ("the American ladder", partial(tournament, truths=AMERICAN_LADDER, draws=0.3), ONE_SIDED),
        (
            "the same, anchored at `random`",
            partial(tournament, truths=AMERICAN_LADDER, draws=0.3, anchor=0),
            ONE_SIDED,
        ),
        ("12 equal agents", partial(tournament, truths=evenly(12, 0), draws=0.3), ""),
        (
            "12 agents over 2,000 points",
            partial(tournament, truths=evenly(12, 2000), draws=0.3),
            "",
        ),
        ("the same, anchored", partial(tournament, truths=evenly(12, 2000), anchor=0), ""),
        (
            "two groups of 3, 1,100 points apart",
            partial(tournament, truths=(0, 50, 100, 1100, 1150, 1200)),
            ONE_SIDED,
        ),
        ("8 equal solo agents", partial(solo_tournament, solved=(0.4,) * 8), ""),
        ("the same, solving 2%", partial(solo_tournament, solved=(0.02,) * 8), ONE_SIDED),
        ("4 unequal solo agents", partial(solo_tournament, solved=(0.1, 0.2, 0.4, 0.9)), ""),
    ),
    *_cases(
        "`compare`",
        ("a score, 3 seeds", partial(seeds, score=0.6, spread=0.1, count=3), ""),
        ("a score, 10 seeds", partial(seeds, score=0.6, spread=0.05, count=10), ""),
        ("3 seeds that are truly equal", partial(seeds, score=0.6, spread=0, count=3), FEW_SEEDS),
        ("3 seeds that win 99.9%", partial(seeds, score=0.999, spread=0, count=3), ONE_SIDED),
        *(
            (
                f"{count} seeds, {lead:,} points above the anchor",
                partial(
                    seeds_in_tournament,
                    settings=[lead],
                    spreads=[spread],
                    count=count,
                    anchored=True,
                ),
                wider,
            )
            for count, lead, spread, wider in (
                (5, 400, 10, ""),
                (3, 400, 50, ""),
                (2, 100, 50, FEW_SEEDS),
                (3, 1200, 30, ONE_SIDED),
            )
        ),
        (
            "2 settings of 4 seeds, no anchor",
            partial(
                seeds_in_tournament, settings=[0, 100], spreads=[10, 80], count=4, anchored=False
            ),
            "",
        ),
        (
            "2 settings of 3 seeds, payoffs",
            partial(seeds_with_payoffs, count=3, spread=0.1),
            FEW_SEEDS,
        ),
    ),
]


def coverage(case: Case, trials: int) -> Vector:
    """For each of a `case`'s intervals, the share of so many seeded `trials` in which it holds."""
    rng = np.random.default_rng(0)
    shares: Vector = np.mean([case.draw(rng) for _ in range(trials)], axis=0)
    return shares


def sequential_match(
    rng: Generator, lead: float, hypotheses: Hypotheses, draws: float = 0.0, players: int = 2
) -> tuple[str, int]:
    """The decision of a sequential test when the true lead is `lead`, and the games it took."""
    counts = np.zeros(players**2 + 1)  # a block's points come in shares of a draw
    scores = np.linspace(0, 1, len(counts))
    while True:
        blocks = blocks_between_looks(int(counts.sum()))
        points = play(rng, lead, blocks * players, draws, players=players).reshape(blocks, -1)
        shares = np.rint(points.sum(axis=1) * players).astype(np.int64)
        counts += np.bincount(shares, minlength=len(counts))
        seen = counts > 0
        test = sequential_test(scores[seen], counts[seen], hypotheses, players - 1)
        if test.decision:
            return test.decision, int(counts.sum()) * players
