"""Intervals and the sequential test, for games that come in independent blocks.

The test is the generalised SPRT that chess engine testers use, on logistic Elo. Its observations
are the mean scores of whole blocks, which for two players makes it the pentanomial test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.game import Game
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import number

Vector = NDArray[np.float64]
Interval = tuple[float, float]
Blocks = int | NDArray[np.int64]  # the size of consecutive blocks, or each game's block number
Hypotheses = tuple[float, float]

UNBOUNDED = -math.inf, math.inf
Z_95 = 1.959964
# A score's interval counts this many imaginary blocks won and as many lost, as Agresti and
# Coull's does. Without them a clean sweep would have an interval of no width.
PSEUDO_BLOCKS = Z_95**2 / 2
_LARGE_SAMPLE = 200  # degrees of freedom, from which one term of a series gives Student's t
ERROR_RATE = 0.05  # of accepting either hypothesis when the other is true
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_ELO = number(0, -2000, 2000, "")
_BISECTIONS = 40
_STAKES = 0.75 ** np.arange(1, 25)  # shares of a gambler's wealth; see `stopped_score_interval`


@cache
def student_95(freedom: int) -> float:
    """The 97.5% point of Student's t with so many degrees of `freedom`, which is at least 1."""
    if freedom >= _LARGE_SAMPLE:
        return Z_95 + (Z_95**3 + Z_95) / (4 * freedom)
    # As a function of atan(t / sqrt(n)), the density of t is proportional to cos ** (n - 1).
    angles = np.linspace(0, math.pi / 2, 10_001)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    angle = np.interp(0.95, density.cumsum() / density.sum(), angles[1:])
    return math.sqrt(freedom) * math.tan(angle)


def block_totals(values: Vector, blocks: Blocks) -> tuple[Vector, Vector]:
    """The sum of the `values` in each block that has a game, and the number of its games."""
    numbers = np.arange(len(values)) // blocks if isinstance(blocks, int) else blocks
    totals, sizes = np.bincount(numbers, values), np.bincount(numbers)
    return totals[sizes > 0].astype(np.float64), sizes[sizes > 0].astype(np.float64)


def padded_blocks(
    scores: Vector, blocks: Blocks, padding: float, independence: float = 1.0
) -> tuple[Vector, Vector, Vector]:
    """Each block's points, games and weight, with a lost and a won block of weight `padding`.

    The real blocks weigh `independence`, which is the share of the games that are not replays.
    """
    totals, sizes = block_totals(scores, blocks)
    size, weights = sizes.max(), np.append(np.full(len(sizes), independence), [padding, padding])
    return np.append(totals, [0, size]), np.append(sizes, [size, size]), weights


def score_interval(scores: Vector, blocks: Blocks = 1, independence: float = 1.0) -> Interval:
    """The interval of the mean of `scores`, each of which is from 0 to 1."""
    totals, sizes, weights = padded_blocks(scores, blocks, PSEUDO_BLOCKS, independence)
    games, mean = weights @ sizes, float(scores.mean())
    centre = float(weights @ totals / games)
    margin = Z_95 * math.sqrt(weights @ (totals - centre * sizes) ** 2) / float(games)
    return max(min(centre - margin, mean), 0.0), min(max(centre + margin, mean), 1.0)


def stopped_score_interval(
    scores: Vector, blocks: Blocks = 1, independence: float = 1.0
) -> Interval:
    """As `score_interval`, but valid however the match was stopped.

    A mean is ruled out if gamblers who bet against it on every block, each with a fixed share of
    their wealth, have together won 40-fold. By Ville's inequality, that ever happens to the true
    mean with a chance of at most 2.5% on each side.
    """
    means, counts = np.unique(np.divide(*block_totals(scores, blocks)), return_counts=True)

    def lower_end(results: Vector, mean: float) -> float:
        low, high = 0.0, mean
        for _ in range(_BISECTIONS if mean else 0):
            middle = (low + high) / 2
            growth = np.log1p(np.outer(_STAKES, results / middle - 1)) @ counts * independence
            has_won = np.logaddexp.reduce(growth) >= math.log(len(_STAKES) / 0.025)
            low, high = (middle, high) if has_won else (low, middle)
        return low

    mean = float(scores.mean())
    return lower_end(means, mean), 1 - lower_end(1 - means, 1 - mean)


