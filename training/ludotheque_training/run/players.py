"""Moved."""

from ludotheque_training.run.config import agent_of as agent_of
