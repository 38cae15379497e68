"""The value of a move, and how much it lost: exactly where a solver knows, else by a search.

Values are in the game's own units. A move's value is what it pays the mover at once, plus the
reward that is still to come. The played move and the best one are always valued in the same way.
Comparing the values before and after a move would blame it for whatever lay just past the search's
horizon. In a small game with hidden information, the judge is an equilibrium instead of a search.
"""

import contextlib
import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.analysis import Analysis
from ludotheque.agents.base import Agent, search_text
from ludotheque.agents.entrants import agent_warnings
from ludotheque.agents.live_games import after_actions
from ludotheque.agents.perfect import EquilibriumAgent, PerfectAgent, needs_equilibrium
from ludotheque.core import arrays
from ludotheque.core.game import Game
from ludotheque.core.record import Played, finish_move, play_move
from ludotheque.core.state import State
from ludotheque.solving import answers
from ludotheque.solving.answers import UNKNOWN, Solution
from ludotheque.solving.solver import Grader, why_no_grading
from ludotheque.support.errors import GaveUpError, InputError
from ludotheque.support.threads import check_interrupt

# This seed resamples what is hidden. A usual one could be the game's own, and give the truth again.
FRESH_SEED = 3_141_592_653_589_793
_SMALLEST_SHARE = 0.005  # a move with less weight is not listed
_POSITIONS = {"alphabeta": 10_000, "gumbel": 1000}  # searched by the default judge
_DEALS = 8  # a move's luck is averaged over so many, where the search did not try it
_LONGEST_WAIT = 100  # actions until a player's next turn


def can_analyse(agent: Agent) -> bool:
    """Whether `agent` has an analysis to give, and does not only choose."""
    try:
        agent.analyse(agent.game.initial_state(0))
    except InputError:
        return False
    return True


def _is_sound(found: object, state: State) -> bool:
    return (
        isinstance(found, Analysis)
        and found.action in state.legal_actions()
        and math.isfinite(found.value)
        and np.shape(found.weights) == (state.game.num_actions,)
        and bool(np.isfinite(found.weights).all())
    )


class AnalysisCache:
    """Asks an `agent` about each position once, and never shows it hidden information."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self._known: dict[bytes, Analysis] = {}
        agent.seed(0)  # so that a game's review does not depend on the games before it

    def analyse(self, state: State) -> Analysis:
        """The agent's analysis of an unfinished `state`."""
        key = state.data.tobytes()
        if key not in self._known:
            check_interrupt()
            shown = state  # an equilibrium reads only the observation, even where none can resample
            if not isinstance(self.agent, EquilibriumAgent):
                shown = state.resample_hidden(state.current_player, FRESH_SEED)
            found = self.agent.analyse(shown)
            if not _is_sound(found, state):
                raise InputError(
                    f"the analyse of agent {self.agent.name} must give an Analysis with a legal "
                    f"action, a finite value and a weight for each action; see {state.text()}"
                )
            self._known[key] = found
        return self._known[key]

    def line(self, state: State) -> list[str]:
        """The play that it expects from `state`, which holds at least its own whole move."""
        line = self.analyse(state).line
        if line and line[0] in state.legal_moves():
            return list(line)
        return [finish_move(state, lambda at: self.analyse(at).action)[0].move]

    def move_weights(self, state: State) -> dict[str, float]:
        """Return each whole move's weight, the product of its actions' weights, heaviest first."""
        shares: dict[str, float] = defaultdict(float)
        waiting = [(state, list[int](), 1.0)]
        for node, actions, share in waiting:
            legal = node.legal_actions()
            weights = self.analyse(node).weights[legal].tolist() if len(legal) > 1 else [1.0]
            for action, weight in zip(legal, weights, strict=True):
                if share * weight < _SMALLEST_SHARE:
                    continue
                after = node.clone()
                after.apply(action)
                if after.mid_move:
                    waiting.append((after, [*actions, action], share * weight))
                else:
                    shares[state.game.move_text(state.fields, [*actions, action])] += share * weight
        return dict(sorted(shares.items(), key=lambda each: -each[1]))


