"""The environments to check, each described so that another process can make it too."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import gymnasium

from ludotheque.core.game import Game
from ludotheque.games import GAMES, game_class, importable_name, load_installed
from ludotheque.jit.fields import MAX_PLAYERS
from ludotheque.support.errors import InputError
from ludotheque.support.importing import import_callable
from ludotheque.support.options import Option
from ludotheque.support.yaml_files import parse_yaml

_VARIED_OPTIONS = ("players", "rules")


@dataclass(frozen=True)
class Subject:
    name: str
    factory: str  # module:callable
    arguments: dict[str, Any]
    is_ours: bool

    def make(self, **more: Any) -> Any:
        return import_callable(self.factory)(**{**self.arguments, **more})


def seat_env(game: str, **settings: Any) -> Any:
    return gymnasium.make(game_class(game).env_id(), **settings).unwrapped


def vector_env(game: str, **settings: Any) -> Any:
    return gymnasium.make_vec(game_class(game).env_id(), num_envs=2, **settings)


def _every_value(name: str, option: Option) -> list[Any]:
    """The presets that an option lists, or the player counts that it accepts."""
    values = []
    for candidate in (*option.accepts.split(", "), *range(1, MAX_PLAYERS + 1)):
        with contextlib.suppress(InputError):
            values.append(option.check(name, candidate))
    return list(dict.fromkeys(values))


def _game_subjects(kind: type[Game[Any]], options: Mapping[str, str]) -> Iterator[Subject]:
    varied = {
        name: _every_value(name, option)
        for name, option in kind.known_options().items()
        if name in _VARIED_OPTIONS and name not in options
    }
    factories = [f"{__name__}:{factory.__name__}" for factory in (seat_env, vector_env)]
    if not kind.solo:
        factories.insert(0, "ludotheque.adapters.aec:BoardGameEnv")
    name = f"{kind.name}-v{kind.version}" if kind.version else kind.name
    found_as = importable_name(kind)
    for values in product(*varied.values()):
        chosen = {**dict(zip(varied, values, strict=True)), **options}
        kind(**chosen)  # refuses bad options before anything runs
        for factory in factories:
            yield Subject(_label(name, chosen), factory, {"game": found_as, **chosen}, True)


def _label(name: str, options: Mapping[str, Any]) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in options.items())])


def subjects_for(targets: Sequence[str], options: Mapping[str, str]) -> list[Subject]:
    """Each game in every variant and interface, and each `module:factory` as it is."""
    subjects: list[Subject] = []
    if not targets:
        load_installed()
    for target in dict.fromkeys(targets or GAMES):
        if ":" not in target:
            subjects += _game_subjects(game_class(target), options)
            continue
        module, _, factory = target.partition(":")
        if not all(part.isidentifier() for part in f"{module}.{factory}".split(".")):
            raise InputError(f"{target} is not module:factory, such as my_package.my_env:make")
        found = import_callable(target)
        if isinstance(found, type) and issubclass(found, Game):
            subjects += _game_subjects(game_class(target), options)
            continue
        arguments = {key: parse_yaml(text, f"--option {key}") for key, text in options.items()}
        subjects.append(Subject(_label(target, options), target, arguments, False))
    return subjects
