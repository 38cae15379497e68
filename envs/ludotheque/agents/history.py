"""The moves so far of many games, for agents that ask for them and for records."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, States

# `choose` has no argument for a history, so it travels beside the call.
_OFFERED: ContextVar[tuple[States, "History"] | None] = ContextVar("history", default=None)


def whole_moves(state: State, actions: Sequence[int]) -> tuple[list[str], State, int]:
    """The whole moves that `actions` make from `state`, where they lead, and the actions used."""
    moves, before, after, used = [], state, state.clone(), 0
    for count, action in enumerate(actions, 1):
        after.apply(action)
        if not after.fields.mid_move:
            moves.append(state.game.move_text(before.fields, actions[used:count]))
            before, used = after.clone(), count
    return moves, before, used


class History:
    """Where each of `count` games of `game` began, and its `actions` since."""

    def __init__(self, game: Game[Any], count: int) -> None:
        self._game = game
        self._starts: dict[int, bytes] = {}
        self.actions: list[list[int]] = [[] for _ in range(count)]
        self._written: dict[int, tuple[list[str], bytes, int]] = {}  # as far as anyone has asked

    @classmethod
    def of(cls, start: State, actions: Sequence[int]) -> Self:
        """Of one game, in which `actions` were played from `start`."""
        history = cls(start.game, 1)
        history._starts[0], history.actions[0] = start.data.tobytes(), list(actions)
        return history

    def begin(self, states: States, rows: Ints) -> None:
        """Note that new games stand in these `rows` of `states`."""
        for row in rows.tolist():
            self._starts[row] = states[row].tobytes()
            self.actions[row].clear()
            self._written.pop(row, None)

    def add(self, rows: Ints, actions: Ints) -> None:
        """Note `actions[row]` for each of the `rows`."""
        for row, action in zip(rows.tolist(), actions[rows].tolist(), strict=True):
            self.actions[row].append(action)

    def start(self, row: int) -> State:
        """The first position of game `row`, with its true secrets."""
        return self._state(self._starts[row])

    def moves(self, row: int) -> list[str]:
        """The finished moves of game `row`, as text."""
        moves, reached, used = self._written.get(row, ([], self._starts[row], 0))
        more, state, count = whole_moves(self._state(reached), self.actions[row][used:])
        self._written[row] = moves + more, state.data.tobytes(), used + count
        return moves + more

    def _state(self, content: bytes) -> State:
        data = self._game.allocate(1)
        data[0] = content
        return State(self._game, data)

    @contextmanager
    def offered_for(self, states: States) -> Iterator[None]:
        """Within the block, `history_of(states)` is this history."""
        token = _OFFERED.set((states, self))
        try:
            yield
        finally:
            _OFFERED.reset(token)


def history_of(states: States) -> History | None:
    """The history that is on offer for this very array of `states`, if there is one."""
    offer = _OFFERED.get()
    return offer[1] if offer and offer[0] is states else None
