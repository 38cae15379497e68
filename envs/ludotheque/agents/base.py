"""What every agent is, the states that it is handed, and how it is asked for an action.

The package asks an agent through one method, `write_actions`, which is given the games with their
context. The built-in agents override it. For a user's agent, it is the adapter to `act`,
`act_batch` or `choose`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from ludotheque.agents.analysis import Analysis
from ludotheque.agents.live_games import History, LiveGames, only_row
from ludotheque.core import arrays, flow, rules
from ludotheque.core.batch import check_state
from ludotheque.core.chance import CHOICES, fractions, generators, hashed_seed, scramble
from ludotheque.core.flow import NO_ACTION
from ludotheque.core.game import Game
from ludotheque.core.record import finish_move
from ludotheque.core.state import State, checked_action, outside_space
from ludotheque.core.validation import vet_rules
from ludotheque.jit.compiler import FloatTable, Ints, States
from ludotheque.networks.base import NotFiniteError, TrainedPolicy
from ludotheque.support.errors import GaveUpError, IllegalActionError, InputError, shorten
from ludotheque.support.threads import Threads, check_interrupt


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


Concurrency = Literal["none", "batches", "rows"]
_NO_GAMES_SEED = hashed_seed("starting_state")  # a game's own seed could deal its secrets again


def blame(error: BaseException, agent: "Agent", state: State | None = None) -> None:
    """Make an `error` name the `agent` that caused it and its `state`, unless it names one."""
    if hasattr(error, "agent"):
        return
    error.__dict__["agent"] = agent.name
    where = f" (in the position {state.text()})" if state else ""
    if isinstance(error, InputError | GaveUpError):
        error.args = (f"agent {agent.name}: {error}{where}",)
    else:  # a fault in the agent's own code keeps its traceback
        error.add_note(f"raised by agent {agent.name}{where}")


class Agent(arrays.OwnsArrays):
    """A player of one game. Subclass it to write an agent of your own.

    A subclass overrides `act`. It may instead override `act_batch`, to answer for many games at
    once, or the low-level `choose`. Its `name` in reports defaults to that of its class.

    The attribute `concurrency` has three values. With "none", the default, only one thread calls
    the agent. With "batches", several may call it at once. "rows" allows that too, and promises
    that its answer in one game does not depend on the others, so a call can be split among threads.
    """

    policy: TrainedPolicy | None = None
    """The network that the agent plays or searches with, if it has one."""
    concurrency: Concurrency = "none"

    def __init__(self, game: Game[Any], name: str | None = None) -> None:
        if not isinstance(game, Game):
            raise InputError(f"expected a game from ludotheque.game(), not {shorten(game)}")
        if not any(map(self._overrides, ("act", "act_batch", "choose"))):
            raise InputError(f"{type(self).__name__} must define act(state) or act_batch(states)")
        vet_rules(game)
        self.game = game
        self.name: str = name or getattr(self, "name", type(self).__name__)
        self._slots_outside_matches: dict[int, dict[object, Any]] = {}
        self.seed(0)

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Agent, method)

    @property
    def reads_history(self) -> bool:
        """Whether the agent may call `moves_so_far`. If so, a match keeps the moves for it."""
        return not self._overrides("choose")

    def seed(self, seed: int | None) -> None:
        """Seed the random numbers that the agent uses outside matches."""
        self._rngs_outside_matches = generators(seed, 1, CHOICES)

    def act(self, state: State) -> Any:
        """Return a legal action for the player to act, and leave the state as it is.

        An override may also return a whole move as text. In a match, an override is handed a copy
        that it may change, in which the secrets and the coming dice are drawn afresh.
        """
        if not (self._overrides("choose") or self._overrides("act_batch")):
            raise InputError("Agent.act has no play of its own to give to a subclass")
        check_state(self.game, state)
        action = only_row()
        self.choose(state.data, only_row(), self._rngs_outside_matches, action)
        return int(action[0])

    def act_batch(self, states: Sequence[State]) -> Iterable[Any]:
        """Return what `act` would for each state. Matches ask about many games at once."""
        answers = []
        for state in states:
            check_interrupt()
            before = state.clone()
            try:
                answers.append(self.act(state))
            except Exception as error:
                blame(error, self, before)
                raise
        return answers

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """For each of the `rows`, write a legal action for `states[row]` into `actions[row]`.

        `states` is an array of unfinished games as opaque bytes, for compiled code. Take random
        numbers from the generator `streams[row]`.
        """
        games = LiveGames(self.game, states, streams)
        games.slots = self._slots_outside_matches
        self._write_answers(games, rows, actions)

    def moves_so_far(self, state: State) -> list[str]:
        """Return the whole moves of the real game, from `starting_state` until now.

        Pass the state that `act` was handed, or any copy of it. Moves that the agent has tried out
        on that state do not count. A position with no past, as in an exam, has no moves.
        """
        if not isinstance(state, HandedState):
            return []
        return state.context.history.moves(state.context.actions)

    def starting_state(self, state: State) -> State:
        """Return the position in which this game began, with its secrets and dice drawn afresh."""
        if not isinstance(state, HandedState):
            return state.clone()
        return state.context.history.start().resample_hidden(state.context.player, _NO_GAMES_SEED)

    def game_memory(self, state: State) -> dict[Any, Any]:
        """Return a dictionary in which to keep anything about this game, such as a search tree.

        Each seat of each game has its own, which is empty when the game starts. A position with no
        past, as in an exam, gets a new one each time.
        """
        if not isinstance(state, HandedState):
            return {}
        context = state.context
        memory: dict[Any, Any] = context.slot.setdefault((self.name, context.player), {})
        return memory

    def analyse(self, state: State) -> Analysis:
        """Return an `Analysis`, which says what this agent thinks of an unfinished position.

        An agent that has no values to give, such as `random`, raises InputError.
        """
        raise InputError(
            f"agent {self.name} has no analysis to give; a search such as heuristic@1000, "
            "a trained policy and perfect have"
        )

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        """Write an action into `actions[row]` for these `rows` of `games`, all unfinished."""
        if self._overrides("choose"):
            actions[rows] = NO_ACTION  # so that a row which it leaves out is noticed
            self.choose(handed_array(games, rows), rows.copy(), games.rngs, actions)
        else:
            self._write_answers(games, rows, actions)

    def _write_answers(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        """Ask `act_batch` about the games that are not in the middle of a move that it gave."""
        asked = []
        for row in rows.tolist():
            planned = games.slot(row).pop((self.name, games.states[row].tobytes()), None)
            if planned is None:
                asked.append(row)
            else:
                actions[row] = planned
        if not asked:
            return
        given = self.act_batch(handed_states(games, np.array(asked)))
        for row, answer in zip(asked, _as_answers(given, len(asked)), strict=True):
            try:
                actions[row] = self._first_action_of(answer, games, row)
            except InputError as error:
                blame(error, self, games.state(row))
                raise

    def _first_action_of(self, answer: object, games: LiveGames, row: int) -> int:
        """The later actions of a whole move wait in the game's slot, each under its position."""
        if not isinstance(answer, str):
            return checked_action(self.game, answer)
        state = games.state(row)
        move = state.find_move(answer)[1]
        for action, following in pairwise(move):
            state.apply(action)
            games.slot(row)[self.name, state.data.tobytes()] = following
        return move[0]

    def __repr__(self) -> str:
        return f"<{self.game.name} agent {self.name}>"


