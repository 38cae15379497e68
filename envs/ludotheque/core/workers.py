"""Threads that share the rows of a batch."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

MAX_THREADS = 256


class Workers:
    def __init__(self, threads: int, rows: int) -> None:
        self._threads, self._rows = min(threads, rows), rows
        self._shares = list(pairwise(rows * k // self._threads for k in range(self._threads + 1)))
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """Call `kernel(first, last, *arguments)` for each share of the rows."""
        if self._threads == 1:
            kernel(0, self._rows, *arguments)
            return
        if self._pool is None or self._process != os.getpid():  # threads do not survive a fork
            self._pool, self._process = ThreadPoolExecutor(self._threads - 1), os.getpid()
        others = [self._pool.submit(kernel, *share, *arguments) for share in self._shares[1:]]
        kernel(*self._shares[0], *arguments)
        for other in others:
            other.result()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self._threads, self._rows)
