"""Any torch module as an ONNX model, through torch's own exporter."""

import logging
import warnings

import onnx
import torch
from torch import Tensor, nn

from ludotheque.networks.onnx import ACTION_MASK, BATCH, LOGITS, MASKED_LOGIT, OBSERVATION, VALUE
from ludotheque.support.errors import InputError, shorten


class _Masked(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(observation)
        return logits.masked_fill(~action_mask, MASKED_LOGIT), values


def module_model(network: nn.Module, entries: int, actions: int) -> onnx.ModelProto:
    """The model of a `network` from so many observation `entries` to `actions` and a value."""
    example = torch.zeros(3, entries), torch.ones(3, actions, dtype=torch.bool)
    batch = {0: torch.export.Dim(BATCH)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists libraries that it misses
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about torch's own insides
            program = torch.onnx.export(
                _Masked(network).eval(),
                example,
                input_names=[OBSERVATION, ACTION_MASK],
                output_names=[LOGITS, VALUE],
                dynamic_shapes=[batch, batch],
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).splitlines()[0]
        raise InputError(f"torch cannot export this network: {shorten(reason, 400)}") from error
    assert program
    model: onnx.ModelProto = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # the exporter notes the paths of the source files there
    return model
