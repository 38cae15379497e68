"""Other libraries, each in the fastest way that we know to get the same outputs from Python."""

import random
from typing import Any

from ludotheque.bench.workloads import BURST, Workload, agent_iter_loop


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
