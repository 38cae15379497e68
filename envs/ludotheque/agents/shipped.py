"""The agents `baseline` and `master`, whose trained policies ship with the package."""

from pathlib import Path
from typing import Any

from ludotheque.agents.base import Agent
from ludotheque.agents.perfect import PerfectAgent
from ludotheque.agents.policy import PolicyAgent
from ludotheque.agents.searching import searcher
from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.policy import Policy
from ludotheque.searches.spec import SearchSpec
from ludotheque.support.errors import InputError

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
