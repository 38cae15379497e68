"""The sequential probability ratio test, which stops a match as soon as it is decided.

This is the generalised test that chess engine testers use, on logistic Elo. Its observations are
the mean scores of whole blocks, which for two players makes it the pentanomial test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ludotheque.core.game import Game
from ludotheque.evaluation.statistics import Vector, score_of_elo
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import number

ERROR_RATE = 0.05  # of accepting either hypothesis when the other is true
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_ELO = number(0, -2000, 2000, "")
_BISECTIONS = 40

Hypotheses = tuple[float, float]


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
