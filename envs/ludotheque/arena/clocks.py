"""Users' agents on a clock, each in a process of its own that is told only what its seat may know.

`TimedAgent` stands in for the agent in a match, and `_play` is the other end. A fault of any kind
forfeits the game and ends the process. The next game starts a new one.
"""

import importlib
import random
import signal
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, Self

import numpy as np

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import (
    Agent,
    Deadline,
    HandedState,
    answers_of,
    ask_one,
    own_imports,
    takes_states,
)
from ludotheque.agents.entrants import Profile
from ludotheque.agents.live_games import History, LiveGames
from ludotheque.arena.playing import ForfeitError
from ludotheque.arena.processes import ForkServer, Process
from ludotheque.core.chance import CHOICES, generators, hashed_seed
from ludotheque.core.game import Game
from ludotheque.core.state import KERNELS, State, checked_action
from ludotheque.jit.compiler import Kernels
from ludotheque.support.errors import IllegalActionError, InputError, Setting
from ludotheque.support.options import number

_LOADING_SECONDS = 30
_COMPILING_SECONDS = 900  # the longest that the clock stops for one kernel of ours
_GRACE_SECONDS = 0.25  # the process times itself; this is for its answer to arrive
_OVERRUNS_IN_FULL = 4  # games in a row lost on time, after which it is tried ever more seldom
_LOGGED_FAULTS, _LOGGED_OUTPUT = 10, 50_000  # of one agent in one match
_LOGGED_ACCOUNT, _LAST_LINES = 4000, 30  # of one fault
_SECONDS = number(None, 0, 1e6, "")
# What a process sends. After the last two, it waits for a reply.
_ANSWER, _FAULT, _CLOCK_OFF, _CLOCK_ON, _MOVES, _START = range(6)


class Clock(NamedTuple):
    """The seconds for each move, and the `bank` of each game, from which longer moves draw."""

    move_time: float
    bank: float

    @classmethod
    def checked(cls, move_time: object, bank: object) -> Self | None:
        """The clock that these arguments ask for, if they ask for one."""
        if move_time is None and bank is None:
            return None

        def seconds(name: str, value: object) -> float:
            return 0.0 if value is None else float(_SECONDS.check(str(Setting(name)), value))

        clock = cls(seconds("move_time", move_time), seconds("bank", bank))
        if not any(clock):
            raise InputError(f"{Setting('move_time')} and {Setting('bank')} leave no time to move")
        return clock


@dataclass
class Conduct:
    """How an agent behaved on the clock in one match."""

    moves: int = 0
    seconds: float = 0.0
    longest: float = 0.0  # of one move
    faults: list[str] = field(default_factory=list)  # an account of each of the first
    output: str = ""

    def log(self) -> str:
        """Its faults, and then what it printed."""
        printed = [f"It printed:\n{self.output}"] if self.output else []
        return "".join(f"{part.rstrip()}\n\n" for part in (*self.faults, *printed))


@dataclass
class Overruns:
    """Counts the games that an agent has lost on time in a row, so that a hung one costs little."""

    in_a_row: int = 0
    has_kept_time: bool = False  # in some whole game
    _game: object = None
    _is_in_time: bool = False  # so far, in that game

    def is_tried_in(self, game: object) -> bool:
        """Whether to ask it in this `game`. After a few overruns, it is only at powers of two."""
        if game is not self._game:
            self.end_game()
            self._game, self._is_in_time = game, True
        return self.in_a_row <= _OVERRUNS_IN_FULL or self.in_a_row.bit_count() == 1

    def add(self) -> None:
        """Note that it has lost this game on time."""
        self.in_a_row, self._is_in_time = self.in_a_row + 1, False

    def end_game(self) -> None:
        """Note that the game in which it last played is over."""
        if self._is_in_time:
            self.in_a_row, self.has_kept_time = 0, True
        self._game, self._is_in_time = None, False


class Recipe(NamedTuple):
    """The arguments of `make_agent`, with which a process makes its agent."""

    spec: AgentSpec
    sample: bool | None
    trust: bool


def server_for(game: Game[Any]) -> ForkServer:
    """Return a server whose processes begin with the package imported and `game` compiled."""
    return ForkServer(partial(_prepared, game))


