"""Pictures of games: scenes as data, and their SVG, HTML, pixels and windows.

`pixels` and `window` need the `render` extra: call `require_extra` before importing them.
"""

import os

from ludotheque.support.errors import import_extra

CLOSED = "closed"  # the event of a window that was closed


def require_extra(module: str = "pygame") -> None:
    """Import this `module` of the `render` extra, or say how to install it."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # it would spoil --json
    import_extra(module, "render")
