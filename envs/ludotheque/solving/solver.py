"""What a solvable game provides, `solve`, and the grading of moves against a solver.

A move's *loss* is the mover's value with best play, less the mover's value after that move. The
blunders of a match, the marks of an exam and the exact verdicts of a review are all this loss.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from random import Random
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from ludotheque.core import arrays, flow
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import Bytes, Floats, Ints, IntTable, States
from ludotheque.jit.fields import FORFEITED, NOBODY, PLAYING, layout
from ludotheque.solving import answers
from ludotheque.solving.answers import DRAW, ILLEGAL, UNKNOWN, UNMEASURED, WON, Solution
from ludotheque.support.errors import GaveUpError, InputError


class Solver(ABC):
    """A solver that says who wins, and chooses a best action. An `Oracle` gives distances too.

    It knows only wins, draws and losses, so it cannot grade the moves of a game with payoffs.
    """

    is_whole: ClassVar[bool] = True
    """Whether it knows every position."""
    is_small: ClassVar[bool] = True
    """Whether the game is small enough to try every line against an agent. If so, matches also
    reject openings that change who should win."""
    clocks: ClassVar[tuple[str, ...]] = ()
    """The fields that hold limits on a game's length, which it ignores. There, 0 means no limit."""

    @abstractmethod
    def is_won(self, states: States, rows: Ints, players: Ints) -> NDArray[np.bool_]:
        """Return whether `players[k]` wins game `rows[k]` with best play, or has already won."""

    @abstractmethod
    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """For each of the `rows`, write a best action for `states[row]` into `actions[row]`.

        Those games are all unfinished. Break ties with the random number generator `streams[row]`.
        """

    def search_table(self) -> Bytes:
        """Return the tablebase that a search hands to the rules' `probe`, or an empty array."""
        return np.zeros(0, np.int8)

    def search_table_of(self, pieces: int) -> Bytes:
        """Return the tablebase that `AGENT@N:pieces=...` asks for, or raise an `InputError`."""
        raise InputError("this game has no tablebases by number of pieces")

    def is_quick(self, state: State) -> bool:
        """Return whether a state can be answered without a large table or a long search."""
        return True

    def is_examined(self, states: States) -> NDArray[np.bool_]:
        """Return which states an exam may use. They must be quick to solve on any machine."""
        return np.ones(len(states), np.bool_)

    def random_position(self, rng: Random) -> str | None:
        """Return the text of a uniformly random position for an exam, or None if it cannot."""
        return None


def fields_of(game: Game[Any], states: States) -> NDArray[np.void]:
    """Return a view of some states as a structured array, with a column for each field."""
    return states.view(layout(game.rules.fields))


def legal_pairs_of(game: Game[Any], states: States) -> tuple[Ints, Ints]:
    """Return the row and the action of every legal action in some states."""
    words = fields_of(game, states)["legal"].astype("<i8", order="C")
    return arrays.legal_pairs(np.unpackbits(words.view(np.uint8), axis=1, bitorder="little"))


def _play_each(states: States, actions: Ints) -> None:
    for row in range(len(states)):
        flow.play(states[row], actions[row])


def after_each(
    game: Game[Any], states: States, actions: Ints, clocks: Iterable[str] = ()
) -> States:
    """Return a copy of each state after its legal action, with the fields `clocks` set to 0."""
    copies = states.copy()
    for clock in clocks:
        fields_of(game, copies)[clock] = 0
    game.kernels[_play_each](copies, np.ascontiguousarray(actions, np.int64))
    return copies