class TimedAgent(Agent):
    """Stands in for the agent of a `recipe` in one match, after so many `overruns` in a row.

    With chance or hidden information each seat has its own process, since the games of a block
    share their deal and their dice.
    """

    def __init__(
        self,
        game: Game[Any],
        recipe: Recipe,
        clock: Clock,
        server: ForkServer,
        seed: object = 0,
        overruns: int = 0,
    ) -> None:
        super().__init__(game)
        self.conduct, self.overruns = Conduct(), Overruns(overruns)
        self._recipe, self._clock, self._server, self._seed = recipe, clock, server, seed
        self._processes: dict[int, Process] = {}  # by seat
        self._loads = 0

    def load(self, seat: int = 0) -> tuple[str, Profile]:
        """Start a process, and return its agent's name and profile, or raise ForfeitError."""
        self._loads += 1
        job = partial(_play, self._recipe, hashed_seed((self._seed, self._loads)))
        self._processes[seat] = self._server.start(job)
        name, profile = self._answer(seat, _LOADING_SECONDS, None)[0]
        return name, profile

    def close(self) -> None:
        """End its processes."""
        for seat in list(self._processes):
            self._end(seat)

    def _end(self, seat: int) -> tuple[int, str]:
        """End one process, and return its exit code and the last lines that it printed."""
        process = self._processes.pop(seat)
        code, printed = process.end(), process.printed()
        self.conduct.output = (self.conduct.output + printed)[:_LOGGED_OUTPUT]
        return code, "\n".join(printed.splitlines()[-_LAST_LINES:])[-_LOGGED_ACCOUNT:]

    def act_batch(self, states: Sequence[State]) -> list[Any]:
        """Its answer in the one game that a timed match has in progress."""
        (state,) = states
        assert isinstance(state, HandedState)
        self._handed = state
        if not self.overruns.is_tried_in(state.context.history):
            self.overruns.add()
            raise ForfeitError("time")
        try:
            return [self._timed_answer(state)]
        except ForfeitError as fault:
            if fault.kind == "time":
                self.overruns.add()
            self._log(fault, state)
            raise

    def _first_action_of(self, answer: object, games: LiveGames, row: int) -> int:
        try:
            return super()._first_action_of(answer, games, row)
        except InputError:  # a whole move may fit the handed state's dice, and not the real ones
            fault = ForfeitError("illegal", f"The real game does not allow {answer!r}.")
            self._log(fault, self._handed)
            raise fault from None

    def _log(self, fault: ForfeitError, state: State) -> None:
        if len(self.conduct.faults) < _LOGGED_FAULTS:
            self.conduct.faults.append(f"Forfeit ({fault.kind}) {self._place(state)}\n{fault}")

    def _timed_answer(self, state: State) -> Any:
        seat = state.current_player if self.game.type.has_chance_or_secrets else 0
        if seat not in self._processes:
            self.load(seat)
        times, (move_time, bank), conduct = self.game_memory(state), self._clock, self.conduct
        is_new_game = not times
        if is_new_game or not state.mid_move:  # the actions of one move share its time
            times["bank"] = times.get("bank", bank) - max(times.get("move", 0) - move_time, 0)
            times["move"], conduct.moves = 0.0, conduct.moves + 1
        seconds = allowed = move_time + times["bank"] - times["move"]
        self._processes[seat].resume()
        self._processes[seat].send((_packed(state), allowed, is_new_game))
        try:
            answer, seconds = self._answer(seat, allowed, state)
        except ForfeitError as fault:
            seconds = allowed if fault.kind == "time" else 0.0
            raise
        finally:
            times["move"], conduct.seconds = times["move"] + seconds, conduct.seconds + seconds
            conduct.longest = max(conduct.longest, times["move"])
        return answer

    def _answer(self, seat: int, allowed: float, state: State | None) -> tuple[Any, float]:
        """Let a process run until it answers, and return that with the seconds that it took."""
        process = self._processes[seat]
        late = f"It took more than {allowed:.3g} seconds to {'move' if state else 'load'}."
        try:
            tag, answer, seconds = self._awaited(process, allowed, state)
        except TimeoutError:
            process.print_stack()
            raise ForfeitError("time", f"{late}\n{self._end(seat)[1]}") from None
        except EOFError:
            code, last_lines = self._end(seat)
            how = f"with status {code}" if code >= 0 else f"on a signal ({signal.strsignal(-code)})"
            raise ForfeitError("error", f"Its process ended {how}.\n{last_lines}") from None
        if tag == _FAULT or seconds > allowed:
            self._end(seat)
            raise ForfeitError(*(answer if tag == _FAULT else ("time", late)))
        process.pause()  # or its threads could think in its opponent's time
        return answer, seconds

    def _awaited(self, process: Process, allowed: float, state: State | None) -> Any:
        """The process's answer or fault. The clock stops while it is served in other ways."""
        deadline = time.monotonic() + allowed + _GRACE_SECONDS
        while (message := process.receive(deadline))[0] not in (_ANSWER, _FAULT):
            stopped = time.monotonic()
            if message[0] == _CLOCK_OFF:
                process.receive(stopped + _COMPILING_SECONDS)
            elif state and message[0] == _MOVES:
                process.send(self.moves_so_far(state))
            elif state:
                process.send(_packed(self.starting_state(state)))
            deadline += time.monotonic() - stopped
        return message

    def _place(self, state: State) -> str:
        """Where a fault happened, as the agent saw it, so that its log gives nothing away."""
        if self.game.type.can_search:
            seen = f"position: {state.text()}"
        else:
            seen = f"observation: {state.observe().tolist()}\nlegal: {state.legal_actions()}"
        moves = "; ".join(self.moves_so_far(state))
        return f"as player_{state.current_player}\n{seen}\nmoves: {moves}"


