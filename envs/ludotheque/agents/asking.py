"""Asking any agent: it sees no secret, and what it answers is checked before it is played."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np

from ludotheque.agents.base import Agent, blame, resample_rows
from ludotheque.agents.history import History
from ludotheque.core import arrays, flow
from ludotheque.core.batch import check_state
from ludotheque.core.state import State, outside_space
from ludotheque.jit.compiler import Ints, States
from ludotheque.networks.base import NotFiniteError
from ludotheque.support.errors import IllegalActionError

Chooser = Callable[[Agent, States, Ints, Ints, Ints], None]  # stands in for `Agent.choose`


def _first_illegal(states: States, rows: Ints, actions: Ints, num_actions: int) -> int:
    for row in rows:
        if not (0 <= actions[row] < num_actions and flow.is_legal(states[row], actions[row])):
            return int(row)
    return -1


def choose_here(agent: Agent, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
    """The `Chooser` that makes one call, on this thread."""
    agent.choose(states, rows, streams, actions)


def ask(
    agent: Agent,
    states: States,
    rows: Ints,
    streams: Ints,
    actions: Ints,
    chooser: Chooser = choose_here,
) -> None:
    """As `agent.choose`, but any fault raises an error that names the agent and the position."""
    game, shown, asked = agent.game, states, rows
    if not type(agent).choose.__module__.startswith("ludotheque."):
        # A user's own `choose` reads raw states, so it gets a copy with nothing to give away.
        shown, asked, actions[rows] = states.copy(), rows.copy(), flow.NO_ACTION
        if game.has_dice:
            dice = streams[rows] ^ arrays.words(states)[rows, 0]
            game.kernels[resample_rows](shown, rows, dice)
    try:
        chooser(agent, shown, asked, streams, actions)
    except Exception as error:
        row = _row_at_fault(error, agent, states, rows)
        blame(error, agent, None if row is None else arrays.state_at(game, states, row))
        raise
    row = game.kernels[_first_illegal](states, rows, actions, game.num_actions)
    if row >= 0:
        state, action = arrays.state_at(game, states, row), int(actions[row])
        fault = IllegalActionError(outside_space(game, action))
        fault = state.refusal(action) if 0 <= action < game.num_actions else fault
        blame(fault, agent, state)
        raise fault


def _row_at_fault(error: Exception, agent: Agent, states: States, rows: Ints) -> int | None:
    if len(rows) == 1:
        return int(rows[0])
    if isinstance(error, NotFiniteError):  # a network does not say which row overflowed
        streams, actions = np.zeros((2, len(states)), np.int64)
        for index, row in enumerate(rows.tolist()):
            try:
                agent.choose(states, rows[index : index + 1], streams, actions)
            except NotFiniteError:
                return int(row)
    return None


def ask_action(agent: Agent, state: State, history: History | None = None) -> int:
    """The `agent`'s action in `state`. `history` is that of this one game, if it is known."""
    check_state(agent.game, state)
    row, action = np.zeros((2, 1), np.int64)
    with history.offered_for(state.data) if history else nullcontext():
        ask(agent, state.data, row, agent._stream, action)
    return int(action[0])


def ask_move(
    agent: Agent, state: State, start: State | None = None, past: Sequence[int] = ()
) -> str:
    """The `agent`'s whole move in `state`, which the actions `past` reached from `start`."""
    history = History.of(start, past) if start else None
    after, actions = state.clone(), list[int]()
    while not actions or after.fields.mid_move:
        actions.append(ask_action(agent, after, history))
        after.apply(actions[-1])
    return state.game.move_text(state.fields, actions)
