"""AGENT@N: a search over a policy's network, or over the game's own heuristic."""

import re
from typing import Any, NamedTuple

import numpy as np

from ludotheque.agents.analysis import Analysis
from ludotheque.agents.base import BuiltInAgent
from ludotheque.agents.lines import line_of
from ludotheque.agents.live_games import LiveGames
from ludotheque.agents.policy import has_shaped_critic
from ludotheque.core import arrays
from ludotheque.core.batch import check_state
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, States
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.packing import can_compile, pack
from ludotheque.search.alphabeta import AlphaBetaSearch
from ludotheque.search.base import Search, SearchOutput
from ludotheque.search.batched import BatchedSearch
from ludotheque.search.gumbel import GumbelSearch
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import number, one_of, whole_number

SEARCHES = ("gumbel", "alphabeta")
MOST_SECONDS = 3600
_BREADTH = 2.0  # logits behind the best, past which alpha-beta prunes an action
_ENOUGH_FOR_ALPHABETA = 1000  # positions; with fewer, Gumbel search gets far more out of a network


class Budget(NamedTuple):
    """For each action: `nodes` positions, or else `seconds`. `search` None is the game's choice."""

    nodes: int
    seconds: float
    search: str | None

    @classmethod
    def read(cls, text: str) -> "Budget":
        """From what follows the `@`: `1000`, `50ms`, `2s`, and then `:gumbel` or `:alphabeta`."""
        amount, colon, kind = (part.strip() for part in text.lower().partition(":"))
        search = one_of("search", kind, SEARCHES) if colon else None
        if not (timed := re.fullmatch(r"([\d.,]+)\s*(m?s)", amount)):
            return cls(whole_number("the N of AGENT@N", amount, 1, None), 0.0, search)
        per_second = 1000 if timed[2] == "ms" else 1
        limits = number(0, per_second / 1000, MOST_SECONDS * per_second, "")
        return cls(0, limits.check(f"a search's time in {timed[2]}", timed[1]) / per_second, search)


def heuristic_share(game: Game[Any], policy: TrainedPolicy | None) -> float:
    """1 where the game's own evaluation must stand in for the network's value, else 0.

    With secrets, a search asks about others' turns, which PPO's critic has never seen.
    """
    if policy is None or has_shaped_critic(game, policy):
        return 1.0
    return float(game.type.has_secrets and not policy.values_every_turn)


def make_search(
    game: Game[Any], policy: TrainedPolicy | None, kind: str | None, endings: bool = False
) -> Search:
    """The search of this `kind`, or for None the one that suits `game` and can run `policy`.

    With `endings`, alpha-beta consults the solver's table, which is built on first use.
    """
    share, is_compiled = heuristic_share(game, policy), policy is None or can_compile(policy)
    if policy and policy.values_own_moves(game):
        if kind == "gumbel" or not is_compiled:
            raise InputError("this network values only its own seat, so it needs :alphabeta")
        kind = "alphabeta"
    elif not game.type.is_duel:
        if kind == "alphabeta":
            raise InputError(
                f"alphabeta needs two players and no dice, unlike {game!r}; use :gumbel"
            )
        kind = "gumbel"
    if policy and not is_compiled:
        if kind == "alphabeta":
            raise InputError("alphabeta runs only plain ReLU perceptrons; use :gumbel")
        return BatchedSearch(game, heuristic_share=share, network=policy.outputs)
    network: dict[str, Any] = {"network": pack(policy)} if policy else {}
    if (kind or game.search) == "alphabeta":
        # Only AlphaZero's priors, which a search taught, can be trusted to prune.
        breadth = _BREADTH if policy and policy.values_every_turn else 0.0
        solver = game.solver() if endings else None
        return AlphaBetaSearch(
            game, heuristic_share=share, solver=solver, breadth=breadth, **network
        )
    return GumbelSearch(game, heuristic_share=share, preference_share=not policy, **network)


class SearchAgent(BuiltInAgent):
    """Searches afresh for each action that is a choice."""

    def __init__(self, name: str, search: Search, budget: Budget) -> None:
        if budget.nodes > search.most_nodes:
            raise InputError(
                f"{shorten(name)} asks for more than this search's limit of "
                f"{search.most_nodes:,} positions"
            )
        super().__init__(search.game, name)
        self.search, self._budget = search, budget
        kind = "alphabeta" if isinstance(search, AlphaBetaSearch) else "gumbel"
        self.search_text = f"{budget.nodes or f'{budget.seconds:g}s'}:{kind}"
        self.concurrency = "batches" if isinstance(search, BatchedSearch) else "rows"

    def _find(self, states: States, rows: Ints, rngs: Ints) -> SearchOutput:
        if self._budget.nodes:
            return self.search.run(states, rows, rngs, self._budget.nodes)
        each = (
            self.search.run_for(states, row, rngs, self._budget.seconds) for row in rows[:, None]
        )
        return SearchOutput._make(map(np.concatenate, zip(*each, strict=True)))

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        masks = arrays.observe(self.game, games.states, rows)[1]
        actions[rows] = masks.argmax(axis=1)
        if len(choosing := rows[masks.sum(axis=1) > 1]):
            actions[choosing] = self._find(games.states, choosing, games.rngs).actions

    def analyse(self, state: State) -> Analysis:
        """The search that `act` would make now, with what it found. It draws no lot for good."""
        check_state(self.game, state)

        def find(position: State) -> SearchOutput:
            return self._find(
                position.data, np.zeros(1, np.int64), self._rngs_outside_matches.copy()
            )

        found = find(state)
        action, values = int(found.actions[0]), found.action_values[0]
        return Analysis(
            action,
            float(found.values[0, state.current_player]),
            found.weights[0],
            line_of(state, [action, *found.lines[0, 1:]], lambda at: int(find(at).actions[0])),
            int(found.nodes[0]),
            state.clone(),
            None if np.isnan(values).all() else values,
        )


def searcher(
    game: Game[Any], name: str, policy: TrainedPolicy | None, budget: str, endings: bool = False
) -> SearchAgent:
    """An agent that searches `game` with `policy`, or the heuristic; `budget` follows the `@`."""
    if policy:
        policy.check_fits(game, name)
    allowed = Budget.read(budget)
    has_choice = policy and not (endings or policy.values_own_moves(game))
    if has_choice and 0 < allowed.nodes < _ENOUGH_FOR_ALPHABETA:
        allowed = allowed._replace(search=allowed.search or "gumbel")
    agent = SearchAgent(name, make_search(game, policy, allowed.search, endings), allowed)
    agent.policy = policy
    return agent
