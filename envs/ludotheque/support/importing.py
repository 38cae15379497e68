"""Users' own code, named as `module:name`."""

import importlib
import os
import sys
from functools import reduce
from typing import Any

from ludotheque.support.errors import InputError


def import_callable(name: str) -> Any:
    """The callable of `module:name`. The module may also lie in the working folder."""
    module, _, attribute = name.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(f"cannot load {name}: {error}") from error
    if not callable(found):
        raise InputError(f"{name} is not callable")
    return found
