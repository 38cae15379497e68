"""Our side of each benchmark.

Each function sets things up and returns a `Workload`.
"""

import random
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ludotheque
from ludotheque.agents.policy import PolicyAgent
from ludotheque.attacks.exact import exploitability
from ludotheque.attacks.search_attack import master_network
from ludotheque.core.chance import CHOICES, generators
from ludotheque.games import make_game
from ludotheque.networks.policy import Layers, Policy
from ludotheque.searches.base import Search
from ludotheque.searches.spec import make_search
from ludotheque.solving.equilibrium import discounted_cfr
from ludotheque.solving.game_tree import tree_of

BURST = 1000
SIMULATIONS, WIDTHS = 32, (128, 64)
SEARCHED_GAMES = 256  # at once; the fastest for mctx on a processor
PLIES = 10  # random moves before the positions that are searched
_NODES = 13_000
LEDUC_STATES = 9457  # in OpenSpiel's tree; both sides count these, so as to compare whole measures
EXPLOITABILITY = 0.001  # at which a solver of poker stops
_ENTRY = """import os, sys, ludotheque
class Entry(ludotheque.Agent):
    def act(self, state):
        legal = state.legal_actions()
        {}
"""
_FAULTS = ("while True: pass", "raise ValueError", "return -1", "sys.exit(0)", "os._exit(9)")


class Workload(NamedTuple):
    """`run` does a short burst of work, and returns how many steps that was."""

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


def _layers(widths: list[int], rng: np.random.Generator) -> Layers:
    return [
        (
            rng.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32),
            np.zeros(outputs, np.float32),
        )
        for inputs, outputs in pairwise(widths)
    ]


def random_layers(inputs: int, actions: int) -> tuple[Layers, Layers, Layers]:
    rng = np.random.default_rng(0)
    trunk = _layers([inputs, *WIDTHS], rng)
    return trunk, _layers([WIDTHS[-1], actions], rng), _layers([WIDTHS[-1], 1], rng)


def random_policy(game: ludotheque.Game[Any]) -> Policy:
    """A network for `game` with random weights."""
    trunk, actor, critic = random_layers(game.observation_size, game.num_actions)
    return Policy(game.name, {}, game.version, "relu", actor, critic, None, trunk, -1.0)


def _positions_and_policy(name: str) -> tuple[ludotheque.Batch, Policy]:
    games = ludotheque.batch(name, SEARCHED_GAMES)
    games.reset(seed=0)
    for _ in range(PLIES):
        games.step(games.random_actions())
    return games, random_policy(games.game)


def _searching(search: Search, states: Any, nodes: int) -> Workload:
    rows, rngs = np.arange(len(states), dtype=np.int64), generators(0, len(states), CHOICES)
    return Workload(lambda: int(search.run(states, rows, rngs, nodes).nodes.sum()))


def gumbel(name: str) -> Workload:
    """Gumbel search in the game `name`, as `AGENT@32` and self-play run it."""
    games, policy = _positions_and_policy(name)
    return _searching(make_search(games.game, policy, "gumbel"), games.copy_states(), SIMULATIONS)


def gumbel_in_numpy(name: str) -> Workload:
    """`ludotheque.search` in the game `name`, with a NumPy network on one thread."""
    from threadpoolctl import ThreadpoolController

    (games, policy), pools = _positions_and_policy(name), ThreadpoolController()

    def run() -> int:
        with pools.limit(limits=1, user_api="blas"):
            ludotheque.search(games, policy.outputs, SIMULATIONS, seed=0)
        return SEARCHED_GAMES * SIMULATIONS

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


def best_responses(name: str) -> Workload:
    """The exact best responses to a network. Each measure also runs that network."""
    from threadpoolctl import ThreadpoolController

    game, pools = make_game(name), ThreadpoolController()
    agent = PolicyAgent(game, "policy", random_policy(game), sample=True)

    def run() -> int:
        with pools.limit(limits=1, user_api="blas"):  # as the peer; idle threads burn CPU time
            exploitability(agent)
        return LEDUC_STATES

    return Workload(run)


def equilibrium(name: str) -> Workload:
    """A step is one whole solution of the game, whose tree is already built."""
    tree = tree_of(make_game(name))

    def run() -> int:
        discounted_cfr(tree, EXPLOITABILITY)
        return 1

    return Workload(run)


class _FirstLegal(ludotheque.Agent):
    def act(self, state: ludotheque.State) -> int:
        return state.legal_actions()[0]


def match(bank: float | None) -> Workload:
    """A step is a move of a Python agent. With a `bank` of time, it has a process of its own."""

    def run() -> int:
        report = ludotheque.evaluate("dames", [_FirstLegal, "random"], 200, bank=bank)
        return round(report.games * report.mean_moves / 2)

    return Workload(run)


def league(entries: int) -> Workload:
    """A step is a game of a timed tournament between agents in files, five of which are faulty."""
    sound = (f"return legal[{index} % len(legal)]" for index in range(entries - len(_FAULTS)))
    bodies = [*_FAULTS, *sound]

    def run() -> int:
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"entry{index}.py") for index in range(entries)]
            for file, body in zip(files, bodies, strict=True):
                file.write_text(_ENTRY.format(body), "utf-8")
            ludotheque.tournament("cat_and_mouse", files, 2, move_time=0.1, out=Path(folder, "out"))
        return entries * (entries - 1)

    return Workload(run)
