"""Ratings fitted to all the games of a tournament at once, and their intervals.

The model is Luce's: an agent's chance to win is its strength over the sum of all seats' strengths.
For two players that is Bradley and Terry's, and the ratings are Elo's.

The intervals come from the profile likelihood. Where an agent seldom loses, its games say much
about how low its rating can be and little about how high, which a standard error cannot express.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ludotheque.evaluation.statistics import Z_95, Vector, padded_blocks

Matrix = NDArray[np.float64]

ELO_SCALE = 400 / math.log(10)
# Each agent wins and loses so many imaginary blocks, shared among its opponents. That keeps the
# rating finite after a clean sweep.
_PSEUDO_BLOCKS = 0.5
_TRACE = 1e-3  # the share of that padding which the intervals keep, so that Newton's method ends
_NEWTON_STEPS = 500
_FURTHEST = 4000 / ELO_SCALE  # an end that lies so far beyond the rating and zero is left open
_RIDGE = 1e-9  # keeps the information invertible where the likelihood is flat


@dataclass(frozen=True)
class Pairing:
    """One agent's `scores` against a rival who fills all the other seats."""

    agent: int
    rival: int
    scores: Vector
    block_size: int
    independence: float = 1.0  # the share of its games that are not replays


class _Likelihood(NamedTuple):
    """The `points` that agents took in their `games`, both as [agent, rival].

    Its methods take the logarithms of the agents' strengths as [..., agent].
    """

    points: Matrix
    games: Matrix
    rival_seats: int

    @classmethod
    def of(cls, count: int, pairings: Sequence[Pairing], rival_seats: int, padding: float) -> Self:
        points, games = np.zeros((2, count, count))
        for each in pairings:
            padded = padding * each.block_size
            points[each.agent, each.rival] = each.independence * each.scores.sum() + padded
            games[each.agent, each.rival] = each.independence * len(each.scores) + 2 * padded
        return cls(points, games, rival_seats)

    def _leads(self, strengths: Matrix) -> Matrix:
        return strengths[..., :, None] - strengths[..., None, :] - math.log(self.rival_seats)

    def expected_scores(self, strengths: Matrix) -> Matrix:
        scores: Matrix = (1 + np.tanh(self._leads(strengths) / 2)) / 2
        return scores

    def log(self, strengths: Matrix) -> Vector:
        leads = self._leads(strengths)
        terms: Matrix = self.points * leads - self.games * np.logaddexp(0, leads)
        total: Vector = terms.sum(axis=(-2, -1))
        return total

    def derivatives(self, strengths: Matrix) -> tuple[Matrix, Matrix]:
        """The gradient of `log`, and the information, which is minus its Hessian."""
        expected = self.expected_scores(strengths)
        surplus = self.points - self.games * expected
        gradient = surplus.sum(axis=-1) - surplus.sum(axis=-2)
        return gradient, _laplacian(self.games * expected * (1 - expected))

    def maximum(self, start: Vector) -> Vector:
        strengths = start.copy()
        for _ in range(_NEWTON_STEPS):
            gradient, information = self.derivatives(strengths)
            change = _inverse(information) @ gradient
            strengths += _damped(change)
            if np.ptp(change) < 1e-7:
                break
        return strengths

    def furthest(self, peak: Vector, directions: Matrix, drops: Vector) -> Vector:
        """How far each of `directions` goes before `log` is its own of `drops` below the `peak`.

        Each step solves that for a quadratic model of `log` (Venzon and Moolgavkar, 1988). The
        answer is infinity where the games hold so little evidence that the steps find no end.
        """
        strengths, floors = np.tile(peak, (len(directions), 1)), self.log(peak) - drops
        reached, rows = np.full(len(directions), math.inf), np.arange(len(directions))
        for _ in range(_NEWTON_STEPS):
            if not len(rows):
                break
            now, direction = strengths[rows], directions[rows]
            gradient, information = self.derivatives(now)
            inverse = _inverse(information)
            uphill, onwards = (np.einsum("kij,kj->ki", inverse, it) for it in (gradient, direction))
            room = 2 * (self.log(now) - floors[rows]) + (gradient * uphill).sum(axis=1)
            reach = np.sqrt(np.maximum(room, 0) / (direction * onwards).sum(axis=1))
            change = uphill + reach[:, None] * onwards
            strengths[rows] = now = now + _damped(change)
            has_arrived = np.ptp(change, axis=1) < 1e-3
            gone = (now * direction).sum(axis=1)
            reached[rows[has_arrived]] = gone[has_arrived]
            is_lost = gone > np.maximum(direction @ peak, 0) + _FURTHEST
            rows = rows[~(has_arrived | is_lost)]
        return reached


def _laplacian(weights: Matrix) -> Matrix:
    """The sum over [agent, rival] of `weights` times the outer square of (agent - rival)."""
    both = weights + np.swapaxes(weights, -1, -2)
    laplacian: Matrix = both.sum(axis=-1)[..., None] * np.eye(both.shape[-1]) - both
    return laplacian


def _inverse(information: Matrix) -> Matrix:
    """The likelihood ignores a shift of all the ratings. This inverse keeps their sum as it is."""
    count = information.shape[-1]
    inverse: Matrix = np.linalg.inv(information + 1 / count + _RIDGE * np.eye(count)) - 1 / count
    return inverse


def _damped(change: Matrix) -> Matrix:
    """Newton's method overshoots on the flat parts of the logistic curve."""
    damped: Matrix = change / np.maximum(np.ptp(change, axis=-1, keepdims=True), 1)
    return damped


