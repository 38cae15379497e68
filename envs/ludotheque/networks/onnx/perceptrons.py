"""Our perceptrons as an ONNX graph. This needs no torch."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ludotheque.networks.onnx import (
    ACTION_MASK,
    BATCH,
    LOGITS,
    MASKED_LOGIT,
    OBSERVATION,
    SEAT_VALUES,
    VALUE,
)
from ludotheque.networks.policy import Layers, LocalNetwork, Policy

_OPSET = 13  # old enough for every runtime


class _Graph:
    """A graph in the making, whose hidden layers have this `activation`."""

    def __init__(self, activation: str) -> None:
        self._activation = activation.title()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node, and give its output's name. An input is an earlier name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def hidden(self, layers: Layers, values: str) -> str:
        for layer in layers:
            values = self.add(self._activation, self.forward([layer], values))
        return values

    def forward(self, layers: Layers, values: str) -> str:
        weight, bias = layers[-1]
        return self.add("Add", self.add("MatMul", self.hidden(layers[:-1], values), weight.T), bias)

    def local_logits(self, local: LocalNetwork) -> str:
        extended = OBSERVATION
        for entry in (0, 1):  # what a window reads past the observation's end
            extended = self.add(
                "Pad", extended, np.array([0, 0, 0, 1], np.int64), np.float32(entry)
            )
        windows = self.add("Gather", extended, local.windows, axis=1)
        (weight, bias), *later = local.layers
        scores = self.forward([(weight, bias + local.places), *later], windows)
        return self.add("Squeeze", scores, np.array([2], np.int64))


def perceptron_model(policy: Policy) -> onnx.ModelProto:
    """The model that computes what `policy` does."""
    graph = _Graph(policy.activation)
    shared = graph.hidden(policy.trunk, OBSERVATION)
    logits = graph.forward(policy.actor, shared)
    if policy.local:
        logits = graph.add("Add", logits, graph.local_logits(policy.local))
    graph.add("Where", ACTION_MASK, logits, np.float32(MASKED_LOGIT), name=LOGITS)

    values = graph.forward(policy.critic, shared)
    if policy.lowest_value is not None:
        lowest = np.float32(policy.lowest_value)
        stretched = graph.add("Mul", graph.add("Tanh", values), np.float32((1 - lowest) / 2))
        values = graph.add("Add", stretched, np.float32((1 + lowest) / 2))
    graph.add("Gather", values, np.int64(0), axis=1, name=VALUE)

    def port(name: str, *shape: int, kind: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, kind, [BATCH, *shape])

    entries, actions = policy.shape
    inputs = [port(OBSERVATION, entries), port(ACTION_MASK, actions, kind=TensorProto.BOOL)]
    outputs = [port(LOGITS, actions), port(VALUE)]
    if policy.value_count > 1:
        outputs.append(port(graph.add("Identity", values, name=SEAT_VALUES), policy.value_count))
    return helper.make_model_gen_version(
        helper.make_graph(graph.nodes, policy.game, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
