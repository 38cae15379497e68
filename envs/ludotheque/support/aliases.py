"""Modules that released programs and stored files name, and where they are now."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "ludotheque_training.network": "ludotheque_training.ppo.network",
    "ludotheque_training.rollouts": "ludotheque_training.ppo.rollouts",
}


class _Redirect:
    """A finder and loader that gives the very module under its old name, not a copy."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def install() -> None:
    """Let the old names be imported."""
    sys.meta_path.append(_Redirect())
