"""Modules that released programs and stored files name, and where they are now."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "ludotheque.core.analysis": "ludotheque.agents.analysis",
    "ludotheque.core.answers": "ludotheque.solving.answers",
    "ludotheque.core.bits": "ludotheque.jit.bits",
    "ludotheque.core.compiler": "ludotheque.jit.compiler",
    "ludotheque.core.errors": "ludotheque.support.errors",
    "ludotheque.core.fields": "ludotheque.jit.fields",
    "ludotheque.core.lanes": "ludotheque.jit.lanes",
    "ludotheque.core.options": "ludotheque.support.options",
    "ludotheque.core.scene": "ludotheque.drawing.scene",
    "ludotheque.core.solver": "ludotheque.solving.solver",
    "ludotheque.records.record": "ludotheque.core.record",
    "ludotheque_training.config": "ludotheque_training.run.config",
    "ludotheque_training.network": "ludotheque_training.ppo.network",
    "ludotheque_training.rollouts": "ludotheque_training.ppo.rollouts",
    "ludotheque_training.settings": "ludotheque_training.run.settings",
    "ludotheque_training.trainer": "ludotheque_training.run.trainer",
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
