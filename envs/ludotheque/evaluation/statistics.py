"""95% intervals for games that come in blocks which share an opening or a deal."""

import math

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

Z_95 = 1.959964
# Each interval counts this many imaginary blocks won and as many lost, as Agresti and Coull's
# does. Without them a clean sweep would have an interval of no width.
PSEUDO_BLOCKS = Z_95**2 / 2


def padded_blocks(
    scores: Vector, block_size: int, padding: float, novelty: float = 1.0
) -> tuple[Vector, Vector, Vector]:
    """Each block's points, games and weight, with a lost and a won block of weight `padding`.

    `novelty` is the share of the games that repeat no other. It is the weight of the real blocks,
    so that a match counts for as many games as it has distinct ones.
    """
    block = np.arange(len(scores)) // block_size
    size = min(block_size, len(scores))
    totals = np.append(np.bincount(block, scores), [0, size]).astype(np.float64)
    sizes = np.append(np.bincount(block), [size, size]).astype(np.float64)
    return totals, sizes, np.append(np.full(len(totals) - 2, novelty), [padding, padding])


def score_interval(scores: Vector, block_size: int, novelty: float = 1.0) -> tuple[float, float]:
    """For the mean of `scores` from 0 to 1. Blocks are independent; their games need not be."""
    totals, sizes, weights = padded_blocks(scores, block_size, PSEUDO_BLOCKS, novelty)
    games, mean = weights @ sizes, float(scores.mean())
    centre = float(weights @ totals / games)
    margin = Z_95 * math.sqrt(weights @ (totals - centre * sizes) ** 2) / float(games)
    return max(min(centre - margin, mean), 0.0), min(max(centre + margin, mean), 1.0)
