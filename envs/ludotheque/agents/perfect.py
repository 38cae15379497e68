"""The agent that plays what a solver knows."""

from typing import Any

import numpy as np

from ludotheque.agents.analysis import Analysis
from ludotheque.agents.base import BuiltInAgent
from ludotheque.agents.live_games import LiveGames, only_row
from ludotheque.core.batch import check_state
from ludotheque.core.game import Game
from ludotheque.core.record import finish_move
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints
from ludotheque.solving import answers
from ludotheque.solving.solver import Grader, Solver, solve, why_no_grading
from ludotheque.support.errors import InputError

_UNMEASURED_LINE = 10  # moves shown where no distance says when to stop


def any_solver_for(game: Game[Any], purpose: str) -> Solver:
    """The solver of `game`, or an InputError that says that `purpose` needs one."""
    solver: Solver | None = game.solver()
    if solver is None:
        options = ", ".join(f"{name}={value}" for name, value in game.changed_options().items())
        raise InputError(
            f"{purpose} needs a solved game, and {game.name} is not solved"
            + (f" with {options}" if options else "")
        )
    return solver


def solver_for(game: Game[Any], purpose: str) -> Solver:
    """As `any_solver_for`, for a `purpose` that grades moves, which a game with payoffs refuses."""
    solver = any_solver_for(game, purpose)
    if reason := why_no_grading(game):
        raise InputError(f"{purpose} is not possible: {reason}")
    return solver


class PerfectAgent(BuiltInAgent):
    """Plays the solver's choice, and raises InputError in a position that it does not know."""

    def __init__(self, game: Game[Any], name: str = "perfect") -> None:
        super().__init__(game, name)
        self._solver = any_solver_for(game, "the agent 'perfect'")

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        self._solver.choose(games.states, rows, games.rngs, actions)

    def check_start(self) -> None:
        """Raise InputError if it could not play from the start of its game."""
        if not self._solver.is_whole:
            self._best_action(self.game.initial_state(0), self._rngs_outside_matches.copy())

    def analyse(self, state: State) -> Analysis:
        """The exact value of `state`, equal weights on its best actions, and a best line."""
        check_state(self.game, state)
        grader, legal = Grader(self.game, self._solver), state.legal_actions()
        action = self._best_action(state, self._rngs_outside_matches.copy())
        codes = np.full(self.game.num_actions, answers.ILLEGAL)
        codes[legal] = grader.codes_after(state.data.repeat(len(legal)), np.array(legal))
        best = codes >= codes[action]
        return Analysis(
            action=action,
            value=float(grader.values(codes)[action]),
            weights=(best / best.sum()).astype(np.float32),
            line=self.best_line(state),
            nodes=len(legal),
            state=state.clone(),
        )

    def _best_action(self, state: State, rngs: Ints) -> int:
        action = only_row()
        self.write_actions(LiveGames.of(state, rngs), only_row(), action)
        return int(action[0])

    def best_line(self, state: State) -> list[str]:
        """Best play from `state`. Calling it does not advance the agent's random numbers."""
        solution, rngs = solve(state), self._rngs_outside_matches.copy()
        moves = (solution and solution.distance) or _UNMEASURED_LINE
        line: list[str] = []
        while len(line) < moves and not state.is_over:
            played, state = finish_move(state, lambda at: self._best_action(at, rngs))
            line.append(played.move)
        return line
