"""A policy of whichever kind a file holds."""

from pathlib import Path
from typing import Any, cast

from ludotheque.networks.base import TrainedPolicy
from ludotheque.networks.files import read_policy_file
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError, import_extra, shorten


def load_policy(path: Path, trust: bool = False) -> TrainedPolicy:
    """The policy file at `path`, or the best of that run folder. `trust` allows a user's module."""
    file = read_policy_file(path)
    if "module" not in file.header:
        return Policy.from_file(file)
    if ":" in (module := file.entry("module", str)) and not trust:
        raise InputError(
            f"loading {file.path} imports {shorten(module)}, which can run any code; "
            "pass --trust (trust=True in Python) if you made it or trust its maker"
        )
    modules = import_extra("ludotheque.networks.module", "train")
    policy: TrainedPolicy = modules.ModulePolicy.from_file(file)
    return policy


def is_foreign(path: Path) -> bool:
    """Whether `path` names a MaskablePPO model or an ONNX file, and not a policy file of ours."""
    return path.suffix.lower() in (".zip", ".onnx")


def trained_on(path: Path) -> tuple[str, dict[str, Any], int] | None:
    """The name, options and version of the game of the policy at `path`, if the file says."""
    if path.suffix.lower() == ".onnx":
        metadata = import_extra("ludotheque.networks.onnx.metadata", "onnx")
        declared = metadata.read_metadata(metadata.read_model(path), path)
        return cast(tuple[str, dict[str, Any], int] | None, declared.trained_on)
    return None if is_foreign(path) else read_policy_file(path).trained_on()
