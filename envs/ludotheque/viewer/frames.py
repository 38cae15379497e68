"""The former place of `core.frames`."""

from ludotheque.core.frames import BACKGROUND, BRIGHT, DIM, frame

__all__ = ["BACKGROUND", "BRIGHT", "DIM", "frame"]
