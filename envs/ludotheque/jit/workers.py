"""Threads that share the rows of a batch.

Waking a sleeping thread takes as long as stepping a thousand games. So a worker first spins for a
moment, without the GIL, and sleeps only if no job comes. Numba's own thread pools are not used,
because some of them do not survive a fork. Work that takes longer uses `support.threads`.
"""

import os
import threading
import time
import weakref
from collections.abc import Callable
from itertools import pairwise
from typing import Any, cast

import numpy as np
from numba import types
from numba.extending import intrinsic

from ludotheque.jit.compiler import GAMELESS, Ints
from ludotheque.jit.interpreter import IS_INTERPRETED

_POSTED, _DONE = 0, 16  # job numbers, on different cache lines
_SPINS = 1_000_000  # about a third of a millisecond
_HEAD_START = 3_000  # spins: time for the poster to let go of the GIL, or the worker would sleep
_NAP_SECONDS = 2e-5

Job = tuple[Callable[..., None], tuple[Any, ...]]


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


def _typed_load(typing_context: Any, signals: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

    return types.int64(signals, types.int64), emit


def _typed_store(typing_context: Any, signals: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store_atomic(args[2], _address(context, builder, signature, args), "release", 8)

    return types.void(signals, types.int64, types.int64), emit


_load = cast(Callable[[Ints, int], int], intrinsic(_typed_load))
_store = cast(Callable[[Ints, int, int], None], intrinsic(_typed_store))


def _report_and_await_job(signals: Ints, done: int, seen: int) -> bool:
    _store(signals, _DONE, done)
    for _ in range(_SPINS):
        if _load(signals, _POSTED) != seen:
            for _ in range(_HEAD_START):
                _load(signals, _POSTED)
            return True
    return False


def _await_done(signals: Ints) -> bool:
    for _ in range(_SPINS):
        if _load(signals, _DONE) == signals[_POSTED]:
            return True
    return False


class _Worker:
    def __init__(self, first: int, last: int) -> None:
        self._share = first, last
        self._report_and_await_job = GAMELESS[_report_and_await_job]
        self._await_done = GAMELESS[_await_done]
        self._signals = np.zeros(2 * _DONE, np.int64)
        self._posted = 0
        self._jobs: list[tuple[int, Job]] = []  # whoever pops a job runs it
        self._error: BaseException | None = None
        self._alarm = threading.Condition()
        self._is_asleep = self._is_dismissed = False
        self.thread = threading.Thread(target=self._serve, name="ludotheque-worker", daemon=True)
        self.thread.start()

    def _serve(self) -> None:
        done = seen = 0
        while not self._is_dismissed:
            if not self._report_and_await_job(self._signals, done, seen):
                with self._alarm:
                    self._is_asleep = True
                    while self._posted == seen:
                        self._alarm.wait()
                    self._is_asleep = False
            seen = self._posted
            done = self._take_job() or done

    def _take_job(self) -> int:
        """Run the waiting job and return its number; 0 if there is none."""
        try:
            number, (kernel, arguments) = self._jobs.pop()
        except IndexError:
            return 0
        try:
            kernel(*self._share, *arguments)
        except Exception as error:
            self._error = error
        return number

    def post(self, job: Job) -> None:
        self._jobs.append((self._posted + 1, job))
        self._signal()

    def dismiss(self) -> None:
        self._is_dismissed = True
        self._signal()

    def _signal(self) -> None:
        self._posted += 1
        self._signals[_POSTED] = self._posted
        if self._is_asleep:
            with self._alarm:
                self._alarm.notify()

    def finish(self) -> None:
        """On a busy machine the thread may not have begun, and the caller then does its share."""
        if not (self._jobs and self._take_job()):
            while not self._await_done(self._signals):
                time.sleep(_NAP_SECONDS)
        error, self._error = self._error, None
        if error:
            raise error


def _dismiss(workers: list[_Worker], process: int) -> None:
    for worker in workers if process == os.getpid() else ():
        worker.dismiss()


class Workers:
    """So many `threads`, the caller included, for so many `rows`. One caller at a time."""

    def __init__(self, threads: int, rows: int) -> None:
        self._threads, self._rows = 1 if IS_INTERPRETED else min(threads, rows), rows
        self._shares = list(pairwise(rows * k // self._threads for k in range(self._threads + 1)))
        self._workers: list[_Worker] = []
        self._process = 0  # whose threads those are

    def run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """Call `kernel(first, last, *arguments)` for each share of the rows."""
        if self._threads == 1:
            kernel(0, self._rows, *arguments)
            return
        if self._process != os.getpid():  # threads do not survive a fork
            self._process = os.getpid()
            self._workers = [_Worker(*share) for share in self._shares[1:]]
            self._dismiss_workers = weakref.finalize(self, _dismiss, self._workers, self._process)
        try:
            for worker in self._workers:
                worker.post((kernel, arguments))
            kernel(*self._shares[0], *arguments)
            for worker in self._workers:
                worker.finish()
        except BaseException:  # after Ctrl-C, nobody knows which jobs are done
            self._dismiss_workers()
            for worker in self._workers:
                worker.thread.join()
            self._process = 0
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self._threads, self._rows)
