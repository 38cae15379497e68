"""What every agent is."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ludotheque.core.batch import check_state
from ludotheque.core.chance import CHOICES, generators
from ludotheque.core.compiler import Ints, States
from ludotheque.core.game import Game
from ludotheque.core.state import State


class Agent(ABC):
    """A player of one game. Users call `act`; batches call `choose`."""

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

    @abstractmethod
    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """Write a legal action into `actions[row]` for each of these unfinished games.

        Chance comes from `streams[row]`, so that a game does not depend on its neighbours.
        """

    def __repr__(self) -> str:
        return f"<{self.game.name} agent {self.name}>"
