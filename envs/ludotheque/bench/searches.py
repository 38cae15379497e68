"""Searches with a network: ours, and mctx's on Pgx. Each is given a perceptron of the same size."""

from itertools import pairwise
from typing import Any

import numpy as np

import ludotheque
from ludotheque.attacks.guides import master_network
from ludotheque.bench.ours import Workload
from ludotheque.core.chance import CHOICES, generators
from ludotheque.networks.policy import Layers, Policy
from ludotheque.search.base import Search
from ludotheque.search.spec import make_search

SIMULATIONS, WIDTHS = 32, (128, 64)
_GAMES = 256  # at once; the fastest for mctx on a processor
_PLIES = 10  # random moves before the positions that are searched
_NODES = 13_000


def _layers(widths: list[int], rng: np.random.Generator) -> Layers:
    return [
        (
            rng.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32),
            np.zeros(outputs, np.float32),
        )
        for inputs, outputs in pairwise(widths)
    ]


def _random_layers(inputs: int, actions: int) -> tuple[Layers, Layers, Layers]:
    rng = np.random.default_rng(0)
    trunk = _layers([inputs, *WIDTHS], rng)
    return trunk, _layers([WIDTHS[-1], actions], rng), _layers([WIDTHS[-1], 1], rng)


def random_policy(game: ludotheque.Game[Any]) -> Policy:
    """A network for `game` with random weights."""
    trunk, actor, critic = _random_layers(game.observation_size, game.num_actions)
    return Policy(game.name, {}, game.version, "relu", actor, critic, None, trunk, -1.0)


def _set_up(name: str) -> tuple[ludotheque.Batch, Policy]:
    games = ludotheque.batch(name, _GAMES)
    games.reset(seed=0)
    for _ in range(_PLIES):
        games.step(games.random_actions())
    return games, random_policy(games.game)


def _searching(search: Search, states: Any, nodes: int) -> Workload:
    rows, rngs = np.arange(len(states), dtype=np.int64), generators(0, len(states), CHOICES)
    return Workload(lambda: int(search.run(states, rows, rngs, nodes).nodes.sum()))


def compiled(name: str) -> Workload:
    """Gumbel search in the game `name`, as `AGENT@32` and self-play run it."""
    games, policy = _set_up(name)
    return _searching(make_search(games.game, policy, "gumbel"), games.copy_states(), SIMULATIONS)


def batched(name: str) -> Workload:
    """`ludotheque.search` in the game `name`, with a NumPy network on one thread."""
    from threadpoolctl import ThreadpoolController

    (games, policy), pools = _set_up(name), ThreadpoolController()

    def run() -> int:
        with pools.limit(limits=1, user_api="blas"):
            ludotheque.search(games, policy.outputs, SIMULATIONS, seed=0)
        return _GAMES * SIMULATIONS

    return Workload(run)


def alphabeta(master: str | None) -> Workload:
    """In American Dames, from each choice of one game, with the network of the rules `master`.

    A random network would not do, since it is not sparse. With None, the game evaluates.
    """
    game = ludotheque.game("dames", rules="american")
    player, state = ludotheque.agent("heuristic@100", game), game.initial_state(0)
    policy = master_network(ludotheque.game("dames", rules=master)) if master else None
    choices: list[Any] = []
    while not state.is_over and len(choices) < 40:
        if len(state.legal_actions()) > 1:
            choices.append(state.data.copy())
        state.apply(player.act(state))
    search = make_search(game, policy, "alphabeta")
    return _searching(search, np.concatenate(choices), _NODES)


def mctx(name: str) -> Workload:
    """mctx's Gumbel search on Pgx's game `name`, compiled whole."""
    import jax
    import mctx
    import pgx

    jax.config.update("jax_platforms", "cpu")
    env, jnp, keys = pgx.make(name), jax.numpy, jax.random.split(jax.random.key(0), _GAMES)
    states, step = jax.jit(jax.vmap(env.init))(keys), jax.jit(jax.vmap(env.step))
    for key in keys[:_PLIES]:
        states = step(states, jax.random.categorical(key, jnp.log(states.legal_action_mask * 1.0)))
    trunk, (actor,), (critic,) = _random_layers(states.observation[0].size, env.num_actions)

    def network(games: Any) -> tuple[Any, Any]:
        hidden = games.observation.reshape(_GAMES, -1).astype(jnp.float32)
        for weight, bias in trunk:
            hidden = jax.nn.relu(hidden @ weight.T + bias)
        logits = jnp.where(games.legal_action_mask, hidden @ actor[0].T + actor[1], -1e9)
        return logits, jnp.tanh(hidden @ critic[0].T + critic[1])[:, 0]

    def expand(parameters: None, key: Any, actions: Any, games: Any) -> Any:
        after = jax.vmap(env.step)(games, actions)
        logits, values = network(after)
        rewards, goes_on = (
            after.rewards[jnp.arange(_GAMES), games.current_player],
            ~after.terminated,
        )
        found = mctx.RecurrentFnOutput(
            reward=rewards, discount=-1.0 * goes_on, prior_logits=logits, value=values * goes_on
        )
        return found, after

    def search(games: Any, key: Any) -> Any:
        logits, values = network(games)
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=games)
        found = mctx.gumbel_muzero_policy(
            None, key, root, expand, SIMULATIONS, ~games.legal_action_mask
        )
        return found.action, found.action_weights

    compiled_search = jax.jit(search)

    def run() -> int:
        jax.block_until_ready(compiled_search(states, keys[0]))
        return _GAMES * SIMULATIONS

    return Workload(run)
