"""Reading and writing policy files, which are safetensors with a JSON header and hold no code.

The reader brings the header of an older format up to date, so no other code knows those formats.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from ludotheque.core.game import Game
from ludotheque.networks.base import NotFiniteError, TrainedPolicy, ValueMeaning
from ludotheque.support.errors import InputError

FORMAT = 4
FILE_NAME = "policy.safetensors"  # in a run folder
MAX_FILE_BYTES = 1 << 30
_HEADER_KEY = "ludotheque"
_KINDS_READ = ("F16", "F32", "F64", "I32", "I64", "BOOL")


class PolicyFile(NamedTuple):
    """A policy file as it was read: its `path`, its `header` and its `tensors` by name."""

    path: Path
    header: dict[str, Any]
    tensors: dict[str, Any]

    def entry(self, key: str, kind: type) -> Any:
        """The header's value for `key`, which must be of this `kind`."""
        if not isinstance(self.header.get(key), kind):
            raise InputError(f"{self.path} is damaged: its header has no valid {key!r}")
        return self.header[key]

    def trained_on(self) -> tuple[str, dict[str, Any], int]:
        """The game's name, options and version."""
        return self.entry("game", str), self.entry("options", dict), self.entry("env_version", int)

    def declared_values(self) -> ValueMeaning | None:
        """What its values mean, or None if it does not say."""
        if self.header.get("values", {}) is None:
            return None
        facts = [self.entry("values", dict).get(name) for name in ValueMeaning._fields]
        if not all(isinstance(fact, bool) for fact in facts):
            raise InputError(f"{self.path} is damaged: its header has no valid 'values'")
        return ValueMeaning._make(facts)


def undeclared_meaning(game: Game[Any], is_from_search: bool, lacks_seats: bool) -> ValueMeaning:
    """What the values in a file of format 1 or 2 mean, for the `game` that it was trained on.

    A network that `lacks_seats` gives fewer values than there are players.
    """
    if not is_from_search:
        return ValueMeaning.learnt(game, None)
    is_from_alphabeta = lacks_seats and not game.type.has_chance_or_secrets
    meaning = ValueMeaning.learnt(game, "alphabeta" if is_from_alphabeta else "gumbel")
    # AlphaZero then learnt only who wins, even in a game with payoffs.
    return meaning._replace(predicts_return=False) if game.type.has_payoffs else meaning


def read_policy_file(path: Path) -> PolicyFile:
    """The file at `path`, or the best policy of that run folder. It imports nothing."""
    if path.is_dir():
        if not (path / FILE_NAME).is_file():
            if (path / "config.yaml").is_file():
                raise InputError(
                    f"{path} has no policy yet, since its run stopped before its first checkpoint"
                )
            raise InputError(f"{path} is not a run folder: it has no {FILE_NAME}")
        path = path / FILE_NAME
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        with safetensors.safe_open(path, "numpy") as file:
            header = _read_header(path, file.metadata() or {})
            tensors = {name: _read_tensor(path, file, name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"{path} is cut off, or is not a policy file ({error})") from error
    if (checksum := header.pop("checksum", None)) and checksum != _checksum(header, tensors):
        raise InputError(f"{path} is damaged: its content does not match its checksum")
    return PolicyFile(path, _upgraded(header, tensors), tensors)


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()


def _upgraded(header: dict[str, Any], tensors: Mapping[str, Any]) -> dict[str, Any]:
    if header["format"] < 3:
        implied = {"lowest_value": -1.0} if "trunk.0.weight" in tensors else {}
        header = {**implied, **header, "values": None}
    return {"value_scale": 1.0, **header}


def _read_tensor(path: Path, file: Any, name: str) -> Any:
    if (kind := file.get_slice(name).get_dtype()) not in _KINDS_READ:
        raise InputError(f"{path} stores {name} as {kind}; weights must be float16 or float32")
    return file.get_tensor(name)


def _read_header(path: Path, metadata: dict[str, str]) -> dict[str, Any]:
    try:
        header: dict[str, Any] = json.loads(metadata[_HEADER_KEY])
        version = header["format"]
    except (KeyError, TypeError, ValueError, RecursionError):
        raise InputError(f"{path} is a safetensors file, but not a Ludothèque policy") from None
    if version not in range(1, FORMAT + 1):
        raise InputError(f"{path} has policy format {version!r}; this version reads 1 to {FORMAT}")
    return header


def policy_bytes(
    policy: TrainedPolicy, header: Mapping[str, Any], tensors: dict[str, Any]
) -> bytes:
    """The content of a file for `policy`, with more `header` entries and its `tensors`."""
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise NotFiniteError(f"the network's {name} holds values that are not finite")
    whole = {
        "format": FORMAT,
        "game": policy.game,
        "options": policy.options,
        "env_version": policy.env_version,
        **header,
        "values": policy.declared_values._asdict() if policy.declared_values else None,
    }
    # The metadata has one key, since safetensors writes several in no fixed order.
    text = json.dumps({**whole, "checksum": _checksum(whole, tensors)})
    return safetensors.numpy.save(tensors, {_HEADER_KEY: text})
