"""The copies of states that users' agents are handed, in which there is no secret to find."""

from typing import Any, NamedTuple

import numpy as np

from ludotheque.agents.live_games import History, LiveGames
from ludotheque.core import arrays, rules
from ludotheque.core.chance import fractions, scramble
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, States


class Context(NamedTuple):
    """The real game that a handed state came from, as it stood at that moment."""

    history: History
    actions: int  # how many had been played
    player: int
    slot: dict[object, Any]


class HandedState(State):
    """A state that knows its `context`, and passes it on to its copies."""

    __slots__ = ("context",)
    context: Context

    @classmethod
    def of(cls, state: State, context: Context) -> State:
        """The same memory as `state`, with a `context`."""
        handed = cls(state.game, state.data, state._summary)
        handed.context = context
        return handed

    def clone(self) -> State:
        """As `State.clone`."""
        return self.of(super().clone(), self.context)

    def __deepcopy__(self, memo: object) -> State:
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        # The context holds the true deal, so it never goes into a pickle.
        return State.clone, (State(self.game, self.data),)


def _resample_rows(states: States, rows: Ints, dice: Ints) -> None:
    """From `dice[k]`, draw afresh all that the mover of game `rows[k]` cannot see."""
    for index in range(len(rows)):
        state = states[rows[index]]
        state.dice = scramble(dice[index])
        rules.resample(state, state.player)


def handed_states(games: LiveGames, rows: Ints) -> list[State]:
    """A copy of each of these `rows` for `act`, with its secrets and dice drawn afresh."""
    copies, dice = games.states[rows], (fractions(games.rngs, rows) * 2**32).astype(np.int64)
    games.game.kernels[_resample_rows](copies, np.arange(len(rows)), dice)
    states = [State(games.game, copies[index : index + 1]) for index in range(len(rows))]
    if games.histories is None:
        return states
    handed = []
    for state, row in zip(states, rows.tolist(), strict=True):
        history = games.histories[row]
        context = Context(history, len(history.actions), state.current_player, games.slot(row))
        handed.append(HandedState.of(state, context))
    return handed


def handed_array(games: LiveGames, rows: Ints) -> States:
    """A copy of all the states for `choose`, with the secrets and dice of `rows` drawn afresh."""
    copies = games.states.copy()
    if games.game.type.has_chance_or_secrets:
        dice = games.rngs[rows] ^ arrays.words(games.states)[rows, 0]
        games.game.kernels[_resample_rows](copies, rows, dice)
    return copies
