"""The agents and policies that a config names."""

import tempfile
from pathlib import Path
from typing import Any

from ludotheque.agents import make_agent, stored_policy_path
from ludotheque.agents.base import Agent
from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.files import FILE_NAME, read_policy_file
from ludotheque.networks.loading import load_policy
from ludotheque.support.errors import InputError
from ludotheque_training.run.settings import Config


def _trusts(config: Config, path: Path | None) -> bool:
    """A policy file may name the network that the config itself names, and no other code."""
    if config.trusts_files or not (path and config.network.module) or path.suffix.lower() == ".zip":
        return config.trusts_files
    return read_policy_file(path).header.get("module") == config.network.module


def agent_of(config: Config, spec: str, game: Game[Any]) -> Agent:
    """The agent for `game` that `config` names as `spec`."""
    return make_agent(spec, game, trust=_trusts(config, stored_policy_path(spec)))


def initial_policy(config: Config, game: Game[Any]) -> TrainedPolicy:
    """The policy for `game` that `config.init` names."""
    assert config.init
    policy = agent_of(config, config.init, game).policy
    if policy is None:
        raise InputError(f"{config.init} is not a trained policy")
    return policy


def stored_policy(config: Config, source: Path | bytes) -> TrainedPolicy:
    """A policy that the run of `config` stored, from its file or from that file's content."""
    if isinstance(source, Path):
        return load_policy(source, _trusts(config, source))
    with tempfile.TemporaryDirectory() as folder:  # safetensors gives only a file's metadata
        path = Path(folder, FILE_NAME)
        path.write_bytes(source)
        return stored_policy(config, path)
