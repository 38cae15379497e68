"""What every agent is, what it is handed, and how it is asked for its actions.

`ask` is the one way to consult an agent, and it calls one method, `write_actions`. The built-in
agents define that. For a user's agent it calls whichever of `choose`, `act_batch` and `act` the
class defines, with copies of the states in which all hidden information is drawn afresh.
"""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np

from ludotheque.agents.analysis import Analysis
from ludotheque.agents.files import AgentFile
from ludotheque.agents.live_games import History, LiveGames
from ludotheque.core import arrays, flow, rules
from ludotheque.core.batch import check_state
from ludotheque.core.chance import CHOICES, fractions, generators, scramble
from ludotheque.core.flow import NO_ACTION
from ludotheque.core.game import Game
from ludotheque.core.record import finish_move
from ludotheque.core.state import State, checked_action, outside_space
from ludotheque.core.validation import vet_rules
from ludotheque.games.registry import GameSpec, make_game
from ludotheque.jit.compiler import FloatTable, Ints, States
from ludotheque.networks.base import NotFiniteError, TrainedPolicy
from ludotheque.support.errors import GaveUpError, IllegalActionError, InputError, shorten
from ludotheque.support.threads import Threads, check_interrupt

ActionFunction = Callable[[Any, Any], Any]
Concurrency = Literal["none", "batches", "rows"]


class Deadline:
    """When the agent of this process must have answered. Only a timed agent's process sets it."""

    at = math.inf  # on `time.monotonic`

    @classmethod
    def left(cls) -> float:
        """The seconds until then."""
        return cls.at - time.monotonic()


class _Context(NamedTuple):
    """The real game that a handed state came from, as it stood at that moment."""

    history: History
    actions: int  # how many had been played
    player: int
    slot: dict[object, Any]


class HandedState(State):
    """A state for a user's agent. It and its copies remember the real game that they came from."""

    __slots__ = ("context",)
    context: _Context

    @classmethod
    def in_game(cls, state: State, history: History, slot: dict[object, Any]) -> State:
        """Wrap a `state`, without copying it, as the latest position of a game's `history`."""
        return cls._of(state, _Context(history, len(history.actions), state.current_player, slot))

    @classmethod
    def _of(cls, state: State, context: _Context) -> State:
        handed = cls(state.game, state.data, state._summary)
        handed.context = context
        return handed

    def clone(self) -> State:
        return self._of(super().clone(), self.context)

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


def _handed_states(games: LiveGames, rows: Ints) -> list[State]:
    """A copy of each of these `rows` for `act`, with what its mover cannot see drawn afresh."""
    copies, dice = games.states[rows], (fractions(games.rngs, rows) * 2**32).astype(np.int64)
    games.game.kernels[_resample_rows](copies, np.arange(len(rows)), dice)
    states = [State(games.game, copies[index : index + 1]) for index in range(len(rows))]
    if games.histories is None:
        return states
    return [
        HandedState.in_game(state, games.histories[row], games.slot(row))
        for state, row in zip(states, rows.tolist(), strict=True)
    ]


def _handed_array(games: LiveGames, rows: Ints) -> States:
    """A copy of the states for `choose`, with what the movers of `rows` cannot see drawn afresh."""
    if not games.game.type.has_chance_or_secrets:
        return games.states.copy()
    asked = games.states[rows]
    dice = games.rngs[rows] ^ arrays.words(asked)[:, 0]
    games.game.kernels[_resample_rows](asked, np.arange(len(rows)), dice)
    copies = asked[:1].repeat(len(games.states))  # the other rows would show their true deals
    copies[rows] = asked
    return copies


