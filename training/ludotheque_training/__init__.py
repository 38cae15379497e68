"""Training for Ludothèque with Stable-Baselines3. It needs the `train` extra.

Each name is imported when first used, so that reading a config does not load torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ludotheque_training.run.config import load_config
    from ludotheque_training.run.trainer import train
    from ludotheque_training.vec_env import make_vec_env

__all__ = ["load_config", "make_vec_env", "train"]
_MODULES = {"load_config": "run.config", "make_vec_env": "vec_env", "train": "run.trainer"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
