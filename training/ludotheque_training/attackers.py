"""Training an attacker against a frozen victim, for `exploit`."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from ludotheque.agents.base import Agent, network_of
from ludotheque.agents.policy import PolicyAgent
from ludotheque.agents.searching import SearchAgent
from ludotheque.attacks.search_attack import master_network
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.searches.spec import FORECAST, GUMBEL, SearchSpec, make_search
from ludotheque.support.files import shipped_folder
from ludotheque.support.threads import check_interrupt
from ludotheque.support.yaml_files import read_yaml
from ludotheque_training.run.config import config_from
from ludotheque_training.run.learner import make_learner
from ludotheque_training.run.machine import using_threads
from ludotheque_training.run.settings import Config
from ludotheque_training.run.stopping import StoppedAtOnce, stop_requests

_VICTIM = "victim"
_BUDGETS = {GUMBEL: 64, FORECAST: 1000}


class Trained(NamedTuple):
    """The `attackers` to choose among, and the `steps` that were learnt from."""

    attackers: list[Agent]
    steps: int
    was_interrupted: bool


def _config_for(victim: Agent, has_master: bool, minutes: float, seed: int) -> Config:
    """A master is worth building on. Without one, PPO is the better learner.

    It learns from real games, in which the victim's actions betray its secrets. A search only
    samples those secrets afresh.
    """
    name = "from_master" if has_master else "from_scratch"
    content = read_yaml(shipped_folder("configs") / "attackers" / f"{name}.yaml")
    content |= {
        "opponents": [_VICTIM],
        "max_minutes": minutes,
        "seed": hashed_seed(("learn", seed)),
    }
    if not victim.game.type.has_chance_or_secrets:  # as in the games that will score it
        moves = 0 if victim.game.options["position"] else victim.game.opening_moves
        content["starts"] = [{"opening_moves": moves}]
    return config_from(content, victim.game, {_VICTIM: victim})


def _searching(name: str, policy: TrainedPolicy, victim: Agent) -> Agent:
    """The `policy` with a search in which the victim's network, if it has one, plays the others."""
    game: Game[Any] = victim.game
    is_one_sided = policy.value_meaning(game).is_one_sided
    algorithm = FORECAST if is_one_sided and not game.type.has_chance_or_secrets else GUMBEL
    search = make_search(game, policy, algorithm, opponent=network_of(victim) or policy)
    spec = SearchSpec(_BUDGETS[algorithm], algorithm=algorithm)
    return SearchAgent(f"{name}@{spec}", search, spec)


def train_attackers(
    victim: Agent, minutes: float, seed: int, advance: Callable[[int], object]
) -> Trained:
    """Train against the `victim` for so many `minutes`. `advance` is told of each second."""
    game, master = victim.game, master_network(victim.game)
    config = _config_for(victim, master is not None, minutes, seed)
    steps, seconds, was_interrupted = 0, 0.0, False
    with using_threads(config.threads), closing(make_learner(config, Path())) as learner:
        if master:
            learner.start_from(master)
        learner.begin(0, config.seed)
        try:
            with stop_requests():
                while seconds < 60 * minutes:
                    check_interrupt()
                    began, is_first = time.perf_counter(), not steps
                    steps += learner.update(seconds / 60 / minutes).steps
                    passed = 0.0 if is_first else time.perf_counter() - began  # it compiles
                    advance(int(seconds + passed) - int(seconds))
                    seconds += passed
        except StoppedAtOnce:
            raise
        except KeyboardInterrupt:
            was_interrupted = True
        policy = learner.policy()
    attackers: list[Agent] = [PolicyAgent(game, "learnt", policy)]
    if master:
        attackers += [
            _searching("learnt", policy, victim),
            _searching("master with a model", master, victim),
        ]
    return Trained(attackers, steps, was_interrupted)