def blame(error: BaseException, agent: str, state: State | None = None) -> None:
    """Add the name of an `agent` and its `state` to an `error`, unless it blames an agent already.

    If the agent tried to end the program, this raises an error in place of that.
    """
    if isinstance(error, SystemExit):
        exited = GaveUpError(f"it called sys.exit({shorten(error.code)})")
        blame(exited, agent, state)
        raise exited from error
    if hasattr(error, "agent"):
        return
    vars(error)["agent"] = agent
    where = f" (in the position {state.text()})" if state else ""
    if isinstance(error, InputError | GaveUpError):
        error.args = (f"agent {agent}: {error}{where}",)
    else:  # a fault in the agent's own code keeps its traceback
        error.add_note(f"raised by agent {agent}{where}")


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
    _agent_file: AgentFile | None = None  # see `file_of`

    def __init__(self, game: GameSpec, name: str | None = None) -> None:
        if not any(map(self._overrides, ("act", "act_batch", "choose", "write_actions"))):
            raise InputError(f"{type(self).__name__} must define act(state) or act_batch(states)")
        self.game: Game[Any] = make_game(game)
        vet_rules(self.game)
        self.name: str = name or getattr(self, "name", type(self).__name__)
        self.seed(0)

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Agent, method)

    @property
    def reads_history(self) -> bool:
        """Whether the agent may call `moves_so_far`. If so, a match keeps the moves for it."""
        return takes_states(self)

    def seed(self, seed: int | None) -> None:
        """Seed the random numbers that the agent uses outside matches."""
        self._rngs_outside_matches = generators(seed, 1, CHOICES)

    def act(self, state: State) -> Any:
        """Return a legal action for the player to act, and leave the state as it is.

        An override may also return a whole move as text. In a match, an override is handed a copy
        that it may change, in which the hidden information and the coming dice are drawn afresh.
        """
        if not any(map(self._overrides, ("write_actions", "choose", "act_batch"))):
            raise InputError("Agent.act has no play of its own to give to a subclass")
        check_state(self.game, state)
        games, action = LiveGames.of(state, self._rngs_outside_matches), np.zeros(1, np.int64)
        self.write_actions(games, games.rows, action)
        _require_legal(self, games, games.rows, action)
        return int(action[0])

    def act_batch(self, states: Sequence[State]) -> Iterable[Any]:
        """Return what `act` would for each state. Matches ask about many games at once."""
        answers = []
        for state in states:
            check_interrupt()
            before = state.clone()
            try:
                answers.append(self.act(state))
            except (Exception, SystemExit) as error:
                blame(error, self.name, before)
                raise
        return answers

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """For each of the `rows`, write a legal action for `states[row]` into `actions[row]`.

        `states` is an array of unfinished games as opaque bytes, for compiled code. Take random
        numbers from the generator `streams[row]`.
        """
        write = self._write_answers if self._overrides("choose") else self.write_actions
        write(LiveGames(self.game, states, streams), rows, actions)

    def moves_so_far(self, state: State) -> list[str]:
        """Return the whole moves of the real game, from `starting_state` until now.

        Pass the state that `act` was handed, or any copy of it. Moves that the agent has tried out
        on that state do not count. A position with no past, as in an exam, has no moves. Another
        player's turn is listed as "?" if the agent's observation did not show what was played.
        """
        if not isinstance(state, HandedState):
            return []
        return state.context.history.moves_seen_by(state.context.player, state.context.actions)

    def starting_state(self, state: State) -> State:
        """Return this game's first position, with its hidden information and dice drawn afresh."""
        if not isinstance(state, HandedState):
            return state.clone()
        return state.context.history.start_seen_by(state.context.player)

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

    def time_left(self) -> float:
        """Return the seconds that are left for this move, including the bank.

        It is infinite if the match has no clock.
        """
        return Deadline.left()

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
            self.choose(_handed_array(games, rows), rows.copy(), games.rngs, actions)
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
        answers = answers_of(self, _handed_states(games, np.array(asked)))
        for row, answer in zip(asked, answers, strict=True):
            try:
                actions[row] = self._first_action_of(answer, games, row)
            except InputError as error:
                blame(error, self.name, games.state(row))
                raise

    def _first_action_of(self, answer: object, games: LiveGames, row: int) -> int:
        """Return an answer's first action, and keep a whole move's others in the game's slot."""
        if not isinstance(answer, str):
            return checked_action(self.game, answer)
        state = games.state(row)
        move = state.find_move(answer)[1]
        for action, following in pairwise(move):
            state.apply(action)
            games.slot(row)[self.name, state.data.tobytes()] = following
        return move[0]

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        # The class of a file cannot be imported by name, so a copy is made from the file again.
        if self._agent_file:
            return agent_in_file, (self._agent_file, self.game, self.name)
        return super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<{self.game.name} agent {self.name}>"


def takes_states(agent: Agent) -> bool:
    """Whether an `agent` plays through `act` or `act_batch`, which may answer with whole moves."""
    return not (agent._overrides("write_actions") or agent._overrides("choose"))


def answers_of(agent: Agent, states: Sequence[State]) -> list[Any]:
    """What the `agent`'s `act_batch` gives for each of the `states`, unchecked."""
    given, count = agent.act_batch(states), len(states)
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
    """An agent of the package. It reads the true states, so it must not use what is hidden."""

    search_text: str | None = None  # the search that it runs, for reports
    samples: bool | None = None  # for a policy with no search: whether it draws its actions

    @abstractmethod
    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        """Write an action into `actions[row]` for these `rows`, reading `games` directly."""

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable | None:
        """The chance that it takes each action, as [index of a row, action]; None if unknown."""
        return None

    def with_sampling(self, sample: bool) -> Agent:
        """An agent like this, whose policy draws its actions or plays the likeliest."""
        if self.samples in (None, sample):
            return self
        other = copy.copy(self)
        other.samples = sample
        return other


class FunctionAgent(BuiltInAgent):
    """A user's `function(observations, masks) -> actions`."""

    def __init__(self, game: Game[Any], name: str, function: ActionFunction) -> None:
        super().__init__(game, name)
        self.function = function

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        chosen = np.asarray(self.function(*arrays.observe(self.game, games.states, rows)))
        if chosen.shape != rows.shape or chosen.dtype.kind not in "iu":
            raise IllegalActionError(
                f"expected actions that are integers of shape {rows.shape}, "
                f"not {chosen.dtype} of shape {chosen.shape}"
            )
        actions[rows] = chosen


