"""Colours and prompts in a terminal."""

import os
import sys

from ludotheque.core.state import State

# Red, blue, yellow, sky, grey and white, as in the pictures. Each has its own background, so that
# it can be read in a light terminal as in a dark one.
_PLAYER_STYLES = (
    "97;48;5;166",
    "97;48;5;26",
    "30;48;5;220",
    "30;48;5;117",
    "97;48;5;240",
    "30;48;5;255",
)
CLEAR = "\x1b[H\x1b[2J\x1b[3J"  # the screen, and what has scrolled off it


def paint(text: str, player: int) -> str:
    """The `text` in the colours of a `player`, where colours are wanted."""
    wanted = os.environ.get("FORCE_COLOR") or (
        sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    )
    if not wanted or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[1;{_PLAYER_STYLES[player]}m{text}\x1b[0m"


def show_board(state: State, viewer: int | None) -> None:
    """Print `state` as the `viewer` sees it; None is an onlooker."""
    print(f"\n{state.render(viewer, paint)}")


def ask(prompt: str) -> str | None:
    """A line without its stray spaces; None at the end of the input."""
    try:
        return input(prompt).lstrip("\ufeff").strip()
    except UnicodeDecodeError:
        return "\ufffd"  # a mistake like any other
    except EOFError:
        print()
        return None
