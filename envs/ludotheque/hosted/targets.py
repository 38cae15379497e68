"""Finding other people's environments from an id, a module or a factory."""

import contextlib
import difflib
import importlib
import importlib.util
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gymnasium
import pettingzoo
from gymnasium.vector import VectorEnv
from pettingzoo.env_registry.exceptions import FailedToImport

from ludotheque.hosted.drivers import DRIVERS
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.importing import import_callable


class UnknownEnvironmentError(InputError):
    """A text is the id of no environment."""


@dataclass(frozen=True)
class Factory:
    """A maker of one kind of environment. Call it, with further arguments if need be.

    `factories_for(name, arguments)[0]` finds it again. The `name` is None where no text does, as
    for a lambda, which only cloudpickle can send to another process. The `title` is for messages.

    A program makes the same environment with the `imports`, and then a call of the `function`
    that has the `positional` arguments as well.
    """

    make: Callable[..., Any]
    arguments: Mapping[str, Any]
    name: str | None
    title: str
    imports: str
    function: str
    positional: Sequence[Any] = ()

    def __call__(self, **more: Any) -> Any:
        try:
            return self.make(**{**self.arguments, **more})
        except (FailedToImport, gymnasium.error.DependencyNotInstalled) as error:
            cause = f" ({error.__cause__})" if error.__cause__ else ""
            raise InputError(f"{self.title} needs another package{cause}. {error}") from None


@dataclass(frozen=True)
class _Imported:
    """A function that is pickled as its `module:name`. PettingZoo's `parallel_env` is a closure."""

    path: str

    @property
    def __wrapped__(self) -> Any:
        return import_callable(self.path)

    def __call__(self, **arguments: Any) -> Any:
        return self.__wrapped__(**arguments)


def factories_for(target: object, arguments: Mapping[str, Any]) -> list[Factory]:
    """The factories of a target's environments, with an AEC environment before a parallel one.

    A target is a callable, `module:factory`, a module with a function `env`, or an id of Gymnasium
    or PettingZoo. An id may follow a colon and the module that registers it.
    """
    if not isinstance(target, str):
        if isinstance(target, (*DRIVERS, VectorEnv)) or not callable(target):
            raise InputError(
                "expected a name, or a function that makes a new environment, "
                f"not {shorten(target)}"
            )
        return [_callable_factory(target, arguments)]
    module, colon, name = target.partition(":")
    if not colon:
        is_module = imports_module(target)
        return _module_factories(target, arguments) if is_module else _by_id(target, arguments)
    if not (name and is_dotted_name(module)):
        raise InputError(f"{target} is not module:factory, such as my_package.my_env:make")
    if is_dotted_name(name):
        return [_callable_factory(import_callable(target), arguments, target)]
    import_callable(f"{module}:__dir__")  # as a factory's module, from the working folder too
    return [
        replace(each, name=each.name and target, imports=f"{each.imports}\nimport {module}")
        for each in _by_id(name, arguments)
    ]


def imports_module(text: str) -> bool:
    """Whether `factories_for` would import a module that the text names. This imports none."""
    return ":" in text or ("." in text and is_dotted_name(text))


def is_known_id(text: str) -> bool:
    """Whether the text is an id that Gymnasium or PettingZoo already knows."""
    return text in gymnasium.registry or bool(_pettingzoo_specs(text))


def is_dotted_name(text: str) -> bool:
    """Whether a text could name a module, or something in one."""
    return all(part.isidentifier() for part in text.split("."))


def _callable_factory(
    make: Callable[..., Any], arguments: Mapping[str, Any], path: str | None = None
) -> Factory:
    """The `path` is the `module:name` that the user gave for `make`, if any."""
    own_name = getattr(make, "__qualname__", type(make).__name__)
    own_path = f"{getattr(make, '__module__', '')}:{own_name}"
    title = path or own_path
    module, _, name = title.partition(":")
    if not (path or (hasattr(make, "__qualname__") and "<" not in name and module != "__main__")):
        return Factory(make, arguments, None, title, "factory = ...  # your own", "factory")
    # PettingZoo's own games go by their ids, which a stored file can name without being trusted.
    ids = (
        _customary_id(spec.id)
        for spec in pettingzoo.aec_registry.values()
        if spec.entry_point == own_path and module.startswith("pettingzoo.")
    )
    imports = f"from {module} import {name.partition('.')[0]}"
    return Factory(
        _Imported(path) if path else make, arguments, next(ids, title), title, imports, name
    )


def _module_factories(module: str, arguments: Mapping[str, Any]) -> list[Factory]:
    """PettingZoo's custom is a module with the functions `env` and `parallel_env`."""
    found = factories_for(f"{module}:env", arguments)
    with contextlib.suppress(InputError):
        found += factories_for(f"{module}:parallel_env", arguments)
    return found


def _customary_id(env_id: str) -> str:
    """PettingZoo registers `connect_four-v3`, which everyone writes as `connect_four_v3`."""
    return re.sub(r"-v(\d+)$", r"_v\1", env_id)


def _pettingzoo_specs(env_id: str) -> list[tuple[str, Any]]:
    """The interfaces and specs of an id, whose family, such as `classic/`, may be left out."""
    if importlib.util.find_spec("mpe2"):  # it registers environments that were PettingZoo's own
        importlib.import_module("mpe2")
    registries = {"aec": pettingzoo.aec_registry, "parallel": pettingzoo.parallel_registry}
    return [
        (interface, spec)
        for interface, registry in registries.items()
        for known, spec in registry.items()
        if _customary_id(env_id) in map(_customary_id, (known, known.partition("/")[2]))
    ]


def _by_id(env_id: str, arguments: Mapping[str, Any]) -> list[Factory]:
    # The factories hold specs, since another process may not know the id.
    if env_id in gymnasium.registry:
        make = partial(gymnasium.make, gymnasium.spec(env_id))
        code = "import gymnasium", "gymnasium.make", [env_id]
        return [Factory(make, arguments, env_id, env_id, *code)]
    found = list[Factory]()
    for interface, spec in _pettingzoo_specs(env_id):
        package = getattr(spec.entry_point, "__module__", "pettingzoo").partition(".")[0]
        imports = "\n".join(f"import {each}" for each in sorted({package, "pettingzoo"}))
        make = partial(pettingzoo.make, interface, spec)
        name = None if found else _customary_id(spec.id)
        code = imports, "pettingzoo.make", [interface, spec.id]
        found.append(Factory(make, arguments, name, env_id, *code))
    if found:
        return found
    ids = [*gymnasium.registry, *map(_customary_id, pettingzoo.aec_registry)]
    nearest = difflib.get_close_matches(env_id[:100], ids, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    raise UnknownEnvironmentError(f"unknown environment id {shorten(env_id)}{hint}")
