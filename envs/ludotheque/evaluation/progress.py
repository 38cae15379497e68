"""The progress bar of long matches."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ludotheque.arena.playing import Progress

_DELAY_SECONDS = 2
# The games of a batch advance together and end late, so a forecast would mislead.
_FORMAT = "{percentage:3.0f}%|{bar}| {n:,}/{total:,} games [{elapsed}{postfix}]"


@contextmanager
def progress_bar(games: int, is_wanted: bool) -> Iterator[Progress | None]:
    """If it `is_wanted`, a bar that counts these `games` appears after a short while."""
    if not is_wanted:
        yield None
        return
    lock = threading.Lock()
    with tqdm(
        total=games, delay=_DELAY_SECONDS, leave=False, miniters=0, bar_format=_FORMAT
    ) as bar:

        def advance(ended: int, move: int) -> None:
            with lock:
                bar.set_postfix_str(f"move {move}", refresh=False)
                bar.update(ended)

        yield advance
