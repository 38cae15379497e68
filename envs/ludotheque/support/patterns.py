"""Patterns such as `runs/*`, which Windows' shells and Python callers leave unexpanded."""

import glob
import os


def expand_pattern(name: str | os.PathLike[str]) -> list[str]:
    """The paths that `name` matches, in order. If it exists or matches none, it stays as it is."""
    text = os.fspath(name)
    pattern = os.path.expanduser(text)
    return [text] if os.path.lexists(pattern) else sorted(glob.glob(pattern)) or [text]
