"""The environments that a user means by a game, an environment id, a module or a factory."""

import contextlib
import importlib
import importlib.util
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import gymnasium
import pettingzoo

from ludotheque.adapters.aec import BoardGameEnv
from ludotheque.checks.subjects import DRIVERS, Subject
from ludotheque.core.game import Game
from ludotheque.games import GAMES, game_class, importable_name, load_installed
from ludotheque.jit.fields import MAX_PLAYERS
from ludotheque.support.errors import InputError, shorten, unknown
from ludotheque.support.importing import import_callable
from ludotheque.support.options import Option

Target = str | Game[Any] | Callable[..., Any]
_VARIED_OPTIONS = ("players", "rules")


def _label(name: str, options: Mapping[str, Any]) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in options.items())])


def _aec_env(kind: Any, render_mode: str | None = None, **options: Any) -> Any:
    return BoardGameEnv(kind, render_mode, **options)


def _seat_env(kind: type[Game[Any]], **settings: Any) -> Any:
    return gymnasium.make(game_class(kind).env_id(), **settings).unwrapped


def _vector_env(kind: type[Game[Any]], **settings: Any) -> Any:
    return gymnasium.make_vec(game_class(kind).env_id(), num_envs=2, **settings)


def _every_value(name: str, option: Option) -> list[Any]:
    """The presets that an option lists, or the player counts that it accepts."""
    values = []
    for candidate in (*option.accepts.split(", "), *range(1, MAX_PLAYERS + 1)):
        with contextlib.suppress(InputError):
            values.append(option.check(name, candidate))
    return list(dict.fromkeys(values))


def _variant_subjects(kind: type[Game[Any]], options: Mapping[str, Any]) -> Iterator[Subject]:
    """One variant of a game, behind each of our interfaces."""
    game, found_as, env_id = kind(**options), importable_name(kind), kind.env_id()
    name = _label(f"{kind.name}-v{kind.version}" if kind.version else kind.name, options)
    imports = f"import gymnasium\nimport ludotheque\n\nludotheque.game({found_as!r})"
    subject = partial(Subject, name, arguments=options, game=game)
    if not kind.solo:
        code = {"imports": "import ludotheque", "function": "ludotheque.env"}
        yield subject(partial(_aec_env, kind), positional=[found_as], **code)  # type: ignore[arg-type]
    subject = partial(subject, imports=imports)
    yield subject(partial(_seat_env, kind), function="gymnasium.make", positional=[env_id])
    yield subject(partial(_vector_env, kind), function="gymnasium.make_vec", positional=[env_id, 2])


def _game_subjects(kind: type[Game[Any]], options: Mapping[str, Any]) -> Iterator[Subject]:
    varied = {
        name: _every_value(name, option)
        for name, option in kind.known_options().items()
        if name in _VARIED_OPTIONS and name not in options
    }
    for values in product(*varied.values()):
        yield from _variant_subjects(kind, {**dict(zip(varied, values, strict=True)), **options})


def _factory_subject(
    factory: Callable[..., Any], arguments: Mapping[str, Any], path: str | None = None
) -> Subject:
    """The `path` of a `factory` is its `module:name`, if the user gave one."""
    own_name = getattr(factory, "__qualname__", type(factory).__name__)
    module, _, name = (path or f"{getattr(factory, '__module__', '')}:{own_name}").partition(":")
    label = _label(f"{module}:{name}", arguments)
    if path or (hasattr(factory, "__qualname__") and "<" not in name and module != "__main__"):
        return Subject(
            label, factory, arguments, f"from {module} import {name.split('.')[0]}", name
        )
    return Subject(label, factory, arguments, "factory = ...  # what you gave to check", "factory")


