"""ONNX models: playing one as a policy, and exporting a policy as one. It needs the `onnx` extra.

An exported model takes `observation` (float32) and `action_mask` (bool), with a row for each
position. It gives `logits`, with those of illegal actions masked, `value` and `probabilities`.
"""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

# onnxruntime reads this as it is imported, and otherwise reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from numpy.typing import DTypeLike
from onnx import TensorProto, helper, numpy_helper

from ludotheque.core.batch import Batch
from ludotheque.core.game import Game
from ludotheque.hosted.game import HostedGame
from ludotheque.networks.base import ROWS_AT_ONCE, Tensor, TrainedPolicy, ValueMeaning
from ludotheque.networks.files import MAX_FILE_BYTES
from ludotheque.networks.policy import Layers, LocalNetwork, Policy
from ludotheque.support.errors import InputError, import_extra, shorten
from ludotheque.support.files import read_bytes

FORMAT = "1"
OBSERVATION, ACTION_MASK = "observation", "action_mask"
LOGITS, VALUE, PROBABILITIES = "logits", "value", "probabilities"
SEAT_VALUES = "seat_values"  # one more output, of a network that has several values
MASKED_LOGIT = -1e9  # finite, so that a softmax over an empty mask gives no NaN

_FATAL_ONLY = 4  # onnxruntime would also print each error that it raises
_OPSET = 13  # old enough for every runtime
_GAMES_CHECKED, _ACTIONS_CHECKED = 16, 16
_TOLERANCE = 1e-3


class OnnxFile(NamedTuple):
    """A serialised `model` with all its weights, and what its metadata says, if anything."""

    model: bytes
    has_external_weights: bool
    trained_on: tuple[str, dict[str, Any], int] | None = None
    values: ValueMeaning | None = None
    samples: bool | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the model at `path`, with any weights that it keeps in files beside it."""
        try:
            model = onnx.load_model_from_string(read_bytes(path, MAX_FILE_BYTES))
        except DecodeError as error:
            raise InputError(f"{path} is cut off, or is not an ONNX file ({error})") from error
        without_external_weights = model.SerializeToString()
        try:
            onnx.load_external_data_for_model(model, str(path.parent))
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise InputError(f"cannot read the weights that {path} keeps apart: {error}") from error
        whole = model.SerializeToString()
        content = whole, whole != without_external_weights
        entries = {entry.key: entry.value for entry in model.metadata_props}
        if (found := entries.get("ludotheque_format", FORMAT)) != FORMAT:
            raise InputError(f"{path} has format {shorten(found)}; this version reads {FORMAT}")
        if "game" not in entries:
            return cls(*content)
        try:
            options = {**json.loads(entries.get("options", "{}"))}
            trained_on = entries["game"], options, int(entries.get("env_version", 0))
            values = ValueMeaning(**json.loads(entries["values"])) if "values" in entries else None
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"the metadata of {path} cannot be read ({error}): `options` must be a JSON "
                "object, and `env_version` a whole number"
            ) from None
        samples = {"true": True, "false": False}.get(entries.get("sample", ""))
        return cls(*content, trained_on, values, samples)


class _Input(NamedTuple):
    """An input of a model: its `name`, its `dtype`, and the `shape` of one position's row."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @classmethod
    def fitted(cls, port: Any, shapes: Sequence[tuple[int, ...]]) -> Self:
        """The input `port` of a session, with the first of these `shapes` that it accepts."""
        kind = TensorProto.DataType.Value(port.type.removeprefix("tensor(")[:-1].upper())
        sizes = [size if isinstance(size, int) else None for size in port.shape[1:]]
        for shape in shapes:
            if not port.shape or (
                len(shape) == len(sizes)
                and all(size in (None, wanted) for size, wanted in zip(sizes, shape, strict=True))
            ):
                return cls(port.name, helper.tensor_dtype_to_np_dtype(kind), shape)
        allowed = " or ".join(f"(batch, {', '.join(map(str, it))})" for it in dict.fromkeys(shapes))
        raise InputError(f"{port.name} must have the shape {allowed}, not {tuple(port.shape)}")


