"""Other libraries, each in the fastest way that we know to get the same outputs from Python."""

import random
from typing import Any

from ludotheque.bench.workloads import (
    BURST,
    EXPLOITABILITY,
    LEDUC_STATES,
    PLIES,
    SEARCHED_GAMES,
    SIMULATIONS,
    Workload,
    agent_iter_loop,
    random_layers,
)


def _spiel_moves_per_step(game: Any) -> float:
    """A move is whole when the turn passes, or the game ends."""
    rng, steps, moves = random.Random(0), 0, 0
    for _ in range(30):
        state = game.new_initial_state()
        while not state.is_terminal():
            mover = state.current_player()
            state.apply_action(rng.choice(state.legal_actions()))
            steps += mover >= 0
            moves += mover >= 0 and state.current_player() != mover
    return moves / steps


def open_spiel(name: str) -> Workload:
    """It writes into one reused observation and mask. Dice are thrown, and count as no step."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, draw = pyspiel.load_game(name), random.Random(0).random
    write_observation = make_observation(game).set_from
    blank = bytes(game.num_distinct_actions())
    mask = bytearray(blank)  # NumPy can view it for free, and Python fills it faster
    state, terminal = game.new_initial_state(), int(pyspiel.PlayerId.TERMINAL)

    def run() -> int:
        nonlocal state
        steps = 0
        while steps < BURST:
            player = state.current_player()
            if player == terminal:
                state = game.new_initial_state()
                continue
            legal = state.legal_actions()
            if player >= 0:
                write_observation(state, player)
                mask[:] = blank
                for action in legal:
                    mask[action] = 1
                steps += 1
            state.apply_action(legal[int(draw() * len(legal))])
        return steps

    return Workload(run, _spiel_moves_per_step(game))


def open_spiel_mcts(name: str) -> Workload:
    import pyspiel

    game = pyspiel.load_game(name)
    one_playout = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, one_playout, 2.0, BURST, 1000, False, 0, False)
    start = game.new_initial_state()

    def run() -> int:
        bot.step(start)
        return BURST

    return Workload(run)


def pgx(name: str, num_envs: int = 1024) -> Workload:
    """One compiled call for the choice, the step and the resets. JAX may use every core."""
    import jax
    import pgx

    jax.config.update("jax_platforms", "cpu")
    env, jnp = pgx.make(name), jax.numpy
    key = jax.random.key(0, impl="rbg")
    starts = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), num_envs))

    def advance(states: Any, key: Any) -> Any:
        key, choice = jax.random.split(key)
        uniforms = jax.random.uniform(choice, states.legal_action_mask.shape, minval=1e-6)
        states = jax.vmap(env.step)(states, jnp.argmax(uniforms * states.legal_action_mask, axis=1))

        def restarted(start: Any, current: Any) -> Any:
            ended = states.terminated.reshape((-1,) + (1,) * (current.ndim - 1))
            return jnp.where(ended, start, current)

        return jax.tree.map(restarted, starts, states), key, states.rewards

    step = jax.jit(advance, donate_argnums=0)
    states = jax.tree.map(jnp.copy, starts)

    def run() -> int:
        nonlocal states, key
        for _ in range(20):
            states, key, _ = step(states, key)
        states.observation.block_until_ready()
        return 20 * num_envs

    return Workload(run)


def petting_zoo(name: str) -> Workload:
    import pettingzoo
    import pygame  # noqa: F401  # its games need this, and `make` would hide that it is missing

    return agent_iter_loop(pettingzoo.make("aec", name))


def mctx(name: str) -> Workload:
    """mctx's Gumbel search on Pgx's game `name`, compiled whole."""
    import jax
    import mctx
    import pgx

    jax.config.update("jax_platforms", "cpu")
    env, jnp, keys = pgx.make(name), jax.numpy, jax.random.split(jax.random.key(0), SEARCHED_GAMES)
    states, step = jax.jit(jax.vmap(env.init))(keys), jax.jit(jax.vmap(env.step))
    for key in keys[:PLIES]:
        states = step(states, jax.random.categorical(key, jnp.log(states.legal_action_mask * 1.0)))
    trunk, (actor,), (critic,) = random_layers(states.observation[0].size, env.num_actions)

    def network(games: Any) -> tuple[Any, Any]:
        hidden = games.observation.reshape(SEARCHED_GAMES, -1).astype(jnp.float32)
        for weight, bias in trunk:
            hidden = jax.nn.relu(hidden @ weight.T + bias)
        logits = jnp.where(games.legal_action_mask, hidden @ actor[0].T + actor[1], -1e9)
        return logits, jnp.tanh(hidden @ critic[0].T + critic[1])[:, 0]

    def expand(parameters: None, key: Any, actions: Any, games: Any) -> Any:
        after = jax.vmap(env.step)(games, actions)
        logits, values = network(after)
        rewards, goes_on = (
            after.rewards[jnp.arange(SEARCHED_GAMES), games.current_player],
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
        return SEARCHED_GAMES * SIMULATIONS

    return Workload(run)


def open_spiel_best_responses() -> Workload:
    """Its C++ best responses to a table of probabilities. They keep their trees."""
    import pyspiel

    game = pyspiel.load_game("leduc_poker")
    policy, start = pyspiel.GetRandomPolicy(game, 0), game.new_initial_state().history_str()
    responses = [pyspiel.TabularBestResponse(game, seat, policy) for seat in range(2)]

    def run() -> int:
        for response in responses:
            response.set_policy(policy)
            response.value(start)
        return LEDUC_STATES

    return Workload(run)


def open_spiel_equilibrium() -> Workload:
    """Its C++ CFR+. How many iterations it needs is found beforehand, and that is not timed."""
    import pyspiel

    game = pyspiel.load_game("leduc_poker")
    trial, iterations = pyspiel.CFRPlusSolver(game), 0
    while iterations % 10 or pyspiel.exploitability(game, trial.average_policy()) > EXPLOITABILITY:
        trial.evaluate_and_update_policy()
        iterations += 1

    def run() -> int:
        solver = pyspiel.CFRPlusSolver(game)
        for _ in range(iterations):
            solver.evaluate_and_update_policy()
        return 1

    return Workload(run)
