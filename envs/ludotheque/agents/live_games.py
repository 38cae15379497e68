"""Games in progress, with all the context that an agent may need to act in them."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ludotheque.core import arrays
from ludotheque.core.game import Game
from ludotheque.core.record import whole_moves
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, States


@dataclass
class History:
    """The record that one game of `game` began with, true secrets included, and its `actions`."""

    game: Game[Any]
    first_record: bytes
    actions: list[int] = field(default_factory=list)
    # The moves that have been written out so far, the position after them, and the actions used.
    _written: tuple[list[str], State, int] | None = None

    def start(self) -> State:
        """The first position."""
        data = self.game.allocate(1)
        data[0] = self.first_record
        return State(self.game, data)

    def moves(self, actions: int) -> list[str]:
        """As text, the whole moves that the first so many `actions` make."""
        if self._written is None or self._written[2] > actions:
            self._written = [], self.start(), 0
        moves, reached, used = self._written
        more, reached, count = whole_moves(reached, self.actions[used:actions])
        self._written = moves + more, reached, used + count
        return moves + more


class LiveGames(arrays.OwnsArrays):
    """The `states` of some games of `game`, with a generator in `rngs` for each game's agents.

    `histories` has an entry for each row, or is None where nobody keeps them.
    """

    def __init__(
        self,
        game: Game[Any],
        states: States,
        rngs: Ints,
        histories: dict[int, History] | None = None,
    ) -> None:
        self.game, self.states, self.rngs, self.histories = game, states, rngs, histories
        self.slots: dict[int, dict[object, Any]] = {}

    @classmethod
    def of(cls, state: State, rngs: Ints, history: History | None = None) -> Self:
        """One game, in row 0."""
        return cls(state.game, state.data, rngs, {0: history} if history else None)

    def slot(self, row: int) -> dict[object, Any]:
        """Where agents keep things about the game in `row`. It is emptied when a game starts."""
        return self.slots.setdefault(row, {})

    def clear_slots(self, rows: Ints) -> None:
        """Empty the slots of these `rows`."""
        for row in rows.tolist() if self.slots else ():
            self.slots.pop(row, None)

    def state(self, row: int) -> State:
        """A copy of the game in `row`."""
        return arrays.state_at(self.game, self.states, row)

    def start(self, rows: Ints, template: States) -> None:
        """Begin new games from `template` in these `rows`."""
        self.game.kernels[arrays.start_rows](self.states, rows, template)
        self.clear_slots(rows)
        if self.histories is not None:
            for row in rows.tolist():
                self.histories[row] = History(self.game, self.states[row].tobytes())

    def note(self, rows: Ints, actions: Ints) -> None:
        """Add `actions[row]` to the history of each of these `rows`, if histories are kept."""
        if self.histories is not None:
            for row, action in zip(rows.tolist(), actions[rows].tolist(), strict=True):
                self.histories[row].actions.append(action)


def only_row() -> Ints:
    """The rows of `LiveGames.of`, which also serves as room for its one action."""
    return np.zeros(1, np.int64)