@dataclass(frozen=True)
class OnnxPolicy(TrainedPolicy):
    """A serialised ONNX `model`, for observations and actions of these `sizes`.

    In a hosted game, the model may take the game's own observation, of the `native_shape`. It is
    then not told the seat.
    """

    model: bytes
    sizes: tuple[int, int]
    samples: bool | None = None
    native_shape: tuple[int, ...] | None = None

    @classmethod
    def load(cls, path: Path, game: Game[Any]) -> Self:
        """Read the model at `path`. If it names no game, it is taken to be for this `game`."""
        file = OnnxFile.read(path)
        policy = cls(
            *(file.trained_on or (game.name, game.changed_options(), game.version)),
            file.model,
            (game.observation_size, game.num_actions),
            file.samples,
            game.host.observation_shape if isinstance(game, HostedGame) else None,
            declared_values=file.values,
        )
        policy.check_fits(game, str(path))
        try:
            policy._try_out(game)
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise InputError(f"{path} is not a policy for {game!r}: {error}") from error
        # By default `sha256` is that of the whole model, which covers external weights.
        return policy if file.has_external_weights else policy.read_from(path)

    def _try_out(self, game: Game[Any]) -> None:
        state, count = game.initial_state(0), min(self._rows_at_once, 3)
        logits, values = self._run(
            *(np.tile(it, (count, 1)) for it in (state.observe(), state.action_mask()))
        )
        if logits.shape != (count, game.num_actions):
            raise InputError(
                f"{self._outputs[0]} must have the shape (batch, {game.num_actions}), "
                f"but for a batch of {count} it has {logits.shape}"
            )
        most_values = 2 if game.solo else game.players  # a puzzle's second one grades lost games
        if values.shape not in ((count, 1), (count, most_values)):
            raise InputError(
                f"{self._outputs[1]} must have one value for each position, "
                f"but for a batch of {count} it has {values.size}"
            )

    @cached_property
    def _session(self) -> Any:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # a match shares its games out among its own threads
        settings.log_severity_level = _FATAL_ONLY
        return onnxruntime.InferenceSession(self.model, settings, ["CPUExecutionProvider"])

    @cached_property
    def _inputs(self) -> list[_Input]:
        """The observation, and then the mask if the model takes one."""
        ports = self._session.get_inputs()
        ports.sort(key=lambda port: (port.name != OBSERVATION, "mask" in port.name))
        if len(ports) not in (1, 2):
            found = ", ".join(port.name for port in ports)
            raise InputError(f"it must take an observation and at most a mask, but takes {found}")
        shapes: list[tuple[int, ...]] = [self.sizes[:1]]
        if native := self.native_shape:
            shapes += [(math.prod(native),), native]
        observation, *masks = ports
        mask = [_Input.fitted(port, [self.sizes[1:]]) for port in masks]
        return [_Input.fitted(observation, shapes), *mask]

    @cached_property
    def _outputs(self) -> list[str]:
        """The names of the logits, and then of the values if the model gives any."""
        names = [each.name for each in self._session.get_outputs()]
        values = [name for name in (SEAT_VALUES, VALUE) if name in names]
        if LOGITS not in names and len(names) > 1:
            raise InputError(
                f"it gives {', '.join(names)}; with several outputs, the policy must be named "
                f"{LOGITS}, and any value {VALUE}"
            )
        return [LOGITS, *values[:1]] if LOGITS in names else names

    @cached_property
    def _rows_at_once(self) -> int:
        """By default, torch exports a model that takes only the batch of its example, of one."""
        is_single = any(port.shape[:1] == [1] for port in self._session.get_inputs())
        return 1 if is_single else ROWS_AT_ONCE

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @property
    def shape(self) -> tuple[int, int]:
        return self.sizes

    @cached_property
    def value_count(self) -> int:
        return self._run(np.zeros((1, self.shape[0])), np.ones((1, self.shape[1])))[1].size

    def _assumed_meaning(self, game: Game[Any]) -> ValueMeaning:
        meaning = super()._assumed_meaning(game)
        return meaning if self._outputs[1:] else meaning._replace(predicts_return=False)

    def _run(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        """Return the logits and the values, both with a row for each position."""
        given = {
            name: rows[:, : math.prod(shape)].reshape(-1, *shape).astype(dtype)
            for (name, dtype, shape), rows in zip(self._inputs, (observations, masks), strict=False)
        }
        logits, *values = self._session.run(self._outputs, given)
        value = values[0] if values else np.zeros(len(masks), np.float32)
        return logits, value.reshape(len(masks), -1)

    def outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        batch = np.shape(observations)[:-1]
        rows = self._as_floats(observations).reshape(-1, self.shape[0])
        legal = np.reshape(masks, (-1, self.shape[1]))
        logits = np.empty(legal.shape, np.float32)
        values = np.empty((len(rows), self.value_count), np.float32)
        for first in range(0, len(rows), self._rows_at_once):
            part = slice(first, first + self._rows_at_once)
            logits[part], values[part] = self._run(rows[part], legal[part])
        seats = (self.value_count,) if self.value_count > 1 else ()
        return logits.reshape(*batch, self.shape[1]), values.reshape((*batch, *seats))

    def to_bytes(self, dtype: DTypeLike = np.float32) -> bytes:
        return self.model


class _OnnxGraph:
    """Builds the graph of perceptrons whose hidden layers have this `activation`."""

    def __init__(self, activation: str) -> None:
        self._activation = activation.title()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node, and return its output's name. An input is an earlier name, or a constant."""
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


def _perceptron_model(policy: Policy) -> onnx.ModelProto:
    graph = _OnnxGraph(policy.activation)
    shared = graph.hidden(policy.trunk, OBSERVATION)
    logits = graph.forward(policy.actor, shared)
    if policy.local:
        logits = graph.add("Add", logits, graph.local_logits(policy.local))
    graph.add("Where", ACTION_MASK, logits, np.float32(MASKED_LOGIT), name=LOGITS)
    graph.add("Softmax", LOGITS, axis=1, name=PROBABILITIES)

    values = graph.forward(policy.critic, shared)
    if policy.lowest_value is not None:
        lowest = np.float32(policy.lowest_value)
        stretched = graph.add("Mul", graph.add("Tanh", values), np.float32((1 - lowest) / 2))
        values = graph.add("Add", stretched, np.float32((1 + lowest) / 2))
    graph.add("Gather", values, np.int64(0), axis=1, name=VALUE)

    def port(name: str, *shape: int, kind: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, kind, ["batch", *shape])

    entries, actions = policy.shape
    inputs = [port(OBSERVATION, entries), port(ACTION_MASK, actions, kind=TensorProto.BOOL)]
    outputs = [port(LOGITS, actions), port(VALUE), port(PROBABILITIES, actions)]
    if policy.value_count > 1:
        outputs.append(port(graph.add("Identity", values, name=SEAT_VALUES), policy.value_count))
    return helper.make_model_gen_version(
        helper.make_graph(graph.nodes, policy.game, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )


def export_policy(policy: TrainedPolicy, game: Game[Any], samples: bool = False) -> bytes:
    """The content of an ONNX file that plays `game` as `policy` does.

    Its metadata says whether the policy `samples` its actions, or plays the likeliest.
    """
    if isinstance(policy, Policy):
        model = _perceptron_model(policy)
    elif isinstance(policy, OnnxPolicy):
        model = onnx.load_model_from_string(policy.model)
    else:
        names = [OBSERVATION, ACTION_MASK], [LOGITS, VALUE, PROBABILITIES]
        modules = import_extra("ludotheque.networks.module", "train")
        model = modules.onnx_model(policy, *names, MASKED_LOGIT)
    model.producer_name = "ludotheque"
    metadata = {
        "ludotheque_format": FORMAT,
        "game": policy.game,
        "options": json.dumps(policy.options),
        "env_version": str(policy.env_version),
        "players": str(game.players),
        "values": json.dumps(policy.value_meaning(game)._asdict()),
        "sample": json.dumps(samples),
    }
    helper.set_model_props(model, metadata)
    data: bytes = model.SerializeToString()
    if not isinstance(policy, OnnxPolicy):
        exported = OnnxPolicy(policy.game, {}, policy.env_version, data, policy.shape)
        _check_same(policy, exported, game)
    return data


def _check_same(policy: TrainedPolicy, exported: TrainedPolicy, game: Game[Any]) -> None:
    """An exporter follows one run of a module, so it can miss what the module does on others."""
    batch = Batch(game, _GAMES_CHECKED)
    batch.reset(seed=0)
    for _ in range(_ACTIONS_CHECKED):
        step = batch.step(batch.random_actions())
        ours, theirs = (
            np.c_[
                each.probabilities(step.observation, step.action_mask),
                each.values(step.observation) / game.type.return_scale,
            ]
            for each in (policy, exported)
        )
        if not np.allclose(ours, theirs, _TOLERANCE, _TOLERANCE):
            raise InputError(
                "the exported network gives other answers than the policy, so it was not written; "
                "a module must compute its outputs from its input with torch's operations alone"
            )
