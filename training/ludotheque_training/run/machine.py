"""Moved."""

from ludotheque_training.run.learner import check_device as check_device
from ludotheque_training.run.learner import using_threads as using_threads
