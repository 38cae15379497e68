"""Moved."""

from ludotheque_training.ppo.learner import training_burst as training_burst
