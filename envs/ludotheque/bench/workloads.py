"""The timed work of environments, searches and best responses.

A workload is a function that sets things up and returns a `Workload`. Its `run` does a short burst
of work, and says how many steps that was.

A step is one state of OpenSpiel's tree, so that the two rates compare whole measures.
"""

import random
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import ludotheque
from ludotheque.agents.policy import PolicyAgent
from ludotheque.attacks.best_response import gains_against
from ludotheque.attacks.game_tree import tree_of
from ludotheque.attacks.search_attack import master_network
from ludotheque.attacks.strategies import strategy_of
from ludotheque.core.chance import CHOICES, generators
from ludotheque.games import make_game
from ludotheque.networks.policy import Layers, Policy
from ludotheque.searches.base import Search
from ludotheque.searches.spec import make_search

BURST = 1000


class Workload(NamedTuple):
    run: Callable[[], int]
    moves_per_step: float = 1.0


def _moves_per_step(game: ludotheque.Game[Any]) -> float:
    rng, whole = random.Random(0), []
    for seed in range(100):
        state = game.initial_state(seed)
        while not state.is_over:
            state.apply(rng.choice(state.legal_actions()))
            whole.append(not state.mid_move)
    return float(np.mean(whole))


def batch(name: str, num_envs: int = 1024, threads: int = 1, **options: Any) -> Workload:
    games = ludotheque.batch(name, num_envs, threads, reuse_buffers=True, **options)
    games.reset(seed=0)

    def run() -> int:
        for _ in range(20):
            games.step(games.random_actions())
        return 20 * num_envs

    return Workload(run, _moves_per_step(games.game))


def output_only(name: str, num_envs: int = 1024, **options: Any) -> Workload:
    """The limit of any implementation: only filling the arrays that a step returns."""
    outputs = [*ludotheque.batch(name, num_envs, **options).reset(seed=0), np.empty(num_envs)]
    memory = np.empty(sum(array.nbytes for array in outputs), np.uint8)

    def run() -> int:
        for _ in range(20):
            memory.fill(1)
        return 20 * num_envs

    return Workload(run)


def state(name: str, **options: Any) -> Workload:
    game, draw = ludotheque.game(name, **options), random.Random(0).random
    current = game.initial_state(0)

    def run() -> int:
        nonlocal current
        for step in range(BURST):
            legal = current.legal_actions()
            current.observe()
            current.action_mask()
            current.apply(legal[int(draw() * len(legal))])
            if current.is_over:
                current = game.initial_state(step)
        return BURST

    return Workload(run, _moves_per_step(game))


def agent_iter_loop(env: Any) -> Workload:
    """PettingZoo's standard loop, for our environments and for its own."""
    draw = random.Random(0).random
    env.reset(seed=0)

    def run() -> int:
        steps = 0
        while steps < BURST:
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    legal = observation["action_mask"].nonzero()[0]
                    env.step(legal[int(draw() * len(legal))])
                    steps += 1
        return steps

    return Workload(run)


def aec(name: str, **options: Any) -> Workload:
    env = ludotheque.env(name, **options)
    return Workload(agent_iter_loop(env).run, _moves_per_step(env.game))


def mcts(name: str, **options: Any) -> Workload:
    game = ludotheque.game(name, **options)
    agent, start = ludotheque.agent(f"mcts:{BURST}", game), game.initial_state(0)

    def run() -> int:
        agent.act(start)
        return BURST

    return Workload(run)


def training(is_native: bool) -> Workload:
    from ludotheque_training.ppo.learner import training_burst

    return Workload(training_burst(is_native))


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


_STATES = 9457


def ours(name: str) -> Workload:
    """In the game `name`. Each measure also runs the network on every information state."""
    from threadpoolctl import ThreadpoolController

    game, pools = make_game(name), ThreadpoolController()
    tree, agent = tree_of(game), PolicyAgent(game, "policy", random_policy(game), sample=True)

    def run() -> int:
        with pools.limit(limits=1, user_api="blas"):  # as the peer; idle threads burn CPU time
            gains_against(tree, strategy_of(tree, agent).chances)
        return _STATES

    return Workload(run)


def open_spiel() -> Workload:
    """Its C++ best responses to a table of chances, which keep their trees between measures."""
    import pyspiel

    game = pyspiel.load_game("leduc_poker")
    policy, start = pyspiel.GetRandomPolicy(game, 0), game.new_initial_state().history_str()
    responses = [pyspiel.TabularBestResponse(game, seat, policy) for seat in range(2)]

    def run() -> int:
        for response in responses:
            response.set_policy(policy)
            response.value(start)
        return _STATES

    return Workload(run)
