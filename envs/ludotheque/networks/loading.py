"""A policy of whichever kind a file holds."""

from pathlib import Path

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
