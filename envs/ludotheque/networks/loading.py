"""A policy of whichever kind a file holds."""

from pathlib import Path

from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.files import read_policy_file
from ludotheque.networks.policy import Policy


def load_policy(path: Path, trust: bool = False) -> TrainedPolicy:
    """The policy file at `path`, or the best of that run folder. `trust` allows a user's module."""
    return Policy.from_file(read_policy_file(path))