def make_judge(spec: AgentSpec | None, game: Game[Any], trust: bool) -> Agent:
    """Make the agent `spec` as a judge, or the default one.

    That is an equilibrium where one can be computed, or else `master@N`, or else `heuristic@N`.
    """
    if spec is not None:
        judge = make_agent(spec, game, trust=trust)
        if not isinstance(judge, EquilibriumAgent):
            game.require_copies("a judge")
        is_unfit_solver = isinstance(judge, PerfectAgent) and why_no_grading(game)
        if is_unfit_solver or type(judge).analyse is Agent.analyse:
            judge.analyse(game.initial_state(0))  # which says why it cannot judge
        return judge
    if needs_equilibrium(game):
        with contextlib.suppress(InputError):
            return EquilibriumAgent(game)
    game.require_copies("a judge")
    budget = _POSITIONS[game.search]
    solver = game.solver()
    # A solved game's master is its solver, which may build a large table.
    if not (solver and solver.is_whole):
        with contextlib.suppress(InputError):
            return make_agent(f"master@{budget}", game)
    return make_agent(f"heuristic@{budget}", game)


def solver_warnings(game: Game[Any]) -> list[str]:
    """A warning if `game` has a solver that the judge cannot use."""
    reason = game.solver() and why_no_grading(game)
    return [f"{reason}, so no verdict is exact"] if reason else []


def judge_warnings(judge: Agent) -> list[str]:
    """Return the reasons why the verdicts of a judge may mislead in its game."""
    game = judge.game
    warnings = agent_warnings(game, [judge]) + solver_warnings(game)
    if game.type.has_secrets and search_text(judge):
        warnings.append(
            f"{judge.name} values a move against opponents who play by its own policy, and learns "
            "nothing of what is hidden from their moves, so it cannot judge a bluff"
        )
    return warnings


def paid_so_far(state: State, player: int) -> float:
    """What the game has paid `player`, shaping aside. At its end, that is the player's result."""
    return float(arrays.utilities(state.game, state.data)[0, player])


class Judgement(NamedTuple):
    """The mover's `value` before a move, and the move's `loss`, which is never negative.

    `line` begins with the best move, and `solution` is the solver's answer, if it has one.
    """

    value: float
    solution: Solution | None
    line: list[str]
    loss: float
    is_exact: bool


