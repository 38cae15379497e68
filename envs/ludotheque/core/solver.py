"""What a game that can be solved provides."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from ludotheque.jit.compiler import Ints, States


class Solver(ABC):
    @abstractmethod
    def is_won(self, states: States, rows: Ints, players: Ints) -> NDArray[np.bool_]:
        """Whether `players[k]` wins game `rows[k]`, finished or not, with best play."""

    @abstractmethod
    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """Write a best action for each of these unfinished games into `actions[row]`."""
