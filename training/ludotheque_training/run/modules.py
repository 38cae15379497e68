"""Moved."""

from typing import Any

from ludotheque.networks.base import ValueMeaning
from ludotheque_training.run import learner
from ludotheque_training.run.learner import build_module as build_module
from ludotheque_training.run.learner import import_module_weights as import_module_weights


def value_meaning(config: Any, game: Any) -> ValueMeaning:
    return ValueMeaning.learnt(game, config.alphazero.teacher, config.has_fixed_opponents)


def export_module(module: Any, config: Any, game: Any) -> Any:
    return learner.export_module(module, config, game, value_meaning(config, game))
