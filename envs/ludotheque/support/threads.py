"""Stopping long work at Ctrl-C or a signal, and a thread pool for work that releases the GIL."""

import contextvars
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ludotheque.support.options import whole_number

MAX_THREADS = 256
_SLICE_SECONDS = 0.005  # a slice of rows grows until it takes this long
_WAKE_SECONDS = 0.1  # on Windows, only a timed wait hears Ctrl-C
_ECHO_SECONDS = 2.0  # `timeout` and a terminal that closes both send their signal twice
_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_STOPS: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())

Rows = NDArray[np.int64]
Item = TypeVar("Item")
Value = TypeVar("Value")


class StoppedAtOnce(KeyboardInterrupt):
    """A second Ctrl-C. It may have come in the middle of anything, so nothing must be saved."""


@contextmanager
def _handling(
    numbers: Iterable[int], handler: Callable[[int, FrameType | None], None]
) -> Iterator[None]:
    """Handle these signals within the block. Only the main thread can, and only it hears them."""
    is_main = threading.current_thread() is threading.main_thread()
    # A handler that was set outside Python shows as None, and could not be put back.
    ours = [number for number in numbers if is_main and signal.getsignal(number) is not None]
    before = {number: signal.signal(number, handler) for number in ours}
    try:
        yield
    finally:
        for number, former in before.items():
            signal.signal(number, former)


def _press_ctrl_c() -> None:
    """Call the handler of SIGINT. A background job, which ignores SIGINT, is interrupted too."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)


@contextmanager
def signals_as_ctrl_c() -> Iterator[None]:
    """Within the block, SIGTERM and SIGHUP do whatever Ctrl-C would do at that moment.

    A signal that is ignored, as under `nohup`, or that has a handler already, is left alone.
    """
    terminals = [stream for stream in (1, 2) if os.isatty(stream)]
    last_heard = -_ECHO_SECONDS

    def forward(number: int, frame: FrameType | None) -> None:
        nonlocal last_heard
        for stream in terminals:
            if not os.isatty(stream):  # it has closed, and printing to it would raise
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        if time.monotonic() - last_heard >= _ECHO_SECONDS:
            last_heard = time.monotonic()
            _press_ctrl_c()

    fatal = [number for number in _TERMINATIONS if signal.getsignal(number) == signal.SIG_DFL]
    with _handling(fatal, forward):
        yield


@contextmanager
def _noting_ctrl_c() -> Iterator[threading.Event]:
    """Within the block, a first Ctrl-C only sets the event. A second one raises at once."""
    heard = threading.Event()

    def note(number: int, frame: FrameType | None) -> None:
        if heard.is_set():
            raise StoppedAtOnce
        heard.set()

    with _handling([signal.SIGINT], note):
        yield heard


@contextmanager
def stop_requests() -> Iterator[None]:
    """Within the block, a first Ctrl-C, SIGTERM or SIGHUP waits for `check_interrupt`."""
    with _noting_ctrl_c() as heard, stopped_by(heard), signals_as_ctrl_c():
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A first Ctrl-C within the block takes effect only when the block has ended."""
    with _noting_ctrl_c() as heard:
        yield
    if heard.is_set():
        _press_ctrl_c()


@contextmanager
def stopped_by(event: threading.Event) -> Iterator[None]:
    """Within the block, `check_interrupt` raises in this context once `event` is set."""
    token = _STOPS.set((*_STOPS.get(), event))
    try:
        yield
    finally:
        _STOPS.reset(token)


def check_interrupt() -> None:
    """Raise KeyboardInterrupt if a stop was asked for. Long loops call it between their slices."""
    for event in _STOPS.get():
        if event.is_set():
            raise KeyboardInterrupt


class _Slices:
    """Hands out rows, ever fewer at a time towards the end, so that the threads end together."""

    def __init__(self, rows: Rows, threads: int) -> None:
        self._left, self._threads = rows, threads
        self._lock = threading.Lock()

    def take(self, most: int) -> Rows:
        with self._lock:
            count = min(most, max(len(self._left) // (2 * self._threads), 1))
            taken, self._left = self._left[:count], self._left[count:]
        return taken


class Threads:
    """A pool of `count` threads. Leaving its `with` block stops what they are doing."""

    def __init__(self, count: object) -> None:
        self.count = whole_number("threads", count, 1, MAX_THREADS)
        self._pool = ThreadPoolExecutor(self.count, "ludotheque")
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)

    def _submit(self, function: Callable[[Item], Value], item: Item) -> Future[Value]:
        def run() -> Value:
            with stopped_by(self._stop):
                return function(item)

        return self._pool.submit(contextvars.copy_context().run, run)

    def map(self, function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
        """`function` of each of the `items`, in order, with few results held at a time."""
        if self.count == 1:
            yield from map(function, items)
            return
        pending: deque[Future[Value]] = deque()
        for item in items:
            pending.append(self._submit(function, item))
            if len(pending) > 2 * self.count:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())

    def share(self, function: Callable[[Rows], object], rows: Rows) -> None:
        """Call `function` on slices of the `rows` until all are done. The caller helps."""
        helpers = min(self.count, len(rows)) - 1
        if helpers < 1:
            function(rows)
            return

        def work(slices: _Slices) -> None:
            size = 1
            while len(some := slices.take(size)):
                check_interrupt()
                began = time.perf_counter()
                function(some)
                is_short = time.perf_counter() - began < _SLICE_SECONDS
                size = 4 * len(some) if is_short else max(len(some) // 2, 1)

        slices = _Slices(rows, self.count)
        futures = [self._submit(work, slices) for _ in range(helpers)]
        work(slices)
        for future in futures:
            if not future.cancel():
                _result(future)


def _result(future: Future[Value]) -> Value:
    while not wait([future], _WAKE_SECONDS).done:
        check_interrupt()
    return future.result()