def _packed(state: State) -> tuple[Any, ...]:
    """All of a state's pickle but its game, which the other process has."""
    _, data, *rest = state.__getstate__()
    return data.tobytes(), *rest


def _unpacked(game: Game[Any], packed: tuple[Any, ...]) -> State:
    state = State.__new__(State)
    state.__setstate__((game, np.frombuffer(packed[0], game.template.dtype), *packed[1:]))
    return state


def _prepared(game: Game[Any]) -> Game[Any]:
    """Load in the server what every agent's process would otherwise load for itself."""
    importlib.import_module("ludotheque.api")
    _ = game.type
    for kernel in KERNELS:
        game.kernels[kernel]
    make_agent("random", game).act(game.initial_state(0))
    return game


class _Link(History):
    """An agent's end of its `connection`. As a history, it asks the match for the past."""

    def __init__(self, game: Game[Any], connection: Connection) -> None:
        super().__init__(game, b"")
        self._connection, self._lock = connection, threading.RLock()
        self._is_clock_off = False
        self._replies: dict[int, Any] = {}  # about the present position

    def next_position(self) -> tuple[State, float, bool]:
        """Wait for a state, the seconds that are allowed in it, and whether its game is new."""
        packed, allowed, is_new_game = self._connection.recv()
        self._replies.clear()
        return _unpacked(self.game, packed), allowed, is_new_game

    def off_the_clock(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Do some `work` of the package's own, for which the agent is not charged."""
        with self._lock:
            if self._is_clock_off:
                return work(*arguments)
            began, self._is_clock_off = time.monotonic(), True
            self._connection.send((_CLOCK_OFF,))
            try:
                return work(*arguments)
            finally:
                self._connection.send((_CLOCK_ON,))
                Deadline.at, self._is_clock_off = Deadline.at + time.monotonic() - began, False

    def _request(self, what: int) -> Any:
        """Ask only once in each position, since the match's clock runs while a request travels."""
        with self._lock:
            if what not in self._replies:
                began = time.monotonic()
                self._connection.send((what,))
                self._replies[what] = self._connection.recv()
                Deadline.at += time.monotonic() - began
            return self._replies[what]

    def moves_seen_by(self, seat: int, actions: int) -> list[str]:
        return list(self._request(_MOVES))

    def start_seen_by(self, seat: int) -> State:
        return _unpacked(self.game, self._request(_START))

    def send(self, tag: int, content: object, seconds: float = 0.0) -> None:
        """Send an answer or a fault."""
        with self._lock:
            self._connection.send((tag, content, seconds))


def _play(recipe: Recipe, seed: int, connection: Connection, game: Game[Any]) -> None:
    """The job of an agent's process: make the agent, and answer for it until its first fault."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    link, find_kernel = _Link(game, connection), Kernels.__missing__
    Kernels.__missing__ = lambda *it: link.off_the_clock(find_kernel, *it)  # type: ignore[method-assign]
    try:
        agent = make_agent(recipe.spec, game, seed, sample=recipe.sample, trust=recipe.trust)
        link.send(_ANSWER, (agent.name, Profile.of(agent, recipe.spec, game)))
        rngs, slots = generators(seed, 1, CHOICES), dict[int, dict[object, Any]]()
        with own_imports(agent):
            while True:
                state, allowed, is_new_game = link.next_position()
                if is_new_game:
                    slots[state.current_player] = {}
                games = LiveGames.of(state, rngs, link)
                games.slots[0] = slots[state.current_player]
                Deadline.at = time.monotonic() + allowed
                answer, left = _legal_answer(agent, games)
                link.send(_ANSWER, answer, allowed - left)
    except ForfeitError as fault:
        link.send(_FAULT, (fault.kind, str(fault)))
    except BaseException as error:
        link.send(_FAULT, ("error", "".join(traceback.format_exception(error))[-_LOGGED_ACCOUNT:]))


def _legal_answer(agent: Agent, games: LiveGames) -> tuple[int | str, float]:
    """The `agent`'s action or standard move in its one game, and the seconds that it had left."""
    state = games.state(0)
    if not takes_states(agent):
        try:
            return ask_one(agent, games), Deadline.left()
        except IllegalActionError as error:
            raise ForfeitError("illegal", str(error)) from None
    # The state has been drawn afresh already, and the log must show the one that the agent got.
    assert games.histories
    handed = HandedState.in_game(state.clone(), games.histories[0], games.slot(0))
    (answer,), left = answers_of(agent, [handed]), Deadline.left()
    try:
        if isinstance(answer, str):
            return state.find_move(answer)[0], left
        if (chosen := checked_action(state.game, answer)) not in state.legal_actions():
            raise state.refusal(chosen)
    except InputError as error:
        raise ForfeitError("illegal", str(error)) from None
    return chosen, left
