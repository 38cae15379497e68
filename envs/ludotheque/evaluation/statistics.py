"""95% intervals for games that come in blocks which share an opening or a deal."""

import math

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

Z_95 = 1.959964
# Each interval counts this many imaginary blocks won and as many lost, as Agresti and Coull's
# does. Without them a clean sweep would have an interval of no width.
PSEUDO_BLOCKS = Z_95**2 / 2


def padded_blocks(scores: Vector, block_size: int, padding: float) -> tuple[Vector, Vector, Vector]:
    """Each block's points, games and weight, with a lost and a won block of weight `padding`."""
    block = np.arange(len(scores)) // block_size
    size = min(block_size, len(scores))
    totals = np.append(np.bincount(block, scores), [0, size]).astype(np.float64)
    sizes = np.append(np.bincount(block), [size, size]).astype(np.float64)
    return totals, sizes, np.append(np.ones(len(totals) - 2), [padding, padding])


def score_interval(scores: Vector, block_size: int) -> tuple[float, float]:
    """For the mean of scores from 0 to 1. Blocks are independent; games within one need not be."""
    totals, sizes, weights = padded_blocks(scores, block_size, PSEUDO_BLOCKS)
    games = weights @ sizes
    centre = weights @ totals / games
    margin = Z_95 * math.sqrt(weights @ (totals - centre * sizes) ** 2) / games
    return max(float(centre - margin), 0.0), min(float(centre + margin), 1.0)