def return_interval(
    returns: Vector, blocks: Blocks = 1, bounds: Interval = UNBOUNDED, independence: float = 1.0
) -> Interval:
    """The interval of the mean of `returns`, each of which is within `bounds`.

    It is Student's, moved towards the longer tail. It also leaves room for a return at either
    bound that is too rare to have come up. `returns` may have a row for each of several
    independent matches, whose differences are then not counted as noise.
    """
    matches = np.atleast_2d(returns)
    mean, games = float(matches.mean()), matches.size * independence
    residuals = np.concatenate([block_totals(row - row.mean(), blocks)[0] for row in matches])
    count = len(residuals) * independence
    freedom = int(count - len(matches) + 0.5)
    if freedom < 1:
        return bounds

    squares, cubes = (independence * float((residuals**power).sum()) for power in (2, 3))
    student, variance = student_95(freedom), squares / games**2 * count / freedom
    # For returns of 0 and 1 with few ones, this shift and this margin are Agresti and Coull's.
    shift = student**2 * cubes / (2 * squares * games) if squares else 0.0
    margin = math.sqrt(student**2 * variance + 2 * shift**2)

    # Where a bound is unknown, the returns that did come up are the only guide to their size.
    seen = (float(matches.min()), float(matches.max())) if np.ptp(matches) else bounds
    least, most = np.where(np.isfinite(bounds), bounds, seen).tolist()
    unseen = 1 - 0.05 ** (1 / count)  # the rule of three: about 3 / count
    low = min(mean + shift - margin, mean - unseen * (mean - least))
    high = max(mean + shift + margin, mean + unseen * (most - mean))
    return min(max(low, bounds[0]), mean), max(min(high, bounds[1]), mean)


def clear_sign(values: Vector, blocks: Blocks) -> int:
    """1 or -1 if Student's 95% interval of the mean of `values` lies above or below 0; else 0."""
    means = np.divide(*block_totals(values, blocks))
    margin = 0.0
    if len(means) > 1:
        margin = student_95(len(means) - 1) * float(means.std(ddof=1)) / math.sqrt(len(means))
    return int(np.sign(means.mean())) if abs(means.mean()) > margin else 0


def score_of_elo(lead: float, rival_seats: int = 1) -> float:
    """The expected score of an agent that is `lead` Elo points above each of its rivals."""
    return 1 / (1 + rival_seats * math.pow(10, -lead / 400))


@dataclass(frozen=True)
class Sprt:
    """A sequential test of the first agent's lead over the others, in Elo points."""

    elo0: float
    """The lead under the hypothesis H0."""
    elo1: float
    """The lead under the hypothesis H1."""
    llr: float
    """The log-likelihood ratio of H1 to H0."""
    decision: Literal["H0", "H1"] | None
    """The hypothesis that was accepted, "H0" or "H1". It is None if the games ran out first."""

    def __str__(self) -> str:
        verdict = f"{self.decision} accepted" if self.decision else "undecided"
        return (
            f"SPRT of H0 (Elo {self.elo0:g}) against H1 (Elo {self.elo1:g}): {verdict}, "
            f"LLR {self.llr:.2f} (bounds {-BOUND:.2f} and {BOUND:.2f})"
        )


def checked_hypotheses(game: Game[Any], given: object) -> Hypotheses:
    """The Elo under H0 and under H1, if a match of `game` can test them."""
    is_list = isinstance(given, Sequence | np.ndarray) and not isinstance(given, str)
    pair = list(given) if is_list else []  # type: ignore[call-overload]
    if len(pair) != 2:
        raise InputError(
            f"sprt takes the Elo under H0 and under H1, such as (0, 20), not {shorten(given)}"
        )
    elo0, elo1 = (_ELO.check("each Elo of sprt", each) for each in pair)
    if elo0 >= elo1:
        raise InputError(f"sprt needs a lower Elo under H0 than under H1, not {elo0:g} {elo1:g}")
    if game.solo:
        raise InputError(f"sprt tests a lead over an opponent, and {game.name} has one player")
    if game.type.has_payoffs:
        raise InputError(
            f"sprt tests Elo, which counts wins and losses, but {game.name} has payoffs; "
            "play a fixed number of games, and read the interval of the mean return"
        )
    return elo0, elo1


def _log_likelihood(scores: Vector, counts: Vector, mean: float) -> float:
    """Of the likeliest distribution on [0, 1] that has this `mean`, up to a constant.

    That distribution divides each observed frequency by 1 + slope * (score - mean). The slope is
    the one that maximises the sum of the logarithms, which is concave, so bisection finds it.
    """
    low, high, gaps = -1 / (1 - mean), 1 / mean, scores - mean
    slope, terms = 0.0, list(zip(counts.tolist(), gaps.tolist(), strict=True))
    for _ in range(_BISECTIONS):
        is_rising = sum(count * gap / (1 + slope * gap) for count, gap in terms) > 0
        low, high = (slope, high) if is_rising else (low, slope)
        slope = (low + high) / 2
    return -float(counts @ np.log1p(slope * gaps))


def sequential_test(
    scores: Vector, counts: Vector, hypotheses: Hypotheses, rival_seats: int = 1
) -> Sprt:
    """The state of the test after `counts[k]` blocks had the mean score `scores[k]`."""
    under_h0, under_h1 = (
        _log_likelihood(scores, counts, score_of_elo(elo, rival_seats)) for elo in hypotheses
    )
    llr = under_h1 - under_h0
    return Sprt(*hypotheses, llr, "H1" if llr >= BOUND else "H0" if llr <= -BOUND else None)
