"""An ONNX model as a policy, which onnxruntime runs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime
from numpy.typing import DTypeLike

from ludotheque.core.game import Game
from ludotheque.networks.base import Tensor, TrainedPolicy
from ludotheque.networks.onnx import ACTION_MASK, LOGITS, OBSERVATION, SEAT_VALUES, VALUE
from ludotheque.networks.onnx.metadata import read_metadata, read_model
from ludotheque.support.errors import InputError

_ROWS_AT_ONCE = 512  # a convolution's activations then stay small
_INPUTS = {OBSERVATION: "tensor(float)", ACTION_MASK: "tensor(bool)"}
_FATAL_ONLY = 4  # onnxruntime would also print each error that it raises


@dataclass(frozen=True)
class OnnxPolicy(TrainedPolicy):
    """A serialised ONNX `model`, for observations and actions of these `sizes`."""

    model: bytes
    sizes: tuple[int, int]

    @classmethod
    def load(cls, path: Path, game: Game[Any]) -> Self:
        """Read the model at `path`. If it names no game, it is taken to be for this `game`."""
        model = read_model(path)
        trained_on, values = read_metadata(model, path)
        policy = cls(
            *(trained_on or (game.name, game.changed_options(), game.version)),
            model.SerializeToString(),
            (game.observation_size, game.num_actions),
            declared_values=values,
        )
        policy.check_fits(game, str(path))
        try:
            policy._check_form(game)
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise InputError(f"{path} is not a policy for {game!r}: {error}") from error
        return policy.read_from(path)

    def _check_form(self, game: Game[Any]) -> None:
        inputs = {each.name: each for each in self._session.get_inputs()}
        if {name: each.type for name, each in inputs.items()} != _INPUTS:
            found = ", ".join(f"{name} as {each.type}" for name, each in inputs.items())
            raise InputError(
                f"its inputs must be {OBSERVATION} (float32) and {ACTION_MASK} (bool), "
                f"but it takes {found}"
            )
        if not {LOGITS, VALUE} <= set(self._output_names):
            found = ", ".join(self._output_names)
            raise InputError(f"its outputs must be {LOGITS} and {VALUE}, but it gives {found}")
        for name, size in zip(_INPUTS, self.sizes, strict=True):
            shape = inputs[name].shape
            if shape and [it for it in shape if isinstance(it, int)] not in ([], [size]):
                raise InputError(
                    f"{name} must have the shape (batch, {size}), with a batch of any size, "
                    f"and not {tuple(shape)}"
                )
        state = game.initial_state(0)
        logits, values = self._run(
            *(np.tile(it, (3, 1)) for it in (state.observe(), state.action_mask()))
        )
        if logits.shape != (3, game.num_actions) or values.shape not in ((3, 1), (3, game.players)):
            raise InputError(
                f"for 3 positions it must give {LOGITS} of shape (3, {game.num_actions}) and 3 "
                f"values, not {logits.shape} and {values.size}"
            )

    @cached_property
    def _session(self) -> Any:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # a match shares its games out among its own threads
        settings.log_severity_level = _FATAL_ONLY
        return onnxruntime.InferenceSession(self.model, settings, ["CPUExecutionProvider"])

    @cached_property
    def _output_names(self) -> list[str]:
        return [each.name for each in self._session.get_outputs()]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @property
    def shape(self) -> tuple[int, int]:
        return self.sizes

    @cached_property
    def value_count(self) -> int:
        return self._run(np.zeros((1, self.shape[0])), np.ones((1, self.shape[1])))[1].size

    def _run(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        """Give the logits and the values, both with a row for each position."""
        wanted = [LOGITS, SEAT_VALUES if SEAT_VALUES in self._output_names else VALUE]
        given = {OBSERVATION: observations.astype(np.float32), ACTION_MASK: masks.astype(np.bool_)}
        logits, values = self._session.run(wanted, given)
        return logits, values.reshape(len(values), -1)

    def outputs(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        if np.shape(observations)[-1:] != self.shape[:1]:
            raise InputError(
                f"expected observations of {self.shape[0]} entries, "
                f"not of shape {np.shape(observations)}"
            )
        batch = np.shape(observations)[:-1]
        rows, legal = (
            np.reshape(observations, (-1, self.shape[0])),
            np.reshape(masks, (-1, self.shape[1])),
        )
        logits = np.empty(legal.shape, np.float32)
        values = np.empty((len(rows), self.value_count), np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            logits[part], values[part] = self._run(rows[part], legal[part])
        seats = (self.value_count,) if self.value_count > 1 else ()
        return logits.reshape(*batch, self.shape[1]), values.reshape((*batch, *seats))

    def values(self, observations: Any) -> Tensor:
        masks = np.ones((*np.shape(observations)[:-1], self.shape[1]), np.bool_)
        values = self.outputs(observations, masks)[1]
        return values[..., 0] if self.value_count > 1 else values

    def to_bytes(self, dtype: DTypeLike = np.float32) -> bytes:
        return self.model
