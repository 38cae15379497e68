"""Keeping an environment's windows and output away from the report."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from unittest import mock

from ludotheque.adapters.common import METADATA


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
        mock.patch.dict(METADATA, render_fps=1000),  # nobody watches, so no frame need linger
        mock.patch.object(logging.getLogger("pettingzoo.utils.env_logger"), "disabled", True),
    ):
        yield