def _as_answers(given: object, count: int) -> list[Any]:
    answers = []
    is_scalar = isinstance(given, str | Mapping) or getattr(given, "shape", None) == ()
    if isinstance(given, Iterable) and not is_scalar:
        answers = list(given)
    if len(answers) != count:
        raise InputError(
            f"act_batch must give an answer for each of its {count} states, not {shorten(given)}"
        )
    return answers


class BuiltInAgent(Agent, ABC):
    """An agent of the package. It reads the true states, so it must keep from their secrets."""

    search_text: str | None = None  # the search that it runs, for reports

    @abstractmethod
    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        """As `Agent.write_actions`."""

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable | None:
        """The chance that it takes each action, as [index of a row, action]; None if unknown."""
        return None

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """As `Agent.choose`."""
        self.write_actions(LiveGames(self.game, states, streams), rows, actions)


def action_chances(agent: Agent, games: LiveGames, rows: Ints) -> FloatTable | None:
    """`BuiltInAgent.action_chances` for any `agent`."""
    return agent.action_chances(games, rows) if isinstance(agent, BuiltInAgent) else None


def network_of(agent: Agent) -> TrainedPolicy | None:
    """The `agent`'s trained policy. A user's agent may keep anything else under that name."""
    return agent.policy if isinstance(agent.policy, TrainedPolicy) else None


def search_text(agent: Agent) -> str | None:
    """The search that an `agent` runs, such as "200:gumbel"; None if it runs none of ours."""
    return agent.search_text if isinstance(agent, BuiltInAgent) else None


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
