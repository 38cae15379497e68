"""Trained networks as players: alone, with a search, and as shipped."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ludotheque.agents.analysis import Analysis, line_of
from ludotheque.agents.base import Agent, BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.agents.perfect import PerfectAgent
from ludotheque.core import arrays, rules
from ludotheque.core.batch import check_state
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.jit.compiler import FloatTable, Ints, States
from ludotheque.networks.base import Tensor, TrainedPolicy
from ludotheque.networks.policy import Policy
from ludotheque.searches.alphabeta import MOST_NODES, AlphaBetaSearch
from ludotheque.searches.base import Returns, Search, SearchOutput, within_bounds
from ludotheque.searches.batched import BatchedSearch
from ludotheque.searches.spec import SearchSpec, make_search
from ludotheque.searches.stack import blank_memory
from ludotheque.support.errors import InputError, shorten


def _evaluate(states: States) -> float:
    return rules.evaluate(states[0], states[0].player)


def _bounded(states: States, value: float, returns: Returns) -> float:
    return within_bounds(value, states[0], states[0].player, returns)


def samples_by_default(game: Game[Any]) -> bool:
    """Whether a policy for `game` is played by its probabilities, unless the user says otherwise.

    With hidden information, good play is mixed, and its likeliest action alone is easy to beat.
    """
    return game.type.has_secrets and not game.solo


class PolicyAgent(BuiltInAgent):
    """Draws from a policy's probabilities or plays its likeliest action, as `sample` says."""

    policy: TrainedPolicy
    concurrency = "batches"

    def __init__(
        self, game: Game[Any], name: str, policy: TrainedPolicy, sample: bool | None = None
    ) -> None:
        policy.check_fits(game, name)
        super().__init__(game, name)
        self.policy = policy
        sample = policy.samples if sample is None else sample  # an exported file may say
        self.samples: bool = samples_by_default(game) if sample is None else bool(sample)

    def probabilities(self, observations: Any, masks: Any) -> Tensor:
        """The policy's probabilities, for one observation or a batch. Illegal actions get zero."""
        return self.policy.probabilities(observations, masks)

    def values(self, observations: Any) -> Tensor:
        """The critic's estimate of the return, for one observation or a batch."""
        return self.policy.values(observations)

    def analyse(self, state: State) -> Analysis:
        """The policy's probabilities, and the value that a search would take from it."""
        check_state(self.game, state)

        def chances(position: State) -> Tensor:
            return self.probabilities(position.observe(), position.action_mask())

        weights = chances(state)
        action = int(weights.argmax())
        if self.policy.value_meaning(self.game).predicts_return:
            value = self.game.kernels[_bounded](
                state.data, float(self.values(state.observe())), Returns.of(self.game)
            )
        else:
            world = state.resample_hidden(state.current_player, 0)
            value = self.game.kernels[_evaluate](world.data)
        line = line_of(state, [action], lambda position: int(chances(position).argmax()))
        return Analysis(action, value, weights, line, 1, state.clone())

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        observations, masks = arrays.observe(self.game, games.states, rows)
        if self.samples:
            chances = self.probabilities(observations, masks)
            actions[rows] = weighted_choice(chances, fractions(games.rngs, rows))
        else:
            actions[rows] = self.policy.logits(observations, masks).argmax(axis=1)

    def action_chances(self, games: LiveGames, rows: Ints) -> FloatTable:
        logits = self.policy.logits(*arrays.observe(self.game, games.states, rows))
        if not self.samples:
            certain: FloatTable = np.eye(logits.shape[1]).take(logits.argmax(axis=1), axis=0)
            return certain
        weights: FloatTable = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights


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


BASELINES_FOLDER = Path(__file__).parent.parent / "baselines"
MASTERS_FOLDER = Path(__file__).parent.parent / "masters"
_NEVER = -1e4  # a logit; it is finite, since searches refuse networks whose outputs are not


def baseline_for(game: Game[Any]) -> Policy:
    """The policy of the agent `baseline` for `game`."""
    if policy := nearest_policy(BASELINES_FOLDER, game):
        return policy
    raise InputError(f"no baseline is shipped for {game!r}; train one, or use 'heuristic'")


def _untrained_actions(game: Game[Any], policy: TrainedPolicy) -> set[int]:
    """The actions that can be legal in `game`, but never were while `policy` was trained."""
    return set(type(game)(**policy.options).unused_actions) - set(game.unused_actions)


def nearest_policy(folder: Path, game: Game[Any]) -> Policy | None:
    """Of the policies in `folder` that fit the shape of `game`, the one that suits it best.

    A network's outputs for actions that it never met are arbitrary, and so is its judgement of the
    positions that they allow. So the fewest such actions count first. A policy for the default
    options then goes before one that specialises in other options than the game's.
    """
    fitting = []
    for path in sorted(folder.glob(f"{game.name}*.safetensors")):
        policy = Policy.load(path)
        try:
            policy.check_fits(game, path.stem)
        except InputError:
            continue
        fitting.append(policy)

    def distance(policy: Policy) -> tuple[int, int, int]:
        trained_on = type(game)(**policy.options)
        differing = {name for name, it in game.options.items() if trained_on.options[name] != it}
        specialities = differing.intersection(trained_on.changed_options())
        return len(_untrained_actions(game, policy)), len(specialities), len(differing)

    if nearest := min(fitting, key=distance, default=None):
        _rule_out(nearest, sorted(_untrained_actions(game, nearest)))
    return nearest


def _rule_out(policy: Policy, actions: list[int]) -> None:
    """Make a freshly loaded `policy`, and any search that it guides, avoid these `actions`."""
    weights, biases = policy.actor[-1]
    weights[actions], biases[actions] = 0.0, _NEVER


def master(game: Game[Any], sample: bool) -> Agent:
    """The master of `game`, with no search. With `sample`, a network draws its actions."""
    if policy := nearest_policy(MASTERS_FOLDER, game):
        # The masters were trained on a mix of these options, of which their files name one.
        policy.options.update({name: game.options[name] for name in game.mixable_options})
        return PolicyAgent(game, "master", policy, sample)
    if (solver := game.solver()) and solver.is_whole:
        return PerfectAgent(game, "master")
    raise InputError(f"no master is shipped for {game!r}; train one with `algorithm: alphazero`")


def master_searcher(alone: Agent, name: str, budget: str) -> Agent:
    """Add a search to the master that plays `alone`, unless that plays perfectly already."""
    if alone.policy is None:
        SearchSpec.parse(budget)
        return PerfectAgent(alone.game, name)
    return searcher(alone.game, name, alone.policy, budget, tablebase=True)
