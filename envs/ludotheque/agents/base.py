"""What every agent is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from ludotheque.agents.history import History, history_of
from ludotheque.core import arrays, rules
from ludotheque.core.analysis import Analysis
from ludotheque.core.batch import check_state
from ludotheque.core.chance import CHOICES, fractions, generators, hashed_seed, scramble
from ludotheque.core.game import Game
from ludotheque.core.state import State, checked_action
from ludotheque.jit.compiler import Ints, States
from ludotheque.networks.base import TrainedPolicy
from ludotheque.support.errors import GaveUpError, InputError, shorten
from ludotheque.support.interrupts import check_interrupt

Concurrency = Literal["none", "batches", "rows"]

_NO_GAMES_SEED = hashed_seed("starting_state")  # a game's own seed could deal its secrets again
# While an agent is asked: by the id of a state that it was handed, that game's row and mover.
_HANDED: dict[int, tuple[History, int, int]] = {}


def resample_rows(states: States, rows: Ints, dice: Ints) -> None:
    """A kernel: from `dice[k]`, draw afresh all that the mover of game `rows[k]` cannot see."""
    for index in range(len(rows)):
        state = states[rows[index]]
        state.dice = scramble(dice[index])
        rules.resample(state, state.player)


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
    """A player of one `game`. Reports call it by its `name`, which is by default its class's.

    A subclass overrides `act`, or `act_batch` to answer for many games at once. The built-in
    agents override `choose`, which works on raw arrays.

    `concurrency` says what a match on several threads may do with it. With "none", only the
    calling thread uses it. With "batches", any thread may, at the same time as others. With
    "rows", its answer for a game also ignores the other games of the call, so that the games of
    one call can be shared out among the threads.
    """

    policy: TrainedPolicy | None = None  # the network that it plays or searches with
    concurrency: Concurrency = "none"

    def __init__(self, game: Game[Any], name: str | None = None) -> None:
        if not isinstance(game, Game):
            raise InputError(f"expected a game from ludotheque.game(), not {shorten(game)}")
        if not any(map(self._overrides, ("act", "act_batch", "choose"))):
            raise InputError(f"{type(self).__name__} must define act(state) or act_batch(states)")
        self.game = game
        self.name: str = name or getattr(self, "name", type(self).__name__)
        # For a game that is in the middle of a move given as text: each position's action.
        self._rest_of_move: dict[tuple[int, int], dict[bytes, int]] = {}
        self.seed(0)

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Agent, method)

    @property
    def reads_history(self) -> bool:
        """Whether it may call `moves_so_far`, so that whoever seats it must keep the moves."""
        return not self._overrides("choose")

    def seed(self, seed: int | None) -> None:
        """Restart, from `seed`, the random numbers that it uses outside matches."""
        self._stream = generators(seed, 1, CHOICES)

    def act(self, state: State) -> Any:
        """A legal action for the player to act in `state`, which is left as it is.

        An override may also answer with a whole move as text. It is handed a copy that it may
        change, in which the secrets and the dice are drawn afresh.
        """
        if not (self._overrides("choose") or self._overrides("act_batch")):
            raise InputError("Agent.act has no play of its own to give to a subclass")
        check_state(self.game, state)
        row, action = np.zeros((2, 1), np.int64)
        self.choose(state.data, row, self._stream, action)
        return int(action[0])

    def act_batch(self, states: Sequence[State]) -> Iterable[Any]:
        """What `act` answers, for each of `states`: those of all the games that wait for it."""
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

    def moves_so_far(self, state: State) -> list[str]:
        """The whole moves from `starting_state` to a `state` that `act` has just been handed.

        A position that comes with no past, as in an exam, has none.
        """
        if id(state) not in _HANDED:
            return []
        history, row, _ = _HANDED[id(state)]
        return history.moves(row)

    def starting_state(self, state: State) -> State:
        """Where the game of `state` began, with its secrets and dice drawn afresh."""
        if id(state) not in _HANDED:
            return state.clone()
        history, row, player = _HANDED[id(state)]
        return history.start(row).resample_hidden(player, _NO_GAMES_SEED)

    def analyse(self, state: State) -> Analysis:
        """What this agent thinks of an unfinished `state`; InputError if it only ever chooses."""
        raise InputError(
            f"agent {self.name} has no analysis to give; a search such as heuristic@1000, "
            "a trained policy and perfect have"
        )

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """Write a legal action into `actions[row]` for these `rows` of `states`, all unfinished.

        Chance comes from `streams[row]`, so that a game does not depend on its neighbours.
        """
        asked = []
        for row in rows.tolist():
            rest = self._rest_of_move.pop((id(states), row), {})
            if (action := rest.pop(states[row].tobytes(), None)) is None:
                asked.append(row)
                continue
            actions[row] = action
            if rest:
                self._rest_of_move[id(states), row] = rest
        if not asked:
            return
        for row, answer in zip(asked, self._answers(states, np.array(asked), streams), strict=True):
            state = arrays.state_at(self.game, states, row)
            try:
                actions[row] = self._first_action(state, answer, (id(states), row))
            except InputError as error:
                blame(error, self, state)
                raise

    def _answers(self, states: States, rows: Ints, streams: Ints) -> list[Any]:
        copies, dice = states[rows], (fractions(streams, rows) * 2**32).astype(np.int64)
        self.game.kernels[resample_rows](copies, np.arange(len(rows)), dice)
        handed = [State(self.game, copies[index : index + 1]) for index in range(len(rows))]
        if history := history_of(states):
            for state, row in zip(handed, rows.tolist(), strict=True):
                _HANDED[id(state)] = history, row, state.current_player
        try:
            given = self.act_batch(list(handed))
            is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
            answers = list(given) if is_list and getattr(given, "shape", None) != () else []
        finally:
            for state in handed:
                _HANDED.pop(id(state), None)
        if len(answers) != len(rows):
            raise InputError(
                f"act_batch must give an answer for each of its {len(rows)} states, "
                f"not {shorten(given)}"
            )
        return answers

    def _first_action(self, state: State, answer: object, place: tuple[int, int]) -> int:
        """Of an answer. The other actions of a move are kept for the next calls."""
        if not isinstance(answer, str):
            return checked_action(self.game, answer)
        first, *others = state.find_move(answer)[1]
        last, rest = first, {}
        for action in others:
            state.apply(last)
            rest[state.data.tobytes()] = last = action
        if rest:
            self._rest_of_move[place] = rest
        return first

    def __repr__(self) -> str:
        return f"<{self.game.name} agent {self.name}>"