def _gymnasium_subjects(module: str, env_id: str, arguments: Mapping[str, Any]) -> list[Subject]:
    if env_id.rpartition("-v")[0] not in {
        spec.id.rpartition("-v")[0] for spec in gymnasium.registry.values()
    }:
        return []
    try:
        spec = gymnasium.spec(env_id)
    except gymnasium.error.Error as error:  # it names the versions that exist
        raise InputError(str(error)) from None
    imports = "\n".join(f"import {each}" for each in dict.fromkeys(["gymnasium", module]) if each)
    # A new process may not know the id, but it can make the environment from its spec.
    factory = partial(gymnasium.make, spec)
    return [
        Subject(_label(env_id, arguments), factory, arguments, imports, "gymnasium.make", [env_id])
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
                yield Subject(_label(env_id, arguments), factory, arguments, *code)


def _module_subjects(module: str, arguments: Mapping[str, Any]) -> list[Subject]:
    """PettingZoo's custom is a module with the factories `env` and `parallel_env`."""
    subjects = [_factory_subject(import_callable(f"{module}:env"), arguments, f"{module}:env")]
    with contextlib.suppress(InputError):
        path = f"{module}:parallel_env"
        subjects.append(_factory_subject(import_callable(path), arguments, path))
    return subjects


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _named_environments(text: str, arguments: Mapping[str, Any]) -> list[Subject]:
    """The environments of an id, which may follow a module and a colon, or of a module."""
    module, _, env_id = text.rpartition(":")
    if module:
        import_callable(f"{module}:__dir__")  # it imports as a factory's module is, with its errors
    elif "." in text and _is_dotted_name(text):
        return _module_subjects(text, arguments)
    return _gymnasium_subjects(module, env_id, arguments) or [
        *_pettingzoo_subjects(env_id, arguments)
    ]


def _no_such_target(text: str, as_game: InputError | None) -> InputError:
    ids = [*gymnasium.registry, *getattr(pettingzoo, "aec_registry", ())]
    hint = str(unknown("environment id", text.rpartition(":")[2], ids)).partition("; choose")[0]
    return InputError(f"{as_game}. It is also an {hint}" if as_game else hint)


def _subjects_of(
    target: Target, options: Mapping[str, Any], arguments: Callable[[], Mapping[str, Any]]
) -> list[Subject]:
    if isinstance(target, Game):
        return list(_variant_subjects(type(target), {**target.changed_options(), **options}))
    if isinstance(target, type) and issubclass(target, Game):
        return list(_game_subjects(game_class(target), options))
    if isinstance(target, tuple(DRIVERS)) or not (isinstance(target, str) or callable(target)):
        raise InputError(
            f"expected a name, or a function that makes a new environment, not {shorten(target)}"
        )
    if not isinstance(target, str):
        return [_factory_subject(target, arguments())]
    module, colon, name = target.partition(":")
    as_game = None
    if not colon:
        try:
            kind = game_class(target)
        except InputError as error:
            as_game = error
        else:
            return list(_game_subjects(kind, options))
    elif not (name and _is_dotted_name(module)):
        raise InputError(f"{target} is not module:factory, such as my_package.my_env:make")
    elif _is_dotted_name(name):
        found = import_callable(target)
        if isinstance(found, type) and issubclass(found, Game):
            return _subjects_of(found, options, arguments)
        return [_factory_subject(found, arguments(), target)]
    if subjects := _named_environments(target, arguments()):
        return subjects
    raise _no_such_target(target, as_game)


def subjects_for(
    targets: Sequence[Target],
    options: Mapping[str, Any],
    read: Callable[[str, Any], Any] = lambda name, value: value,
) -> list[Subject]:
    """Each game in every variant and interface, and each other environment as it is.

    With no `targets`, it is every game. A game checks its `options` itself. For a factory,
    `read(name, value)` turns each into an argument.
    """

    def arguments() -> dict[str, Any]:
        return {name: read(name, value) for name, value in options.items()}

    if not targets:
        load_installed()
    return [
        each
        for target in targets or list(GAMES)
        for each in _subjects_of(target, options, arguments)
    ]
