"""Training an attacker against a frozen victim, for `exploit`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ludotheque.agents.base import Agent, network_of
from ludotheque.agents.policy import PolicyAgent, SearchAgent
from ludotheque.attacks.search_attack import master_network
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.searches.spec import FORECAST, GUMBEL, SearchSpec, make_search
from ludotheque.support.files import shipped_folder
from ludotheque_training.run.config import config_from
from ludotheque_training.run.config_files import read_content
from ludotheque_training.run.settings import Config
from ludotheque_training.run.trainer import learn

_VICTIM = "victim"
_BUDGETS = {GUMBEL: 64, FORECAST: 1000}


class Trained(NamedTuple):
    """The `attackers` to choose among, and the `steps` that were learnt from."""

    attackers: list[Agent]
    steps: int
    was_interrupted: bool


def _config_for(victim: Agent, has_master: bool, minutes: float, seed: int) -> Config:
    """Return a config that trains the master further if there is one, and otherwise runs PPO.

    PPO learns from real games, in which the victim's actions betray its hidden information. A
    search only samples that information afresh.
    """
    name = "from_master" if has_master else "hosted" if victim.game.is_hosted else "from_scratch"
    content = read_content(shipped_folder("configs") / "attackers" / f"{name}.yaml")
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
    victim: Agent, minutes: float, seed: int, report_seconds: Callable[[float], object]
) -> Trained:
    """Train against the `victim` for some `minutes`, reporting the time used after each update."""
    game, master = victim.game, master_network(victim.game)
    config = _config_for(victim, master is not None, minutes, seed)
    learnt = learn(config, on_update=lambda progress: report_seconds(progress.seconds))
    # A best response need not mix its actions, even with hidden information.
    attackers: list[Agent] = [PolicyAgent(game, "learnt", learnt.policy, sample=False)]
    if master:
        attackers += [
            _searching("learnt", learnt.policy, victim),
            _searching("master with a model", master, victim),
        ]
    return Trained(attackers, learnt.steps, learnt.was_interrupted)
