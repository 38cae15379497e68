"""Moved."""

from ludotheque_training.compare.results import *  # noqa: F403
