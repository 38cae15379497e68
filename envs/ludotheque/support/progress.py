"""The progress bar of every long command."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_DELAY_SECONDS = 2


def progress_bar(
    items: Iterable[Any] | None = None, *, shown: bool = True, **settings: Any
) -> "tqdm[Any]":
    """A tqdm bar over `items`, or one to update by hand. `settings` are tqdm's own.

    It appears after a short while and leaves no trace. It never appears unless it is `shown` and
    the error stream is a terminal, so that logs stay clean.
    """
    usual = {"delay": _DELAY_SECONDS, "leave": False, "disable": None if shown else True}
    return tqdm(items, **usual | settings)