class Oracle(Solver):
    """A solver that also gives the distance to the end. A subclass needs only `look_up`.

    A *code* is an integer: `WON - d` for a win in `d` moves, `d - WON` for a loss, `DRAW` or
    `UNKNOWN`. These constants and `ILLEGAL` are in `ludotheque.solving.answers`.
    """

    def __init__(self, game: Game[Any]) -> None:
        self.game = game

    @abstractmethod
    def look_up(self, states: States) -> Ints:
        """Return the code of each state for its player to act.

        The states are all unfinished, and none is in the middle of a move.
        """

    def limits(self) -> str:
        """Say which positions the solver cannot answer, for use in an error message."""
        return f"{self.game.name} is not solved there"

    def fields(self, states: States) -> NDArray[np.void]:
        """Return the states as a structured array, with a column for each field."""
        return fields_of(self.game, states)

    def codes(self, states: States, players: Ints | None = None) -> Ints:
        """Return each state's code for the given player, by default the one to act."""
        fields = self.fields(states)
        is_lost = (fields["winner"] != NOBODY) | (fields["status"] == FORFEITED) | self.game.solo
        codes = np.where(fields["winner"] == fields["player"], WON, np.where(is_lost, -WON, DRAW))
        mid_move = fields["mid_move"] != 0
        between_moves = (fields["status"] == PLAYING) & ~mid_move
        if between_moves.any():
            codes[between_moves] = self.look_up(states[between_moves])
        if mid_move.any():
            codes[mid_move] = answers.best_codes(self.action_codes(states[mid_move]))
        if players is None:
            return codes
        return np.where(players == fields["player"], codes, answers.for_opponent(cast(Any, codes)))

    def after(self, states: States, actions: Ints) -> States:
        """Return a copy of each state after its legal action, with its `clocks` set to 0."""
        return after_each(self.game, states, actions, self.clocks)

    def codes_after(self, states: States, actions: Ints) -> Ints:
        """Return the code that each state's player to act gets by playing the given action."""
        after = self.after(states, actions)
        codes = self.codes(after, self.fields(states)["player"].copy())
        return answers.before_move(codes, self.fields(after)["mid_move"])

    def legal_pairs(self, states: States) -> tuple[Ints, Ints]:
        """Return the row and the action of every legal action in these states."""
        return legal_pairs_of(self.game, states)

    def action_codes(self, states: States) -> IntTable:
        """Return `codes_after` for every action of every state, with ILLEGAL for illegal ones."""
        rows, actions = self.legal_pairs(states)
        codes = np.full((len(states), self.game.num_actions), ILLEGAL)
        codes[rows, actions] = self.codes_after(states[rows], actions)
        return codes

    def is_won(self, states: States, rows: Ints, players: Ints) -> NDArray[np.bool_]:
        """Return whether `players[k]` wins game `rows[k]`, or False if that is not known."""
        return self.codes(states[rows], players) > DRAW

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        """For each of the `rows`, write the fastest win or the slowest loss into `actions[row]`.

        An unknown position raises InputError.
        """
        codes = self.action_codes(states[rows])
        best = answers.best_codes(codes)
        if (best == UNKNOWN).any():
            raise InputError(f"no perfect move is known: {self.limits()}")
        actions[rows] = weighted_choice(codes == best[:, None], fractions(streams, rows))


def codes_of(game: Game[Any], solver: Solver, states: States, players: Ints | None = None) -> Ints:
    """Return `Oracle.codes` for any solver. A plain `Solver` gives codes without distances."""
    if isinstance(solver, Oracle):
        return solver.codes(states, players)
    rows, fields, count = np.arange(len(states)), fields_of(game, states), game.players
    seats = fields["player"] if players is None else players
    won, *lost = (solver.is_won(states, rows, (seats + ahead) % count) for ahead in range(count))
    size = np.where(fields["status"] == PLAYING, UNMEASURED, WON)
    return np.where(won, size, np.where(np.any(lost, axis=0) | game.solo, -size, DRAW))


def solve(state: State, *, quick: bool = False) -> Solution | None:
    """Return the `Solution` of a position for the player to act, or None if it is not known.

    It ignores limits on a game's length, such as Dames' option `draw_after`. The first call may
    build a tablebase. With `quick`, it returns None rather than build a large one or search for
    long.
    """
    if not isinstance(state, State):
        raise InputError(f"expected a State, not {type(state).__name__}")
    solver = state.game.solver()
    if solver is None or (quick and not solver.is_quick(state)):
        return None
    try:
        return answers.decode(codes_of(state.game, solver, state.data)[0])
    except GaveUpError:
        return None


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

    def after(self, states: States, actions: Ints) -> States:
        """Copies of `states` after their `actions`, without the clocks that the solver ignores."""
        return after_each(self.game, states, actions, self.solver.clocks)

    def codes(self, states: States, players: Ints | None = None) -> Ints:
        """Return each state's code for the given player, by default the one to act."""
        return codes_of(self.game, self.solver, states, players)

    def codes_after(self, states: States, actions: Ints) -> Ints:
        """Return the code that each state's player to act gets by playing the given action."""
        after = self.after(states, actions)
        return answers.before_move(
            self.codes(after, fields_of(self.game, states)["player"].copy()),
            fields_of(self.game, after)["mid_move"],
        )

    def values(self, codes: Ints) -> Floats:
        """Convert codes to returns, with NaN for UNKNOWN."""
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
        """Return, for each state, the probability that a random whole move loses nothing."""
        rows, actions = legal_pairs_of(self.game, states)
        codes, best = self.codes_after(states[rows], actions), np.full(len(states), answers.ILLEGAL)
        np.maximum.at(best, rows, codes)
        chances = (self.losses(best[rows], codes) == 0).astype(np.float64)
        after = self.after(states[rows], actions)
        goes_on = (fields_of(self.game, after)["mid_move"] != 0) & (chances > 0)
        if goes_on.any():
            chances[goes_on] = self.chance_of_no_loss(after[goes_on])
        return np.bincount(rows, chances, len(states)) / np.bincount(rows, minlength=len(states))
