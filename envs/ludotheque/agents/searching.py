"""AGENT@N: a search over a policy's network, or over the game's own heuristic."""

from typing import Any

import numpy as np

from ludotheque.agents.analysis import Analysis
from ludotheque.agents.base import BuiltInAgent
from ludotheque.agents.lines import line_of
from ludotheque.agents.live_games import LiveGames, only_row
from ludotheque.core import arrays
from ludotheque.core.batch import check_state
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, States
from ludotheque.networks.base import TrainedPolicy
from ludotheque.search.base import Search, SearchOutput
from ludotheque.search.batched import BatchedSearch
from ludotheque.search.spec import SearchSpec, make_search
from ludotheque.support.errors import InputError, shorten


class SearchAgent(BuiltInAgent):
    """It searches afresh for each action that is a choice."""

    def __init__(self, name: str, search: Search, spec: SearchSpec) -> None:
        if spec.nodes > search.most_nodes:
            raise InputError(
                f"{shorten(name)} asks for more than this search's limit of "
                f"{search.most_nodes:,} positions"
            )
        super().__init__(search.game, name)
        self.search, self._spec, self.search_text = search, spec, str(spec)
        self.concurrency = "batches" if isinstance(search, BatchedSearch) else "rows"

    def run(self, states: States, rows: Ints, rngs: Ints) -> SearchOutput:
        """Search these `rows` of `states` within the budget."""
        if self._spec.nodes:
            return self.search.run(states, rows, rngs, self._spec.nodes)
        each = (self.search.run_for(states, row, rngs, self._spec.seconds) for row in rows[:, None])
        return SearchOutput._make(map(np.concatenate, zip(*each, strict=True)))

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        masks = arrays.observe(self.game, games.states, rows)[1]
        actions[rows] = masks.argmax(axis=1)
        if len(choosing := rows[masks.sum(axis=1) > 1]):
            actions[choosing] = self.run(games.states, choosing, games.rngs).actions

    def analyse(self, state: State) -> Analysis:
        """The search that `act` would make now. It does not advance the agent's random numbers."""
        check_state(self.game, state)

        def search(position: State) -> SearchOutput:
            return self.run(position.data, only_row(), self._rngs_outside_matches.copy())

        output = search(state)
        action, values = int(output.actions[0]), output.action_values[0]
        return Analysis(
            action,
            float(output.values[0, state.current_player]),
            output.weights[0],
            line_of(state, [action, *output.lines[0, 1:]], lambda at: int(search(at).actions[0])),
            int(output.nodes[0]),
            state.clone(),
            None if np.isnan(values).all() else values,
        )


def searcher(
    game: Game[Any], name: str, policy: TrainedPolicy | None, spec: str, tablebase: bool = False
) -> SearchAgent:
    """An agent that searches `game` with `policy`, or the heuristic. `spec` follows the `@`."""
    if policy:
        policy.check_fits(game, name)
    chosen = SearchSpec.parse(spec).resolved(game, policy, tablebase)
    agent = SearchAgent(name, make_search(game, policy, chosen.algorithm, tablebase), chosen)
    agent.policy = policy
    return agent
