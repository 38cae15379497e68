"""Looking for a shorter line of actions that shows the same fault."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

_MOST_ATTEMPTS, _MOST_CPU_SECONDS = 300, 3.0
_RANDOM_ATTEMPTS = 30


class Fault(Protocol):
    """Anything that some `actions` lead to."""

    actions: list[Any] | None


Found = TypeVar("Found", bound=Fault)


def _scripts(actions: list[Any]) -> Iterator[list[Any]]:
    """The `actions` with one stretch left out, the longest stretches first; then no script."""
    for power in reversed(range(len(actions).bit_length())):
        size = 1 << power
        for start in range(0, len(actions) - size + 1, max(size // 2, 1)):
            yield actions[:start] + actions[start + size :]
    yield from [[]] * _RANDOM_ATTEMPTS


def shortened(fault: Found, attempt: Callable[[list[Any], int], Found | None]) -> Found:
    """The like of a `fault` that has the fewest actions, among those found in a few seconds.

    `attempt(script, limit)` plays what is legal of a script and then at random, for at most `limit`
    actions, and gives the fault if it shows again.
    """
    deadline, scripts = time.process_time() + _MOST_CPU_SECONDS, _scripts(fault.actions or [])
    for _ in range(_MOST_ATTEMPTS):
        script = next(scripts, None)
        if script is None or not fault.actions or time.process_time() > deadline:
            break
        found = attempt(script, len(fault.actions) - 1)
        if found and found.actions is not None and len(found.actions) < len(fault.actions):
            fault, scripts = found, _scripts(found.actions)
    return fault
