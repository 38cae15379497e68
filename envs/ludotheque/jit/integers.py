"""Kernels take 64-bit integers, but NumPy 1 on Windows makes arrays of 32-bit ones by default."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

DEFAULT_IS_NARROW = np.dtype(int).itemsize < 8


def accepting_default_integers(
    kernel: Callable[..., Any], signature: tuple[Any, ...]
) -> Callable[..., Any]:
    """`kernel` itself, except where the default is narrow: there such arrays get widened."""
    if not DEFAULT_IS_NARROW:
        return kernel

    def call(*arguments: Any) -> Any:
        pairs: list[tuple[Any, Any, Any]] = []

        def widened(value: Any, kind: Any) -> Any:
            if isinstance(kind, types.BaseNamedTuple):
                return type(value)(*map(widened, value, kind))
            if getattr(kind, "dtype", None) != types.int64 or value.dtype != np.int32:
                return value
            pairs.append((value, value.astype(np.int64), value.copy()))
            return pairs[-1][1]

        result = kernel(*map(widened, arguments, signature))
        for given, wide, before in pairs:
            written = wide != before  # other threads may be writing the rest
            if written.any():
                given[written] = wide[written]
        return result

    return call
