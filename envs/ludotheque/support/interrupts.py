"""Stopping long work where Ctrl-C cannot reach it: in a thread, or under a signal handler."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_STOPS: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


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
