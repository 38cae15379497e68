"""Policy files: safetensors with one JSON header, which hold no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from ludotheque.networks.base import NotFiniteError, TrainedPolicy, ValueMeaning
from ludotheque.support.errors import InputError

FORMATS = (1, 2, 3)  # the last declares what its values mean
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
        """What its values mean; None in the formats that did not say."""
        if self.header["format"] < 3:
            return None
        facts = [self.entry("values", dict).get(name) for name in ValueMeaning._fields]
        if not all(isinstance(fact, bool) for fact in facts):
            raise InputError(f"{self.path} is damaged: its header has no valid 'values'")
        return ValueMeaning._make(facts)


def read_policy_file(path: Path) -> PolicyFile:
    """The file at `path`, or the best policy of that run folder. It imports nothing."""
    if path.is_dir():
        if not (path / FILE_NAME).is_file():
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
    return PolicyFile(path, header, tensors)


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
    if version not in FORMATS:
        raise InputError(f"{path} has policy format {version!r}; this version reads 1 to 3")
    return header


def policy_bytes(
    policy: TrainedPolicy, header: Mapping[str, Any], tensors: dict[str, Any]
) -> bytes:
    """A file for `policy`, with more `header` entries and its `tensors`.

    A policy that was read from an older format, and so declares no values, is written as it was.
    """
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise NotFiniteError(f"the network's {name} holds values that are not finite")
    trained_on = {"game": policy.game, "options": policy.options, "env_version": policy.env_version}
    if policy.declared_values:
        version, header = 3, {**header, "values": policy.declared_values._asdict()}
    else:
        version = 2 if "trunk.0.weight" in tensors else 1
    # One key, since safetensors writes several in no fixed order.
    text = json.dumps({"format": version, **trained_on, **header})
    return safetensors.numpy.save(tensors, {_HEADER_KEY: text})
