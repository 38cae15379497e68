"""Training for Ludothèque, by PPO or AlphaZero. It needs the `train` extra.

Each name is imported when first used, so that reading a config does not load torch.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ludotheque_training.run.config import load_config
    from ludotheque_training.run.trainer import train
    from ludotheque_training.vec_env import make_vec_env

__all__ = ["load_config", "make_vec_env", "train"]
_MODULES = {"load_config": "run.config", "make_vec_env": "vec_env", "train": "run.trainer"}

# OpenMP reads this as torch is imported. By default its threads spin while they wait for each
# other, which on a busy machine makes two of them several times slower than one.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
