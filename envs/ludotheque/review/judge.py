"""How much a move cost: exactly where a solver knows, and by a search elsewhere.

The played move and the best one are valued alike, by the positions that they lead to. Comparing
the values before and after a move would blame it for whatever lay just past the search's horizon.
"""

import contextlib
import math
from statistics import fmean
from typing import Any, NamedTuple

from ludotheque.agents import AgentSpec, make_agent
from ludotheque.agents.base import Agent
from ludotheque.core.game import Game
from ludotheque.core.record import Played, play_move
from ludotheque.core.state import State
from ludotheque.review.thinker import FRESH_SEED, Thinker
from ludotheque.solving.answers import Solution
from ludotheque.solving.solver import solve
from ludotheque.support.errors import InputError

_POSITIONS = {"alphabeta": 10_000, "gumbel": 1000}  # the default judge's, for each search
_DEALS = 8  # over which a move's luck is averaged, where the search did not try it
_LONGEST_WAIT = 100  # actions until a player's next turn


def make_judge(spec: AgentSpec | None, game: Game[Any], trust: bool) -> Agent:
    """The agent `spec`, with `trust`; by default the `game`'s `master@N`, or else `heuristic@N`."""
    if spec is not None:
        judge = make_agent(spec, game, trust=trust)
        if type(judge).analyse is Agent.analyse:
            judge.analyse(game.initial_state(0))  # which says why it cannot judge
        return judge
    budget = _POSITIONS[game.search]
    solver = game.solver()
    # A solved game's master is its solver, which may build a large table.
    if not (solver and solver.is_whole):
        with contextlib.suppress(InputError):
            return make_agent(f"master@{budget}", game)
    return make_agent(f"heuristic@{budget}", game)


def _reward(game: Game[Any], result: str) -> float:
    return {"win": 1.0, "draw": 0.0, "loss": game.type.min_return}[result]


def final_value(state: State, player: int) -> float:
    """What the finished `state` paid the `player`, without shaping."""
    if state.winner is None:
        return 0.0
    return _reward(state.game, "win" if state.winner == player else "loss")


class Judgement(NamedTuple):
    """Values are the mover's. `line` begins with the best move, and `loss` is never negative."""

    value: float
    solution: Solution | None
    line: list[str]
    loss: float
    is_exact: bool


class Judge:
    """Judges the moves of one game, with the analyses of `agent` where no solver knows."""

    def __init__(self, agent: Agent) -> None:
        self.search = Thinker(agent)
        self._game = game = agent.game
        self._perfect = Thinker(make_agent("perfect", game)) if game.solver() else None
        self._solutions: dict[bytes, Solution | None] = {}

    def _solve(self, state: State) -> Solution | None:
        key = state.data.tobytes()
        if key not in self._solutions:
            self._solutions[key] = solve(state, quick=True)
        return self._solutions[key]

    def thinker_for(self, state: State) -> Thinker:
        """The solver where it knows `state`, and otherwise the search."""
        return self._perfect if self._perfect and self._solve(state) else self.search

    def judge(self, played: Played) -> Judgement:
        """What the position was worth, and how much of that the move `played` gave away."""
        state, solution = played.before, self._solve(played.before)
        thinker = self.thinker_for(state)
        value, line = thinker.analyse(state).value, thinker.line(state)
        if line[0] == played.move:
            return Judgement(value, solution, line, 0.0, solution is not None)
        best, player = play_move(state, line[0])[0], played.player
        known = [self._exact_value(_after(state, each), player) for each in (best, played)]
        if (
            known[0] is not None
            and known[1] is not None
            and not self._game.type.has_chance_or_secrets
        ):
            return Judgement(value, solution, line, max(known[0] - known[1], 0.0), True)
        loss = self._loss_within_search(played)
        if loss is None:
            loss = self.value_of(best) - self.value_of(played)
        return Judgement(value, solution, line, max(loss, 0.0), False)

    def _exact_value(self, state: State, player: int) -> float | None:
        if state.is_over:
            return final_value(state, player)
        solution = self._solve(state)
        if solution is None or not (player == state.current_player or self._game.type.is_duel):
            return None
        reward = _reward(self._game, solution.result)
        return reward if player == state.current_player else -reward

    def _loss_within_search(self, played: Played) -> float | None:
        """Where the next position's value would be another player's, or would depend on luck."""
        if self._game.type.is_duel or self._game.solo:
            return None
        state, loss = played.before.clone(), 0.0
        for action in played.actions:
            found = self.search.analyse(state)
            if action != found.action:
                if found.action_values is None:
                    return None
                loss += float(found.action_values[found.action] - found.action_values[action])
            state.apply(action)
        return loss if math.isfinite(loss) else None

    def value_of(self, played: Played) -> float:
        """What the move `played` is worth to its mover.

        With dice, the same deals serve every move, so that luck favours none.
        """
        state, player = played.before, played.player
        starts = [state]
        if self._game.type.has_chance_or_secrets:
            starts = [state.resample_hidden(player, FRESH_SEED + deal) for deal in range(_DEALS)]
        return fmean(self._estimate(_after(start, played), player) for start in starts)

    def _estimate(self, state: State, player: int) -> float:
        """It plays on in `state` until the search can speak for the player."""
        for _ in range(_LONGEST_WAIT):
            if state.is_over:
                return final_value(state, player)
            # A solo search grades lost games too, so its values do not mix with exact ones.
            if not self._game.solo and (known := self._exact_value(state, player)) is not None:
                return known
            found = self.search.analyse(state)
            if state.current_player == player:
                return found.value
            if self._game.players == 2:
                return -found.value
            state.apply(found.action)
        return 0.0


def _after(state: State, played: Played) -> State:
    after = state.clone()
    for action in played.actions:
        after.apply(action)
    return after
