"""95% intervals for games that come in blocks. Blocks are independent; their games need not be."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Interval = tuple[float, float]
Blocks = int | NDArray[np.int64]  # the size of consecutive blocks, or each game's block number

UNBOUNDED = -math.inf, math.inf
Z_95 = 1.959964
# A score's interval counts this many imaginary blocks won and as many lost, as Agresti and
# Coull's does. Without them a clean sweep would have an interval of no width.
PSEUDO_BLOCKS = Z_95**2 / 2
_LARGE_SAMPLE = 200  # degrees of freedom, from which one term of a series gives Student's t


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


def score_of_elo(lead: float, rival_seats: int = 1) -> float:
    """The expected score of an agent that is `lead` Elo points above each of its rivals."""
    return 1 / (1 + rival_seats * math.pow(10, -lead / 400))
