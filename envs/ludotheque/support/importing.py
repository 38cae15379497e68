"""Users' own code, named as `module:name`."""

import importlib
import os
import sys
from functools import reduce
from typing import Any

from ludotheque.support.errors import InputError, RulesError, users_line


def import_callable(name: str) -> Any:
    """What a `name` such as `module:Class` means. The module may lie in the working folder."""
    module, _, attribute = name.partition(":")
    if "/" in module or "\\" in module:
        raise InputError(f"cannot load {name}: name a module as Python imports it, not its file")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    if module not in sys.modules:
        importlib.invalidate_caches()  # its file may be new
    try:
        found = reduce(getattr, attribute.split("."), importlib.import_module(module))
    except RulesError:
        raise
    except Exception as error:
        cause = f"{users_line(error)}{type(error).__name__}: {error}"
        raise InputError(f"cannot load {name}: {cause}") from error
    if not callable(found):
        raise InputError(f"{name} is not callable")
    return found
