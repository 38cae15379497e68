"""The environments that a user means by a game, an environment id, a module or a factory."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import gymnasium

from ludotheque.adapters.aec import BoardGameEnv
from ludotheque.checks.outside_targets import (
    factory_subject,
    is_dotted_name,
    named_environments,
    no_such_target,
)
from ludotheque.checks.subjects import DRIVERS, Subject, label
from ludotheque.core.game import Game
from ludotheque.games import GAMES, game_class, importable_name, load_installed
from ludotheque.jit.fields import MAX_PLAYERS
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.importing import import_callable
from ludotheque.support.options import Option

Target = str | Game[Any] | Callable[..., Any]
_VARIED_OPTIONS = ("players", "rules")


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
    name = label(f"{kind.name}-v{kind.version}" if kind.version else kind.name, options)
    imports = (
        f"import gymnasium\nimport ludotheque\n\nludotheque.game({found_as!r})  # registers it"
    )
    subject = partial(Subject, name, arguments=options, imports=imports, game=game)
    if not kind.solo:
        yield subject(partial(_aec_env, kind), function="ludotheque.env", positional=[found_as])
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
        return [factory_subject(target, arguments())]
    module, colon, name = target.partition(":")
    as_game = None
    if not colon:
        try:
            kind = game_class(target)
        except InputError as error:
            as_game = error
        else:
            return list(_game_subjects(kind, options))
    elif not (name and is_dotted_name(module)):
        raise InputError(f"{target} is not module:factory, such as my_package.my_env:make")
    elif is_dotted_name(name):
        found = import_callable(target)
        if isinstance(found, type) and issubclass(found, Game):
            return _subjects_of(found, options, arguments)
        return [factory_subject(found, arguments(), target)]
    if subjects := named_environments(target, arguments()):
        return subjects
    raise no_such_target(target, as_game)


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
