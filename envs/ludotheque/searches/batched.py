"""Gumbel tree search over many games at once, with one call of a Python network a simulation."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.core import arrays, flow, rules
from ludotheque.core.batch import Batch, check_state
from ludotheque.core.chance import CHOICES, generators
from ludotheque.core.state import State
from ludotheque.core.validation import vet_rules
from ludotheque.jit.compiler import ByteTable, Float32Table, FloatTable, Ints, Observations, States
from ludotheque.jit.fields import PLAYING
from ludotheque.networks.base import NotFiniteError
from ludotheque.networks.compiled import no_network
from ludotheque.searches import gumbel
from ludotheque.searches.base import SearchOutput, value_columns
from ludotheque.searches.gumbel import MOST_SIMULATIONS, TreeSearch
from ludotheque.searches.tree import Forest, TreeSettings, report
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import number, whole_number
from ludotheque.support.threads import check_interrupt

BatchedNetwork = Callable[[Any, Any], tuple[Any, Any]]
_MOST_BYTES_AT_ONCE = 1 << 29  # more games than fit are searched in several batches
_BYTES_PER_NODE, _BYTES_PER_ACTION = 128, 96  # roughly, besides the states
_MOST_HOSTED_NODES = 4096  # so that their live objects stay in the host's cache
_ALL_FINITE = -1


def _begin(
    states: States, rows: Ints, rngs: Ints, forest: Forest, seen: Observations, masks: ByteTable
) -> None:
    for tree in range(len(rows)):
        state = states[rows[tree]]
        gumbel.start_tree(forest, tree, state, rngs, rows[tree])
        rules.observe(state, state.player, seen[tree])
        flow.write_mask(state, state.player, masks[tree])


def _simulate(
    forest: Forest,
    logits: Float32Table,
    values: FloatTable,
    seen: Observations,
    masks: ByteTable,
    output: SearchOutput,
) -> int:
    """Take the network's answers, then go down to the next leaves.

    It returns the first row whose answer is not finite. A leaf that is over leaves its row as it
    was, so that the network always sees real positions.
    """
    for tree in range(len(forest.trees)):
        leaf = forest.trees[tree].leaf
        state = forest.states[leaf]
        if state.status == PLAYING:
            player, total = gumbel.observer(forest, tree, state), 0.0
            gumbel.set_leaf_values(forest, leaf, values[tree], values.shape[1], player)
            for seats_on in range(values.shape[1]):
                total += values[tree, seats_on]
            action = flow.next_legal(state, flow.NO_ACTION)
            while action != flow.NO_ACTION and player == state.player:
                forest.logits[action] = logits[tree, action]
                total += logits[tree, action]
                action = flow.next_legal(state, action)
            if not np.isfinite(total):
                return tree
        gumbel.back_up(forest, tree)
        if forest.trees[tree].simulations == forest.simulations:
            report(forest, tree, output, tree)
        elif gumbel.select_leaf(forest, tree, forest.opponent):
            state = forest.states[forest.trees[tree].leaf]
            player = gumbel.observer(forest, tree, state)
            rules.observe(state, player, seen[tree])
            if player == state.player:
                flow.write_mask(state, player, masks[tree])
    return _ALL_FINITE


def _as_array(what: str, given: Any, dtype: Any, *shapes: tuple[int, ...]) -> NDArray[Any]:
    try:
        plain = given.detach().cpu().float() if hasattr(given, "detach") else given
        array = np.asarray(plain, dtype, order="C")
    except (TypeError, ValueError):
        raise InputError(f"the network's {what} are not numbers: {shorten(given, 60)}") from None
    if array.shape not in shapes:
        raise InputError(f"the network's {what} have shape {array.shape}, not {shapes[0]}")
    return array


@dataclass(frozen=True)
class BatchedSearch(TreeSearch):
    """Its `network(observations, masks)` gives logits and values, and is called from Python."""

    network: BatchedNetwork = field(kw_only=True)

    def _ask(self, seen: Observations, masks: ByteTable) -> tuple[Float32Table, FloatTable]:
        answer, count = self.network(seen.copy(), masks.copy()), len(seen)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise InputError(f"the network must return (logits, values), not {shorten(answer, 60)}")
        shapes = (count,), (count, 1), (count, value_columns(self.game))
        values = _as_array("values", answer[1], np.float64, *shapes).reshape(count, -1)
        kind = self.game.type
        is_enough = kind.is_zero_sum or kind.has_secrets or self.settings.is_one_sided
        is_enough = is_enough or self.settings.heuristic_share == 1
        if values.shape[1] < kind.players and not is_enough:
            raise InputError(
                f"the payoffs of {self.game.name} do not add up to zero, so the network must "
                f"give a value for each player, in shape {shapes[-1]}"
            )
        return _as_array("logits", answer[0], np.float32, masks.shape), values

    def _grow(
        self, states: States, rows: Ints, rngs: Ints, simulations: int, seconds: float
    ) -> SearchOutput | None:
        game, deadline = self.game, time.perf_counter() + seconds
        output = SearchOutput.blank(game, len(rows))
        tree_bytes = (simulations + 1) * (states.itemsize + _BYTES_PER_NODE)
        tree_bytes += game.num_actions * _BYTES_PER_ACTION
        most_trees = _MOST_BYTES_AT_ONCE // tree_bytes
        if game.is_hosted:
            most_trees = min(most_trees, _MOST_HOSTED_NODES // simulations)
        parts = math.ceil(len(rows) / max(most_trees, 1))
        at_once = math.ceil(len(rows) / parts)
        # A shorter last part keeps some rows of the one before, so the network sees one shape.
        seen = np.empty((at_once, game.observation_size), game.observation_dtype)
        masks = np.empty((at_once, game.num_actions), np.bool_)
        for first in range(0, len(rows), at_once):
            part = SearchOutput._make(column[first : first + at_once] for column in output)
            forest = Forest.reserve(
                game, len(part.actions), simulations, 0, self.settings, no_network(game)
            )
            game.kernels[_begin](states, rows[first : first + at_once], rngs, forest, seen, masks)
            for _ in range(simulations + 1):
                check_interrupt()
                if time.perf_counter() > deadline:
                    return None
                forest, answers = forest.with_room_for_a_leaf_each(), self._ask(seen, masks)
                tree = game.kernels[_simulate](forest, *answers, seen, masks, part)
                if tree != _ALL_FINITE:
                    leaf: Any = forest.trees[tree]
                    position = arrays.state_at(game, forest.states, leaf["leaf"]).text()
                    raise NotFiniteError(
                        f"the network gave NaN or an infinity, as a value or a legal action's "
                        f"logit, in {position}"
                    )
        return output


class SearchResult(NamedTuple):
    """What `search` found, with a row for each state.

    `actions` holds the actions to play. `weights`, of shape `(n, num_actions)`, is the improved
    policy. `values` is the mover's expected reward. Train a network on those last two.
    """

    actions: NDArray[np.int64]
    weights: NDArray[np.float32]
    values: NDArray[np.float32]


def _from_torch(module: Any) -> BatchedNetwork:
    torch = sys.modules["torch"]
    device = next((each.device for each in module.parameters()), "cpu")

    def network(observations: Any, masks: Any) -> Any:
        with torch.no_grad():
            return module(torch.from_numpy(observations).to(device, torch.float32))

    return network


def search(
    states: Sequence[State] | Batch,
    network: BatchedNetwork,
    simulations: int = 32,
    seed: int | None = None,
    *,
    gumbel_scale: float = 1.0,
) -> SearchResult:
    """Run Gumbel tree search from many positions at once, and return a `SearchResult`.

    `states` is a `Batch` or a list of unfinished states, and is not changed. `network` is called
    with NumPy arrays of observations (as the game gives them) and masks (`bool`), once at first
    and once for each simulation. A `torch.nn.Module` gets only the observations, as `float32`.

    It returns logits `(n, actions)` and values `(n,)`, as arrays or tensors. A value is the reward
    still to come for the player whose observation it is, and is clipped to the game's bounds.
    Values `(n, players)` have that player first, and the others in turn order.

    Row `i` uses the seed `seed + i`. With no seed, a `Batch` supplies the random numbers, and a
    list gets fresh ones. `gumbel_scale=0` picks the best action instead of sampling.
    """
    if isinstance(states, Batch):
        game, data = states.game, states.copy_states()
    elif isinstance(states, Sequence) and states and isinstance(states[0], State):
        game = states[0].game
        for state in states:
            check_state(game, state)
        data = np.concatenate([state.data for state in states])
    else:
        raise InputError(f"states must be a Batch or a list of states, not {shorten(states, 60)}")
    game.require_copies("ludotheque.search")
    vet_rules(game)
    if not callable(network):
        raise InputError(f"network must be a function, not {shorten(network, 60)}")
    if "torch" in sys.modules and isinstance(network, sys.modules["torch"].nn.Module):
        network = _from_torch(network)
    scale = number(1, 0, 100, "").check("gumbel_scale", gumbel_scale)
    simulations = whole_number("simulations", simulations, 1, MOST_SIMULATIONS)
    rows = np.arange(len(data), dtype=np.int64)
    if seed is None and isinstance(states, Batch):
        rngs = states.new_generators()
    else:
        rngs = generators(seed, len(data), CHOICES)
    settings = TreeSettings(gumbel_scale=float(scale), discount=1.0, least_spread=1e-8)
    found = BatchedSearch(game, settings, network=network).run(data, rows, rngs, simulations)
    movers = arrays.progress(game, data)[1]
    return SearchResult(found.actions, found.weights, found.values[rows, movers])
