"""The agents and policies that a config names."""

import tempfile
from pathlib import Path
from typing import Any

from ludotheque.agents import make_agent, stored_policy_path
from ludotheque.agents.base import Agent
from ludotheque.agents.policy import PolicyAgent
from ludotheque.agents.searching import searcher
from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.files import FILE_NAME, read_policy_file
from ludotheque.networks.policy import Policy, is_foreign, load_policy
from ludotheque.support.errors import InputError
from ludotheque.support.files import write_atomically
from ludotheque_training.run.settings import Config


def player_of(
    game: Game[Any], policy: TrainedPolicy, search: int | str | None, sample: bool
) -> Agent:
    """The learner's `policy` as an agent. Without a `search`, it may `sample` its actions."""
    if search is None:
        return PolicyAgent(game, "policy", policy, sample)
    return searcher(game, f"policy@{search}", policy, str(search))


def _trusts(config: Config, path: Path | None) -> bool:
    """A policy file may name the network that the config itself names, and no other code."""
    if config.trusts_files or not (path and config.network.module) or is_foreign(path):
        return config.trusts_files
    return read_policy_file(path).header.get("module") == config.network.module


def agent_of(config: Config, spec: str, game: Game[Any]) -> Agent:
    """The agent for `game` that `config` names as `spec`."""
    if spec in config._agents:
        return make_agent(config._agents[spec], game)
    return make_agent(spec, game, trust=_trusts(config, stored_policy_path(spec)))


def initial_policy(config: Config, game: Game[Any]) -> TrainedPolicy:
    """The policy for `game` that `config.init` names."""
    assert config.init
    policy = agent_of(config, config.init, game).policy
    if policy is None:
        raise InputError(f"{config.init} is not a trained policy")
    return policy


def layers_of_initial_policy(given: Config, game: Game[Any]) -> dict[str, Any]:
    """The config keys that describe the network of `init`, as defaults for the `given` config."""
    if not given.init:
        return {}
    try:
        policy = initial_policy(given, game)
    except InputError:  # a new run reports this as it starts, and a resumed run needs no `init`
        return {}
    if isinstance(policy, Policy):
        return {} if given.network.module else _perceptron_layers(policy, given.algorithm)
    module, written = getattr(policy, "module", None), given.network.model_fields_set
    if module and (not written or (written == {"module"} and module == given.network.module)):
        return {"network": {"module": module, "arguments": vars(policy)["arguments"]}}
    return {}


def _perceptron_layers(policy: Policy, algorithm: str) -> dict[str, Any]:
    """Give no keys if the other learner made `policy`, since this one will refuse it."""
    trunk, actor, critic, local = (
        [len(bias) for _, bias in layers]
        for layers in (
            policy.trunk,
            policy.actor[:-1],
            policy.critic[:-1],
            policy.local.layers[:-1] if policy.local else [],
        )
    )
    if algorithm == "alphazero" and trunk:
        heads = {"policy_head": actor, "value_head": critic}
        return {"alphazero": {"trunk": trunk, **heads, "local": local}}
    if algorithm == "ppo" and not trunk:
        widths = {"policy": actor, "value": critic, "local": local}
        return {"network": {**widths, "activation": policy.activation}}
    return {}


def stored_policy(config: Config, source: Path | bytes) -> TrainedPolicy:
    """A policy that the run of `config` stored, from its file or from that file's content."""
    if isinstance(source, Path):
        return load_policy(source, _trusts(config, source))
    with tempfile.TemporaryDirectory() as folder:  # safetensors reads metadata only from a file
        path = Path(folder, FILE_NAME)
        write_atomically(path, source)
        return stored_policy(config, path)
