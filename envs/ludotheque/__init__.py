"""Five French family board games as reinforcement-learning environments.

The public interface is what `__all__` lists. Importing registers the environment ids. The games and
the compiler are loaded when they are first used, so that `--help` need not wait for them.
"""

import importlib as _importlib
from importlib.metadata import version as _version
from typing import TYPE_CHECKING, Any

from ludotheque.support import env_ids as _env_ids

if TYPE_CHECKING:
    from ludotheque.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__" or not name.startswith("__"):
            api = _importlib.import_module(f"{__name__}.api")
            globals().update({each: getattr(api, each) for each in [*api.__all__, "__all__"]})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})


__version__ = _version("ludotheque")

_env_ids.register_known_ids()
