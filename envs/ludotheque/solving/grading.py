"""The one grader of moves against a solver.

A move's *loss* is the mover's value with best play, less the mover's value after that move. The
blunders of a match, the marks of an exam and the exact verdicts of a review are all this loss.
"""

from typing import Any

import numpy as np

from ludotheque.core.game import Game
from ludotheque.jit.compiler import Floats, Ints, States
from ludotheque.solving import answers
from ludotheque.solving.solver import Solver, after_each, codes_of, fields_of, legal_pairs_of
from ludotheque.support.errors import InputError


def why_no_grading(game: Game[Any]) -> str | None:
    """The reason why the solver of `game` cannot grade its moves, or None if it can."""
    if game.type.has_payoffs:
        return f"{game.name} has payoffs, and its solver knows only who wins"
    return None


class Grader:
    """Grades moves of `game` with its `solver`, which may be a `Solver` or an `Oracle`."""

    def __init__(self, game: Game[Any], solver: Solver) -> None:
        if reason := why_no_grading(game):
            raise InputError(f"moves cannot be judged exactly: {reason}")
        self.game, self.solver = game, solver

    def fields(self, states: States) -> Any:
        """The memory of `states`, with a column for each field."""
        return fields_of(self.game, states)

    def after(self, states: States, actions: Ints) -> States:
        """Copies of `states` after their `actions`, without the clocks that the solver ignores."""
        return after_each(self.game, states, actions, self.solver.clocks)

    def codes(self, states: States, players: Ints | None = None) -> Ints:
        """The answer in each of `states` for its entry in `players`, by default the one to act."""
        return codes_of(self.game, self.solver, states, players)

    def codes_after(self, states: States, actions: Ints) -> Ints:
        """The answer that the player to act in each of `states` gets by its one of `actions`."""
        after = self.after(states, actions)
        return answers.before_move(
            self.codes(after, self.fields(states)["player"].copy()), self.fields(after)["mid_move"]
        )

    def values(self, codes: Ints) -> Floats:
        """The return that each of the `codes` stands for, or NaN where it is UNKNOWN."""
        results = answers.outcomes(codes)
        values = np.where(results < 0, self.game.type.min_return, results)
        return np.where(codes == answers.UNKNOWN, np.nan, values)

    def losses(self, best: Ints, played: Ints) -> Floats:
        """How much the codes `played` give away from the `best` ones, or NaN if one is UNKNOWN.

        A slower win loses nothing.
        """
        losses: Floats = np.maximum(self.values(best) - self.values(played), 0)
        return losses

    def chance_of_no_loss(self, states: States) -> Floats:
        """For each of `states`, how often random actions make a whole move that loses nothing."""
        rows, actions = legal_pairs_of(self.game, states)
        codes, best = self.codes_after(states[rows], actions), np.full(len(states), answers.ILLEGAL)
        np.maximum.at(best, rows, codes)
        chances = (self.losses(best[rows], codes) == 0).astype(np.float64)
        after = self.after(states[rows], actions)
        goes_on = (self.fields(after)["mid_move"] != 0) & (chances > 0)
        if goes_on.any():
            chances[goes_on] = self.chance_of_no_loss(after[goes_on])
        return np.bincount(rows, chances, len(states)) / np.bincount(rows, minlength=len(states))
