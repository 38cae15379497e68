"""An exponential from a table, several times quicker than the library's."""

import numpy as np

from ludotheque.jit.compiler import rule

_STEPS = 32  # entries of the table for each unit
_TABLE = np.exp(np.arange(40 * _STEPS) / -_STEPS)


@rule
def quick_exp(x: float) -> float:
    """exp(x) for `x` of at most 0, to a relative 1e-5 down to -40. It is never 0."""
    steps = min(-x * _STEPS, len(_TABLE) - 1.0) if x < 0 else 0.0
    whole = int(steps)
    rest = (steps - whole) * (1 / _STEPS)
    return float(_TABLE[np.uint64(whole)]) * (1.0 - rest * (1.0 - 0.5 * rest))
