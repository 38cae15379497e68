"""Moved."""

from ludotheque_training.run.trainer import TrainingUpdate as TrainingUpdate
