"""The keys under `alphazero:` in a config."""

from typing import Annotated

from pydantic import Field

from ludotheque_training.run.sections import Count, Schedule, Section


class AlphaZero(Section):
    """How self-play searches, and how the network is fitted to it."""

    simulations: Annotated[Count, Field(le=100_000)] = 32
    learning_rate: Schedule = [2e-3, 0.0]
