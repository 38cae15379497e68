"""The agent that plays what a solver knows."""

from typing import Any

import numpy as np

from ludotheque.agents.base import Agent
from ludotheque.core import answers
from ludotheque.core.analysis import Analysis
from ludotheque.core.batch import check_state
from ludotheque.core.game import Game
from ludotheque.core.solver import Oracle, as_oracle
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, States
from ludotheque.search.worth import lowest_worth
from ludotheque.support.errors import InputError

_UNMEASURED_LINE = 10  # moves shown where no distance says when to stop


def solver_for(game: Game[Any], purpose: str) -> Oracle:
    """The solver of `game`, or an InputError that says that `purpose` needs one."""
    solver = game.solver()
    if solver is None:
        options = ", ".join(f"{name}={value}" for name, value in game.changed_options().items())
        raise InputError(
            f"{purpose} needs a solved game, and {game.name} is not solved"
            + (f" with {options}" if options else "")
        )
    return as_oracle(game, solver)


class PerfectAgent(Agent):
    """Plays the solver's choice, and raises InputError in a position that it does not know."""

    def __init__(self, game: Game[Any], name: str = "perfect") -> None:
        super().__init__(game, name)
        self._solver = solver_for(game, "the agent 'perfect'")

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """Write a best action into `actions[row]` for each of `rows`."""
        self._solver.choose(states, rows, streams, actions)

    def check_start(self) -> None:
        """Raise InputError if it could not play from the start of its game."""
        if not self._solver.is_whole:
            self._best_action(self.game.initial_state(0), self._stream.copy())

    def analyse(self, state: State) -> Analysis:
        """The exact value of `state`, equal weights on its best actions, and a best line."""
        check_state(self.game, state)
        stream = self._stream.copy()  # looking must not change what it goes on to play
        action = self._best_action(state, stream.copy())
        codes = self._solver.action_codes(state.data)[0]
        best = codes >= codes[action]
        solution = answers.decode(codes[action])
        assert solution is not None
        loss = 0.0 if self.game.solo else lowest_worth(self.game.players)
        return Analysis(
            action=action,
            value={"win": 1.0, "draw": 0.0, "loss": loss}[solution.result],
            weights=(best / best.sum()).astype(np.float32),
            line=self._line(state.clone(), solution.distance or _UNMEASURED_LINE, stream),
            nodes=len(state.legal_actions()),
            state=state.clone(),
        )

    def _best_action(self, state: State, stream: Ints) -> int:
        row, action = np.zeros((2, 1), np.int64)
        self.choose(state.data, row, stream, action)
        return int(action[0])

    def _line(self, state: State, moves: int, stream: Ints) -> list[str]:
        line: list[str] = []
        while len(line) < moves and not state.is_over:
            before, actions = state.clone(), list[int]()
            while not actions or state.fields.mid_move:
                actions.append(self._best_action(state, stream))
                state.apply(actions[-1])
            line.append(self.game.move_text(before.fields, actions))
        return line
