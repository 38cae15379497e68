"""Ratings fitted to all the games of a tournament at once.

The model is Luce's: an agent's chance to win is its strength over the sum of all seats' strengths.
For two players that is Bradley and Terry's, and the ratings are Elo's.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ludotheque.evaluation.statistics import Vector, padded_blocks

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
    novelty: float = 1.0  # the share of its games that repeat no other


def fit_ratings(
    count: int, pairings: Sequence[Pairing], anchor: int | None = None
) -> tuple[Vector, Vector, Vector]:
    """Maximum-likelihood ratings, their standard errors, and weights under which they average 0.

    The errors come from the scatter of whole blocks (the sandwich estimate), so they hold when
    games share an opening and when there are draws. The weights follow how well each agent is
    measured, or one that loses every game would blur everybody's rating with its own. With an
    `anchor`, that one of the `count` agents has all the weight.
    """
    contrasts = np.array(
        [np.eye(count)[each.agent] - np.eye(count)[each.rival] for each in pairings]
    )
    handicaps = np.log([each.rival_seats for each in pairings])
    blocks = [
        padded_blocks(each.scores, each.block_size, _PSEUDO_BLOCKS, each.novelty)
        for each in pairings
    ]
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
    shares = np.diag(curvature) / np.trace(curvature) if anchor is None else np.eye(count)[anchor]
    centring = np.eye(count) - shares
    errors = np.sqrt(np.diag(centring @ covariance @ centring.T))
    return ELO_SCALE * centring @ strengths, ELO_SCALE * errors, shares
