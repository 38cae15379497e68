"""What `train` tells its callback."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ludotheque.agents.policy import PolicyAgent
from ludotheque.support.errors import InputError


@dataclass
class TrainingUpdate:
    """What the callback of `train` is given after each update of the network."""

    steps: int
    """The environment steps that were learnt from, including those before it was resumed."""
    metrics: dict[str, float]
    """The update's row of `metrics.csv`. It has `eval/…` only if an evaluation followed it."""
    _copy_policy: Callable[[], PolicyAgent] | None = field(repr=False)

    def policy(self) -> PolicyAgent:
        """Copy the network as it is now, as an agent that may be kept.

        Call this before the callback returns, since training then changes the network.
        """
        if self._copy_policy is None:
            raise InputError("call update.policy() inside the callback; training has moved on")
        return self._copy_policy()


Callback = Callable[[TrainingUpdate], object]


def asks_to_stop(callback: Callback, update: TrainingUpdate) -> bool:
    """Call `callback`. Only True stops a run, and not whatever a lambda happens to return."""
    try:
        answer = callback(update)
    finally:
        update._copy_policy = None
    return answer is True or answer is np.True_
