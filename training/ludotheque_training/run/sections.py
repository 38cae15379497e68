"""Moved."""

from ludotheque_training.run.settings import *  # noqa: F403