class Judge:
    """Judges the moves of one game, with the analyses of `agent` where no solver knows."""

    def __init__(self, agent: Agent) -> None:
        self.search = AnalysisCache(agent)
        self._game = game = agent.game
        self._codes: dict[tuple[bytes, int], int] = {}
        self._grader = self._perfect = None
        solver = game.solver()
        # A solver is shown the true state, so its answers would reveal hidden information.
        if solver and not (game.type.has_secrets or why_no_grading(game)):
            self._grader, self._perfect = Grader(game, solver), AnalysisCache(PerfectAgent(game))

    def _code(self, state: State, player: int) -> int:
        """The solver's answer for `player`, if it can be had quickly."""
        key = state.data.tobytes(), player
        if key not in self._codes:
            self._codes[key] = UNKNOWN
            # With more than two players, a loss for the one to act does not say who wins.
            can_tell = state.is_over or player == state.current_player or self._game.players == 2
            if self._grader and can_tell and (state.is_over or self._grader.solver.is_quick(state)):
                with contextlib.suppress(GaveUpError):
                    self._codes[key] = int(self._grader.codes(state.data, np.array([player]))[0])
        return self._codes[key]

    def solution(self, state: State) -> Solution | None:
        """The result of best play for the player to act, if the solver knows it quickly."""
        return answers.decode(self._code(state, state.current_player))

    def _exact_value(self, state: State, player: int) -> float | None:
        if self._grader is None or (code := self._code(state, player)) == UNKNOWN:
            return None
        return float(self._grader.values(np.array([code]))[0])

    def analyses_for(self, state: State) -> AnalysisCache:
        """Return the solver's analyses if it knows every action of `state`, or else the agent's."""
        if self._grader and self._perfect and self.solution(state):
            afters = (after_actions(state, [action]) for action in state.legal_actions())
            if all(after.is_over or self._grader.solver.is_quick(after) for after in afters):
                return self._perfect
        return self.search

    def value(self, state: State) -> float:
        """The reward that the player to act in the unfinished `state` can still expect."""
        known = self._exact_value(state, state.current_player)
        return self.search.analyse(state).value if known is None else known

    def best_line(self, state: State) -> list[str]:
        """The play that the judge expects from `state`, which holds at least one move."""
        if self._perfect and self.solution(state):
            assert isinstance(self._perfect.agent, PerfectAgent)
            return self._perfect.agent.best_line(state)
        return self.search.line(state)

    def judge(self, played: Played) -> Judgement:
        """The value of the position, and how much of it the move `played` gave away."""
        state = played.before
        value, solution, line = self.value(state), self.solution(state), self.best_line(state)
        if line[0] == played.move:
            return Judgement(value, solution, line, 0.0, solution is not None)
        pair = play_move(state, line[0])[0], played
        if (loss := self._exact_loss(*pair)) is not None:
            return Judgement(value, solution, line, loss, True)
        best, own = map(self._value_within_search, pair)
        if best is None or own is None:
            best, own = map(self._value_by_playing_on, pair)
            if not (solution or self._game.type.has_chance_or_secrets):
                value = max(best, own)  # so that the value falls by just the loss
        return Judgement(value, solution, line, max(best - own, 0.0), False)

    def _exact_loss(self, best: Played, played: Played) -> float | None:
        if self._game.type.has_chance_or_secrets:  # the outcomes would include the mover's luck
            return None
        afters = [after_actions(played.before, each.actions) for each in (best, played)]
        if all(after.is_over for after in afters):
            most, own = (paid_so_far(after, played.player) for after in afters)
            return max(most - own, 0.0)
        codes = np.array([[self._code(after, played.player)] for after in afters])
        if self._grader is None or UNKNOWN in codes:
            return None
        return float(self._grader.losses(*codes)[0])

    def move_values(self, state: State, moves: Sequence[str]) -> dict[str, float]:
        """The mover's values of some `moves`, of which the first is the best that is known.

        Where one search compares the moves, those that it did not try are left out.
        """
        played = {move: play_move(state, move)[0] for move in moves}
        values = {move: self._value_within_search(each) for move, each in played.items()}
        tried = {move: value for move, value in values.items() if value is not None}
        if len(tried) >= min(len(moves), 2):
            return tried
        return {move: self._value_by_playing_on(each) for move, each in played.items()}

    def _value_within_search(self, played: Played) -> float | None:
        """Return a move's value from the `action_values` of the analysis made before it.

        It is None where the next position can be searched instead, which is more accurate. That
        needs its value to be the mover's or the opposite, and not to depend on luck.
        """
        kind = self._game.type
        if self._game.solo or (kind.is_duel and kind.is_zero_sum):
            return None
        state = played.before.clone()
        root = self.search.analyse(state)
        value = root.value if root.action_values is None else root.action_values[root.action]
        for action in played.actions:
            found = self.search.analyse(state)
            if action != found.action:
                if found.action_values is None:
                    return None
                value -= found.action_values[found.action] - found.action_values[action]
            state.apply(action)
        return float(value) if math.isfinite(value) else None

    def _value_by_playing_on(self, played: Played) -> float:
        """Value the position after a move. Every move gets the same deals, so luck favours none."""
        state, player = played.before, played.player
        starts = [state]
        if self._game.type.has_chance_or_secrets:
            starts = [state.resample_hidden(player, FRESH_SEED + deal) for deal in range(_DEALS)]
        returns = (
            self.expected_return(after_actions(start, played.actions), player) for start in starts
        )
        return fmean(returns) - paid_so_far(state, player)

    def expected_return(self, state: State, player: int) -> float:
        """Return all that `player` can expect, playing on in `state` until that can be told."""
        is_opposed = self._game.players == 2 and self._game.type.is_zero_sum
        for _ in range(_LONGEST_WAIT):
            if state.is_over:
                break
            if (known := self._exact_value(state, player)) is not None:
                return known
            found = self.search.analyse(state)
            if state.current_player == player:
                return paid_so_far(state, player) + found.value
            if is_opposed:
                return paid_so_far(state, player) - found.value
            state.apply(found.action)
        return paid_so_far(state, player)
