"""Telling the user that a wait is the compiler's."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

_PATIENCE_SECONDS = 2.0
_log = logging.getLogger("ludotheque.compiler")


class _Notice(event.Listener):  # type: ignore[misc]
    """It adds up the time spent on kernels. Numba sends no event for one that is in the cache."""

    waited = since = 0.0

    def on_start(self, _: Any) -> None:
        before, now = self.waited, time.perf_counter()
        self.waited, self.since = before + now - self.since, now
        if before <= _PATIENCE_SECONDS < self.waited:
            _log.warning(
                "ludotheque: compiling code for its first use. This can take half a minute, "
                "and is then cached."
            )

    on_end = on_start


_notice = _Notice()


@contextmanager
def announcing_long_waits() -> Iterator[None]:
    """Log a warning, once in a process, when compiling in such blocks has become a wait."""
    _notice.since = time.perf_counter()
    with event.install_listener("numba:compile", _notice):
        yield
