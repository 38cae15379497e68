"""Asking any agent, and checking its answer before it is played."""

from collections.abc import Sequence

import numpy as np

from ludotheque.agents.base import Agent, blame
from ludotheque.agents.live_games import History, LiveGames, only_row
from ludotheque.core import flow
from ludotheque.core.batch import check_state
from ludotheque.core.record import finish_move
from ludotheque.core.state import State, outside_space
from ludotheque.jit.compiler import Ints, States
from ludotheque.networks.base import NotFiniteError
from ludotheque.support.errors import IllegalActionError
from ludotheque.support.threads import Threads


def _first_illegal(states: States, rows: Ints, actions: Ints, num_actions: int) -> int:
    for row in rows:
        if not (0 <= actions[row] < num_actions and flow.is_legal(states[row], actions[row])):
            return int(row)
    return -1


def ask(
    agent: Agent, games: LiveGames, rows: Ints, actions: Ints, threads: Threads | None = None
) -> None:
    """Have `agent` write a legal action into `actions[row]` for these `rows` of `games`.

    The `threads` share the rows if the agent allows it. Any fault raises an error that names the
    agent and the position.
    """
    game = games.game
    try:
        if threads and agent.concurrency == "rows":
            threads.share(lambda some: agent.write_actions(games, some, actions), rows)
        else:
            agent.write_actions(games, rows, actions)
    except Exception as error:
        row = _row_at_fault(error, agent, games, rows)
        blame(error, agent, None if row is None else games.state(row))
        raise
    row = game.kernels[_first_illegal](games.states, rows, actions, game.num_actions)
    if row >= 0:
        state, action = games.state(row), int(actions[row])
        fault = IllegalActionError(outside_space(game, action))
        fault = state.refusal(action) if 0 <= action < game.num_actions else fault
        blame(fault, agent, state)
        raise fault


def _row_at_fault(error: Exception, agent: Agent, games: LiveGames, rows: Ints) -> int | None:
    if len(rows) == 1:
        return int(rows[0])
    if isinstance(error, NotFiniteError):  # a network does not say which row overflowed
        rngs, actions = np.zeros((2, len(games.states)), np.int64)
        for row in rows[:, None]:
            try:
                agent.write_actions(LiveGames(games.game, games.states, rngs), row, actions)
            except NotFiniteError:
                return int(row[0])
    return None


def ask_move(
    agent: Agent,
    state: State,
    start: State | None = None,
    past: Sequence[int] = (),
    slot: dict[object, object] | None = None,
) -> str:
    """The `agent`'s whole move in `state`, which the actions `past` reached from `start`.

    A caller that plays a whole game passes the same `slot` each time, for the agent's memory.
    """
    check_state(agent.game, state)
    history = History(state.game, start.data.tobytes(), list(past)) if start else None
    games = LiveGames.of(state, agent._rngs_outside_matches, history)
    games.slots[0] = {} if slot is None else slot

    def next_action(position: State) -> int:
        games.states, action = position.data, only_row()
        ask(agent, games, only_row(), action)
        games.note(only_row(), action)
        return int(action[0])

    return finish_move(state, next_action)[0].move
