"""Stopping a run in good order."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ludotheque.support.threads import stopped_by

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class StoppedAtOnce(KeyboardInterrupt):
    """A second Ctrl-C. It may have come in the middle of anything, so nothing must be saved."""


@contextmanager
def stop_requests() -> Iterator[None]:
    """A first Ctrl-C, SIGTERM or SIGHUP waits for `check_interrupt`; a second Ctrl-C does not."""
    stop = threading.Event()

    def request(number: int, frame: object) -> None:
        # A terminal that closes sends SIGHUP twice.
        if stop.is_set() and number in (signal.SIGINT, signal.SIGTERM):
            raise StoppedAtOnce
        stop.set()

    is_main = threading.current_thread() is threading.main_thread()
    # What `nohup` ignores stays ignored.
    numbers = [
        number
        for number in _SIGNALS
        if is_main and (number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN)
    ]
    before = {number: signal.signal(number, request) for number in numbers}
    try:
        with stopped_by(stop):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