def _is_agent_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Agent)


def users_agent(maker: Any, game: Game[Any], name: str | None = None) -> Agent:
    """Make an agent from a subclass of `Agent`, or from a function of observations and masks."""
    if not _is_agent_class(maker):
        return FunctionAgent(game, name or getattr(maker, "__name__", type(maker).__name__), maker)
    try:
        agent: Agent = maker(game)
    except (Exception, SystemExit) as error:
        blame(error, name or maker.__name__)
        raise
    if not hasattr(agent, "game"):
        raise InputError(f"{maker.__name__}.__init__ must call super().__init__(game)")
    agent.name = name or agent.name
    return agent


def agent_in_file(file: AgentFile, game: Game[Any], name: str) -> Agent:
    """Make the agent that was named in a Python `file`, or else its one subclass of `Agent`."""
    module = file.load()
    if file.attribute:
        if not callable(maker := getattr(module, file.attribute, None)):
            raise InputError(f"{file.path} has no class or function named {file.attribute}")
    else:
        kinds = {each for each in vars(module).values() if _is_agent_class(each)} - {Agent}
        kinds = {each for each in kinds if each.__module__ == module.__name__} or kinds
        kinds -= {base for each in kinds for base in each.__mro__[1:]}
        if not kinds:
            raise InputError(f"{file.path} has no subclass of ludotheque.Agent")
        if len(names := sorted(each.__name__ for each in kinds)) > 1:
            raise InputError(
                f"{file.path} has the agents {', '.join(names)}; "
                f"name one, as in {file.path.name}:{names[0]}"
            )
        (maker,) = kinds
    with file.imports():
        agent = users_agent(maker, game, name)
    agent._agent_file = file
    return agent


def file_of(agent: Agent) -> AgentFile | None:
    """The Python file by which an `agent` was named, if it was."""
    return agent._agent_file


def own_imports(agent: Agent) -> AbstractContextManager[None]:
    """Within the block, an `agent` from a Python file can import the modules beside that file."""
    return agent._agent_file.imports() if agent._agent_file else nullcontext()


def action_chances(agent: Agent, games: LiveGames, rows: Ints) -> FloatTable | None:
    """The probabilities that a built-in `agent` states for its actions, or None."""
    return agent.action_chances(games, rows) if isinstance(agent, BuiltInAgent) else None


def network_of(agent: Agent) -> TrainedPolicy | None:
    """The `agent`'s trained policy. A user's agent may keep anything else under that name."""
    return agent.policy if isinstance(agent.policy, TrainedPolicy) else None


def search_text(agent: Agent) -> str | None:
    """The search that an `agent` runs, such as "200:gumbel"; None if it runs none of ours."""
    return agent.search_text if isinstance(agent, BuiltInAgent) else None


def is_sampled(agent: Agent) -> bool | None:
    """Whether an `agent` draws from its policy's probabilities; None if it is no bare policy."""
    return agent.samples if isinstance(agent, BuiltInAgent) else None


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
    try:
        with own_imports(agent):
            if threads and agent.concurrency == "rows":
                threads.share(lambda some: agent.write_actions(games, some, actions), rows)
            else:
                agent.write_actions(games, rows, actions)
    except (Exception, SystemExit) as error:
        row = _row_at_fault(error, agent, games, rows)
        blame(error, agent.name, None if row is None else games.state(row))
        raise
    _require_legal(agent, games, rows, actions)


def ask_one(agent: Agent, games: LiveGames) -> int:
    """Return the `agent`'s legal action in the one game of `LiveGames.of`."""
    action = np.zeros(1, np.int64)
    ask(agent, games, games.rows, action)
    return int(action[0])


def _require_legal(agent: Agent, games: LiveGames, rows: Ints, actions: Ints) -> None:
    game = games.game
    row = game.kernels[_first_illegal](games.states, rows, actions, game.num_actions)
    if row >= 0:
        state, action = games.state(row), int(actions[row])
        fault = IllegalActionError(outside_space(game, action))
        fault = state.refusal(action) if 0 <= action < game.num_actions else fault
        blame(fault, agent.name, state)
        raise fault


def _row_at_fault(error: BaseException, agent: Agent, games: LiveGames, rows: Ints) -> int | None:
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


def let_agents_play(games: LiveGames, agents: Sequence[Agent], skip_forced: bool = False) -> None:
    """Have the seated `agents` play until all the `games` are over or wait for an outside seat.

    With `skip_forced`, a lone legal action is played unasked, for outside seats too.
    """
    actions, left = np.empty(len(games.rows), np.int64), [games.most_actions] * len(agents)
    if skip_forced:
        games.play_forced()
    for index, rows in games.turns(len(agents)):
        ask(agents[index], games, rows, actions)
        games.play(rows, actions)
        left[index] -= 1
        if left[index] < 0:
            games.cut_off(rows)
        if skip_forced:
            games.play_forced()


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
        games.states = position.data
        action = ask_one(agent, games)
        if history:
            history.actions.append(action)
        return action

    return finish_move(state, next_action)[0].move
