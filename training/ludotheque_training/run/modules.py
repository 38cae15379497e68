"""The torch module that `network.module` names, for either learner."""

from typing import Any

from torch import nn

from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy, ValueMeaning
from ludotheque.networks.module import ModulePolicy, make_module
from ludotheque.support.errors import InputError
from ludotheque_training.run.settings import Config


def build_module(config: Config, game: Game[Any]) -> nn.Module:
    """The network of `config` for `game`, on the CPU, with weights from torch's own generator."""
    assert config.network.module
    return make_module(config.network.module, config.network.arguments, game)


def value_meaning(config: Config, game: Game[Any]) -> ValueMeaning:
    """What the values that `config` learns in `game` mean."""
    if config.algorithm != "alphazero":
        return ValueMeaning.learnt(game, None)
    return ValueMeaning.learnt(game, config.alphazero.teacher, config.has_fixed_opponents)


def export_module(module: nn.Module, config: Config, game: Game[Any]) -> ModulePolicy:
    """A copy of a `module` that `build_module` made of `config` and `game`, on the same device."""
    assert config.network.module
    name, arguments = config.network.module, config.network.arguments
    policy = ModulePolicy.of(
        game, name, arguments, module.state_dict(), value_meaning(config, game)
    )
    policy.network.to(next(module.parameters()).device)
    return policy


def import_module_weights(module: nn.Module, policy: TrainedPolicy) -> None:
    """Give `module` the weights of a `policy` that has the same layers."""
    if not isinstance(policy, ModulePolicy):
        raise InputError("init: that policy was not trained with a network.module")
    try:
        module.load_state_dict(policy.network.state_dict())
    except RuntimeError:
        raise InputError(
            f"init: that policy has other layers than this run's network: its module is "
            f"{policy.module}, with the arguments {policy.arguments}"
        ) from None
