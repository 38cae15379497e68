"""What every agent is."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ludotheque.core.analysis import Analysis
from ludotheque.core.batch import check_state
from ludotheque.core.chance import CHOICES, generators
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, States
from ludotheque.networks.base import TrainedPolicy
from ludotheque.support.errors import InputError


class Agent(ABC):
    """A player of one game. Users call `act`; batches call `choose`."""

    policy: TrainedPolicy | None = None  # the network that it plays or searches with

    def __init__(self, game: Game[Any], name: str) -> None:
        self.game = game
        self.name = name
        self.seed(0)

    def seed(self, seed: int | None) -> None:
        """Restart the random numbers that `act` uses."""
        self._stream = generators(seed, 1, CHOICES)

    def act(self, state: State) -> int:
        """A legal action for the player to act. The state is left as it is."""
        check_state(self.game, state)
        row, action = np.zeros((2, 1), np.int64)
        self.choose(state.data, row, self._stream, action)
        return int(action[0])

    def analyse(self, state: State) -> Analysis:
        """What this agent thinks of an unfinished `state`; InputError if it only ever chooses."""
        raise InputError(
            f"agent {self.name} has no analysis to give; a search such as heuristic@1000, "
            "a trained policy and perfect have"
        )

    @abstractmethod
    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """Write a legal action into `actions[row]` for each of these unfinished games.

        Chance comes from `streams[row]`, so that a game does not depend on its neighbours.
        """

    def __repr__(self) -> str:
        return f"<{self.game.name} agent {self.name}>"
