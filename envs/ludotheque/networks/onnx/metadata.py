"""What an ONNX model says about its game. A model from elsewhere need say nothing."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError

from ludotheque.core.game import Game
from ludotheque.networks.base import TrainedPolicy, ValueMeaning
from ludotheque.networks.files import MAX_FILE_BYTES
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.files import read_bytes

FORMAT = "1"


class Metadata(NamedTuple):
    """The name, options and version of a model's game, and what its values mean."""

    trained_on: tuple[str, dict[str, Any], int] | None
    values: ValueMeaning | None


def read_model(path: Path) -> onnx.ModelProto:
    """Read the model at `path`, with any weights that it keeps in a file beside it."""
    try:
        model = onnx.load_model_from_string(read_bytes(path, MAX_FILE_BYTES))
    except DecodeError as error:
        raise InputError(f"{path} is cut off, or is not an ONNX file ({error})") from error
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"cannot read the weights that {path} keeps apart: {error}") from error
    return model


def read_metadata(model: onnx.ModelProto, path: Path) -> Metadata:
    """Read what the `model` from `path` declares."""
    entries = {entry.key: entry.value for entry in model.metadata_props}
    if (found := entries.get("ludotheque_format", FORMAT)) != FORMAT:
        raise InputError(f"{path} has format {shorten(found)}; this version reads {FORMAT}")
    if "game" not in entries:
        return Metadata(None, None)
    try:
        options = {**json.loads(entries.get("options", "{}"))}
        values = ValueMeaning(**json.loads(entries["values"])) if "values" in entries else None
        return Metadata((entries["game"], options, int(entries.get("env_version", 0))), values)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"the metadata of {path} cannot be read ({error}): `options` must be a JSON object, "
            "and `env_version` a whole number"
        ) from None


def write_metadata(model: onnx.ModelProto, policy: TrainedPolicy, game: Game[Any]) -> None:
    """Make `model` say that it is this `policy`, which plays `game`."""
    entries = {
        "ludotheque_format": FORMAT,
        "game": policy.game,
        "options": json.dumps(policy.options),
        "env_version": str(policy.env_version),
        "players": str(game.players),
        "values": json.dumps(policy.value_meaning(game)._asdict()),
    }
    onnx.helper.set_model_props(model, entries)
