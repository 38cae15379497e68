"""Any policy as an ONNX model that is checked against it."""

from typing import Any

import numpy as np
import onnx

from ludotheque.core.batch import Batch
from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.onnx.metadata import write_metadata
from ludotheque.networks.onnx.perceptrons import perceptron_model
from ludotheque.networks.onnx.policy import OnnxPolicy
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError, import_extra

_GAMES_CHECKED, _ACTIONS_CHECKED = 16, 16
_TOLERANCE = 1e-3


def export_policy(policy: TrainedPolicy, game: Game[Any]) -> bytes:
    """The content of an ONNX file that plays `game` as `policy` does."""
    model = _model_of(policy)
    model.producer_name = "ludotheque"
    write_metadata(model, policy, game)
    data: bytes = model.SerializeToString()
    _check_same(policy, OnnxPolicy(policy.game, {}, policy.env_version, data, policy.shape), game)
    return data


def _model_of(policy: Any) -> onnx.ModelProto:
    if isinstance(policy, Policy):
        return perceptron_model(policy)
    if isinstance(policy, OnnxPolicy):
        return onnx.load_model_from_string(policy.model)
    modules = import_extra("ludotheque.networks.onnx.modules", "train")
    model: onnx.ModelProto = modules.module_model(policy.network, *policy.shape)
    return model


def _check_same(policy: TrainedPolicy, exported: TrainedPolicy, game: Game[Any]) -> None:
    """An exporter follows one run of a module, so it can miss what the module does on others."""
    batch = Batch(game, _GAMES_CHECKED)
    batch.reset(seed=0)
    for _ in range(_ACTIONS_CHECKED):
        step = batch.step(batch.random_actions())
        ours, theirs = (
            np.c_[
                each.probabilities(step.observation, step.action_mask),
                each.values(step.observation),
            ]
            for each in (policy, exported)
        )
        if not np.allclose(ours, theirs, _TOLERANCE, _TOLERANCE):
            raise InputError(
                "the exported network gives other answers than the policy, so it was not written; "
                "a module must compute its outputs from its input with torch's operations alone"
            )
