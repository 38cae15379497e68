"""Keeping an environment in check: a process of its own, silence, and a limit on its time."""

import contextlib
import io
import logging
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar
from unittest import mock

import cloudpickle

T = TypeVar("T")


class OutOfTime(BaseException):
    """A check has used up its time. No handler of an environment's own errors may catch this."""


def require_time(deadline: float) -> None:
    """Raise OutOfTime if the `deadline`, a value of `time.monotonic`, has passed."""
    if time.monotonic() > deadline:
        raise OutOfTime


@contextlib.contextmanager
def interrupted_at(deadline: float) -> Iterator[None]:
    """Raise OutOfTime in a block that is still running at the `deadline`, wherever it may hang.

    Only the main thread can be interrupted, and not on Windows.
    """
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise OutOfTime

    began, handler = time.monotonic(), signal.signal(signal.SIGALRM, interrupt)
    outer_delay, _ = signal.setitimer(signal.ITIMER_REAL, max(deadline - began, 1e-3))
    try:
        yield
    finally:
        outer_left = outer_delay and max(outer_delay - (time.monotonic() - began), 1e-3)
        signal.setitimer(signal.ITIMER_REAL, outer_left)
        signal.signal(signal.SIGALRM, handler)


class ProcessEndedError(Exception):
    """The other process ended before it answered."""


class OtherProcess:
    """A new Python process with these environment `variables`, which calls functions for this one.

    It starts at the first call, and again after a call has ended it.
    """

    def __init__(self, **variables: str) -> None:
        self._variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables}
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
        self._process = None
        with contextlib.suppress(OSError):  # a request may lie unsent in the broken pipe
            self._resources.close()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """What the `function` returns there. Lambdas and classes from a notebook can be sent."""
        request, process = cloudpickle.dumps((function, arguments)), self._process or self._start()
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            answer: T = pickle.load(process.stdout)
        except BaseException as error:
            with self:
                if not isinstance(error, EOFError | OSError):
                    raise
                status = process.wait()
                self._errors.seek(0)
                errors = self._errors.read()[-300:].decode(errors="replace")
            raise ProcessEndedError(
                f"the process ended with status {status}. {errors}".strip()
            ) from None
        return answer

    def _start(self) -> "subprocess.Popen[bytes]":
        self._errors = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=self._variables,
        )
        return self._resources.enter_context(self._process)


def _answer_calls() -> None:
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # what an environment prints must not pass for an answer
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(function(*arguments), answers)
            answers.flush()


@contextlib.contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    original = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        _flush()
        os.dup2(original, descriptor)
        os.close(original)


def _flush() -> None:
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        stream.flush()


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Within the block no window opens, and nothing is printed, not even by C code or a logger."""
    _flush()
    with (
        open(os.devnull, "w", encoding="utf-8") as nowhere,
        _redirected(1, nowhere.fileno()),
        _redirected(2, nowhere.fileno()),
        # Not to `nowhere`, since a logger that is made in the block keeps its stream.
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        mock.patch.dict(os.environ, SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy"),
        mock.patch.object(logging.getLogger("pettingzoo.utils.env_logger"), "disabled", True),
    ):
        yield


if __name__ == "__main__":
    _answer_calls()