def _gradient_covariance(
    pairings: Sequence[Pairing], expected: Matrix, padding: float, share_starts: bool
) -> Matrix:
    """How the gradient varies from one tournament to the next, by the scatter of whole blocks.

    Measuring the scatter around a pairing's own mean uses up one block, so one block of the
    greatest possible variance is put back.
    """
    count = len(expected)
    scatter, one_block = np.zeros((2, count, count))
    by_start = np.zeros((count, len(pairings[0].scores) if share_starts else 0))
    for each in pairings:
        at = each.agent, each.rival
        totals, sizes, weights = padded_blocks(
            each.scores, each.block_size, padding, each.independence
        )
        residuals = np.sqrt(weights) * (totals - sizes * (weights @ totals) / (weights @ sizes))
        one_block[at] = each.block_size**2 * expected[at] * (1 - expected[at])
        if share_starts:  # luck on one start moves all the pairings of an agent together
            by_start[each.agent] += residuals[:-2]
            by_start[each.rival] -= residuals[:-2]
            residuals = residuals[-2:]
        scatter[at] = residuals @ residuals
    if not share_starts:
        return _laplacian(scatter + one_block)
    by_start = np.hstack([by_start, _laplacian(np.sqrt(one_block))])
    return _laplacian(scatter) + by_start @ by_start.T


def _reachable(played: _Likelihood) -> NDArray[np.bool_]:
    """As [agent, other]: whether it scored against the other, or against one who did, and so on."""
    conceded = played.games - played.points
    reach = (played.points > 1e-9) | (conceded.T > 1e-9) | np.eye(len(conceded), dtype=np.bool_)
    for middle in range(len(reach)):
        reach |= reach[:, middle, None] & reach[middle]
    return reach


def _weights_of_zero(information: Matrix, reachable: NDArray[np.bool_]) -> Vector:
    """Agents weigh as well as they are measured.

    Those whom only clean sweeps tie to the best measured group weigh nothing. Their ratings have
    no bound, and would leave zero without one.
    """
    weights, together = np.diag(information), reachable & reachable.T
    groups = together[together.sum(axis=1) > 1]
    if len(groups):
        weights = weights * groups[(groups @ weights).argmax()]
    normalised: Vector = weights / weights.sum()
    return normalised


@dataclass(frozen=True)
class Estimates:
    """A figure for each agent of a tournament, and the `covariance` of their sampling errors.

    Each figure is measured from the mean of the agents under the weights `zero`.
    """

    values: Vector
    covariance: Matrix
    zero: Vector

    def intervals(self, weights: Matrix) -> Matrix:
        """For each row of `weights`, the 95% interval of that weighted mean of the figures."""
        margins = Z_95 * np.sqrt(np.maximum(_variances(weights, self.covariance), 0))
        ends: Matrix = (weights @ self.values)[:, None] + np.outer(margins, [-1, 1])
        return ends


def _variances(weights: Matrix, covariance: Matrix) -> Vector:
    variances: Vector = (weights @ covariance * weights).sum(axis=1)
    return variances


@dataclass(frozen=True)
class Ratings(Estimates):
    """Ratings in Elo points, whose intervals may be lopsided, or open at one end."""

    _likelihood: _Likelihood
    _model_covariance: Matrix  # what it would be if every game were an independent win or loss
    _reachable: NDArray[np.bool_]

    def intervals(self, weights: Matrix) -> Matrix:
        contrasts = weights - self.zero
        directions = np.concatenate([-contrasts, contrasts])
        is_zero = np.abs(directions).max(axis=1) < 1e-12
        # A direction has no bound if it gains by raising some agents who never dropped a point
        # to the rest. Column k of `_reachable` is the smallest such set that holds agent k.
        unbeaten = np.hstack([self._reachable, ~self._reachable.T])
        is_open = (directions @ unbeaten).max(axis=1) > 1e-9
        bounded = directions[~(is_open | is_zero)]

        # Draws and shared openings change the variance, so the likelihood is rescaled to it.
        scale = _variances(bounded, self.covariance) / _variances(bounded, self._model_covariance)
        peak = self._likelihood.maximum(self.values / ELO_SCALE)
        ends = np.where(is_open, math.inf, 0.0)
        ends[~(is_open | is_zero)] = self._likelihood.furthest(peak, bounded, scale * Z_95**2 / 2)
        ends = np.maximum(ELO_SCALE * ends, directions @ self.values)
        return np.column_stack([0.0 - ends[: len(weights)], ends[len(weights) :]])


def fit_ratings(
    count: int,
    pairings: Sequence[Pairing],
    rival_seats: int = 1,
    anchor: int | None = None,
    share_starts: bool = False,
) -> Ratings:
    """The maximum-likelihood ratings of `count` agents, of whom the `anchor` is at zero.

    Their covariance is the sandwich estimate, so it holds when there are draws, and when the games
    of a block share an opening. `share_starts` says that the `pairings` compare solo games.
    """
    padding = _PSEUDO_BLOCKS / (count - 1)
    played, traced, padded = (
        _Likelihood.of(count, pairings, rival_seats, share * padding) for share in (0, _TRACE, 1)
    )
    strengths, reachable = padded.maximum(np.zeros(count)), _reachable(played)
    information = padded.derivatives(strengths)[1]
    zero = _weights_of_zero(information, reachable) if anchor is None else np.eye(count)[anchor]

    to_elo, inverse = ELO_SCALE * (np.eye(count) - zero), _inverse(information)
    expected = padded.expected_scores(strengths)
    sandwich = inverse @ _gradient_covariance(pairings, expected, padding, share_starts) @ inverse
    covariance, by_model = (to_elo @ each @ to_elo.T for each in (sandwich, inverse))
    return Ratings(to_elo @ strengths, covariance, zero, traced, by_model, reachable)
