"""AGENT@N: a search over a policy's network, or over the game's own heuristic."""

from dataclasses import replace
from typing import Any

import numpy as np

from ludotheque.agents.analysis import Analysis, line_of
from ludotheque.agents.base import BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.core import arrays
from ludotheque.core.batch import check_state
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import Ints, States
from ludotheque.networks.base import TrainedPolicy
from ludotheque.searches.alphabeta import MOST_NODES, AlphaBetaSearch
from ludotheque.searches.base import Search, SearchOutput
from ludotheque.searches.batched import BatchedSearch
from ludotheque.searches.spec import SearchSpec, make_search
from ludotheque.searches.stack import blank_memory
from ludotheque.support.errors import InputError, shorten

_OVERRUN = 3.0  # see `DepthSettings`; a teacher needs none, since it explores anyway


class SearchAgent(BuiltInAgent):
    """Searches wherever several actions are legal. Alpha-beta keeps a memory of each game."""

    def __init__(self, name: str, search: Search, spec: SearchSpec) -> None:
        if spec.nodes > search.most_nodes:
            raise InputError(
                f"{shorten(name)} asks for more than this search's limit of "
                f"{search.most_nodes:,} positions"
            )
        super().__init__(search.game, name)
        if isinstance(search, AlphaBetaSearch):
            search = search.with_settings(overrun=_OVERRUN)
        self.search, self._spec, self.search_text = search, spec, str(spec)
        self.concurrency = "batches" if isinstance(search, BatchedSearch) else "rows"

    def _run(self, search: Search, states: States, rows: Ints, rngs: Ints) -> SearchOutput:
        if self._spec.nodes:
            return search.run(states, rows, rngs, self._spec.nodes)
        return search.run_for(states, rows, rngs, self._spec.seconds)

    def run(self, games: LiveGames, rows: Ints) -> SearchOutput:
        """Search these `rows` of `games` within the budget."""
        if not self._spec.nodes and len(rows) > 1:  # each has its own clock
            each = (self.run(games, row) for row in rows[:, None])
            return SearchOutput._make(map(np.concatenate, zip(*each, strict=True)))
        if not isinstance(self.search, AlphaBetaSearch):
            return self._run(self.search, games.states, rows, games.rngs)
        slots = [games.slot(row) for row in rows.tolist()]
        movers = arrays.progress(self.game, games.states[rows])[1].tolist()
        keys = [(self.name, "alphabeta", mover) for mover in movers]
        # These are copies, so that a copy of a slot is not changed by its original's next move.
        blank = blank_memory(self._spec.nodes or MOST_NODES)
        memories = np.stack([slot.get(key, blank) for slot, key in zip(slots, keys, strict=True)])
        output = self._run(replace(self.search, memories=memories), games.states, rows, games.rngs)
        for slot, key, memory in zip(slots, keys, memories, strict=True):
            slot[key] = memory.copy()
        return output

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        masks = arrays.observe(self.game, games.states, rows)[1]
        actions[rows] = masks.argmax(axis=1)
        if len(choosing := rows[masks.sum(axis=1) > 1]):
            actions[choosing] = self.run(games, choosing).actions

    def analyse(self, state: State) -> Analysis:
        """The search that `act` would make now. It does not advance the agent's random numbers."""
        check_state(self.game, state)

        def search(position: State) -> SearchOutput:
            games = LiveGames.of(position, self._rngs_outside_matches.copy())
            return self.run(games, games.rows)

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


def _with_tablebase(search: Search, pieces: int) -> Search:
    if not isinstance(search, AlphaBetaSearch) or not search.solver:
        raise InputError("pieces= needs the search alphabeta, and a game with endgame tablebases")
    search.solver.search_table_of(pieces)  # refuses a missing table before any game begins
    return replace(search, pieces=pieces)


def searcher(
    game: Game[Any], name: str, policy: TrainedPolicy | None, spec: str, tablebase: bool = False
) -> SearchAgent:
    """An agent that searches `game` with `policy`, or the heuristic. `spec` follows the `@`."""
    game.require_copies(name)
    if policy:
        policy.check_fits(game, name)
    asked = SearchSpec.parse(spec)
    tablebase = tablebase or asked.pieces is not None
    chosen = asked.resolved(game, policy, tablebase)
    search = make_search(game, policy, chosen.algorithm, tablebase)
    if chosen.pieces:
        search = _with_tablebase(search, chosen.pieces)
    agent = SearchAgent(name, search, chosen)
    agent.policy = policy
    return agent
