"""Our side of each comparison.

A workload is a function that sets things up and returns a `Workload`. Its `run` does a short burst
of work, and says how many steps that was.
"""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import ludotheque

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
    from ludotheque_training.ppo.speed import training_burst

    return Workload(training_burst(is_native))
