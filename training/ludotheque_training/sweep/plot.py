"""The former place of `compare.plot`."""

from ludotheque_training.compare.plot import draw_comparison as draw_sweep

__all__ = ["draw_sweep"]
