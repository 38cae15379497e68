"""The time that goes into compiling kernels, which must not count as training."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


class CompileTime:
    """The `seconds`, and this process's `cpu_seconds`, that compiling has taken."""

    def __init__(self) -> None:
        self.seconds = self.cpu_seconds = 0.0


class _Listener(event.Listener):  # type: ignore[misc]
    """Numba holds its compiler's lock to compile and to load, and takes it again inside itself."""

    def __init__(self) -> None:
        self.total, self._depth, self._lock = CompileTime(), 0, threading.Lock()

    def on_start(self, _: Any) -> None:
        with self._lock:
            if not self._depth:
                self._began = time.perf_counter(), time.process_time()
            self._depth += 1

    def on_end(self, _: Any) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self.total.seconds += time.perf_counter() - self._began[0]
                self.total.cpu_seconds += time.process_time() - self._began[1]


_listener = _Listener()
event.register("numba:compiler_lock", _listener)


@contextmanager
def measuring_compile_time() -> Iterator[CompileTime]:
    """Give a `CompileTime` that is filled in when the block ends. Any thread's work counts."""
    spent, total = CompileTime(), _listener.total
    seconds, cpu_seconds = total.seconds, total.cpu_seconds
    yield spent
    spent.seconds, spent.cpu_seconds = total.seconds - seconds, total.cpu_seconds - cpu_seconds


def add_remote_compile_time(seconds: float) -> None:
    """Count so many `seconds` that this process has waited for other processes to compile."""
    _listener.total.seconds += seconds
