"""Other people's environments, found by a factory, an id or a module."""

import contextlib
import importlib
import importlib.util
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import gymnasium
import pettingzoo

from ludotheque.checks.subjects import Subject, label
from ludotheque.support.errors import InputError, unknown
from ludotheque.support.importing import import_callable


def factory_subject(
    factory: Callable[..., Any], arguments: Mapping[str, Any], path: str | None = None
) -> Subject:
    """The `path` of a `factory` is its `module:name`, if the user gave one."""
    own_name = getattr(factory, "__qualname__", type(factory).__name__)
    module, _, name = (path or f"{getattr(factory, '__module__', '')}:{own_name}").partition(":")
    title = label(f"{module}:{name}", arguments)
    if path or (hasattr(factory, "__qualname__") and "<" not in name and module != "__main__"):
        return Subject(
            title, factory, arguments, f"from {module} import {name.split('.')[0]}", name
        )
    return Subject(title, factory, arguments, "factory = ...  # what you gave to check", "factory")


def _gymnasium_subjects(module: str, env_id: str, arguments: Mapping[str, Any]) -> list[Subject]:
    unversioned = {known.rpartition("-v")[0] for known in gymnasium.registry}
    if env_id not in gymnasium.registry and (env_id.rpartition("-v")[0] or None) not in unversioned:
        return []
    try:
        spec = gymnasium.spec(env_id)
    except gymnasium.error.Error as error:  # it names the versions that exist
        raise InputError(str(error)) from None
    imports = "\n".join(f"import {each}" for each in dict.fromkeys(["gymnasium", module]) if each)
    # A new process may not know the id, but it can make the environment from its spec.
    factory = partial(gymnasium.make, spec)
    return [
        Subject(label(env_id, arguments), factory, arguments, imports, "gymnasium.make", [env_id])
    ]


def _pettingzoo_subjects(env_id: str, arguments: Mapping[str, Any]) -> Iterator[Subject]:
    """The AEC and the parallel form of an id, whose family, such as `classic/`, may be left out."""
    if importlib.util.find_spec("mpe2"):  # it registers environments that were PettingZoo's own
        importlib.import_module("mpe2")
    for interface in ("aec", "parallel"):
        # PettingZoo's older releases have no registry.
        for known, spec in getattr(pettingzoo, f"{interface}_registry", {}).items():
            if re.sub(r"_v(\d+)$", r"-v\1", env_id) in (known, known.partition("/")[2]):
                package = getattr(spec.entry_point, "__module__", "pettingzoo").partition(".")[0]
                imports = "\n".join(f"import {each}" for each in sorted({package, "pettingzoo"}))
                factory = partial(pettingzoo.make, interface, spec)
                code = imports, "pettingzoo.make", [interface, known]
                yield Subject(label(env_id, arguments), factory, arguments, *code)


def _module_subjects(module: str, arguments: Mapping[str, Any]) -> list[Subject]:
    """PettingZoo's custom is a module with the factories `env` and `parallel_env`."""
    subjects = [factory_subject(import_callable(f"{module}:env"), arguments, f"{module}:env")]
    with contextlib.suppress(InputError):
        path = f"{module}:parallel_env"
        subjects.append(factory_subject(import_callable(path), arguments, path))
    return subjects


def is_dotted_name(text: str) -> bool:
    """Whether a `text` could name a module, or something in one."""
    return all(part.isidentifier() for part in text.split("."))


def _import(module: str) -> None:
    """Import a `module` as that of a factory would be, from the working folder too."""
    try:
        import_callable(f"{module}:__dir__")
    except InputError as error:
        raise InputError(str(error).replace(":__dir__", "", 1)) from error


def named_environments(text: str, arguments: Mapping[str, Any]) -> list[Subject]:
    """The environments of an id, which may follow a module and a colon, or of a module."""
    module, _, env_id = text.rpartition(":")
    if module:
        _import(module)
    elif "." in text and is_dotted_name(text):
        return _module_subjects(text, arguments)
    return _gymnasium_subjects(module, env_id, arguments) or [
        *_pettingzoo_subjects(env_id, arguments)
    ]


def no_such_target(text: str, as_game: InputError | None) -> InputError:
    """The error for a `text` that is no environment's id. `as_game` says why it is no game."""
    ids = [*gymnasium.registry, *getattr(pettingzoo, "aec_registry", ())]
    hint = str(unknown("environment id", text.rpartition(":")[2], ids)).partition("; choose")[0]
    return InputError(f"{as_game}. It is also an {hint}" if as_game else hint)
