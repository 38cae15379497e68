"""The registry of games, by name and version.

A name alone means the game's first version, so that a later one changes no program or config.
"""

import inspect
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ludotheque.core.game import Game, check_class
from ludotheque.support.env_ids import installed_entry_points, register_id, split_version
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.importing import import_callable
from ludotheque.support.options import one_of, plain_name

GameClass = type[Game[Any]]
Registered = TypeVar("Registered", bound=GameClass)

GAMES: dict[str, GameClass] = {}  # what each name alone means
_versions: dict[tuple[str, int], GameClass] = {}


def register(kind: Registered) -> Registered:
    """Register a subclass of `Game`, so that its name and its environment ids work everywhere.

    It returns the class, so it also serves as a decorator. If a class is defined again, as in a
    notebook, the new definition replaces the old one.
    """
    check_class(kind)
    name = next((each for each in GAMES if plain_name(each) == plain_name(kind.name)), kind.name)
    former = _versions.get((name, kind.version))
    if former is kind and name in GAMES:
        return kind
    if name != kind.name or (former and _origin(former) != _origin(kind)):
        holder = former or GAMES[name]
        raise InputError(
            f"cannot register {kind.__name__}: {name} v{holder.version} is "
            f"{holder.__module__}:{holder.__qualname__}; give yours another name or version"
        )
    _versions[name, kind.version] = kind
    if name not in GAMES or kind.version <= GAMES[name].version:
        GAMES[name] = kind
    _register_id(kind)
    return kind


def _register_id(kind: GameClass) -> None:
    name = importable_name(kind)
    # A name alone would come to mean another class, if an earlier version were registered.
    is_ambiguous = ":" not in name and kind.version > 0
    register_id(kind.env_id(), f"{kind.name}-v{kind.version}" if is_ambiguous else name, kind.solo)


def _origin(kind: GameClass) -> tuple[object, str]:
    """The same for a script that is also imported as a module."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return Path(file).resolve() if file else kind.__module__, kind.__qualname__


@cache
def load_installed() -> None:
    """Register the games that installed packages declare. A broken one only gives a warning."""
    for entry in installed_entry_points():
        try:
            register(entry.load())
        except Exception as error:
            warnings.warn(
                f"cannot load the game {entry.name} ({entry.value}): {error}", stacklevel=2
            )


def _known(name: str, version: int | None) -> GameClass:
    first = GAMES[one_of("game", name, GAMES)]
    if version in (None, first.version):
        return first
    versions = {each: kind for (other, each), kind in _versions.items() if other == first.name}
    if version not in versions:
        listed = " and ".join(f"v{each}" for each in sorted({first.version, *versions}))
        raise InputError(f"{first.name} v{version} is not registered, only {listed}")
    return versions[version]


def _known_or_installed(name: str, version: int | None) -> GameClass:
    try:
        return _known(name, version)
    except InputError:
        load_installed()
    return _known(name, version)


def registered_class(name: str, version: int | None = None) -> GameClass:
    """The game that a stored file calls `name`, in this `version`.

    A file cannot choose code to run: only registered and installed games are looked at.
    """
    try:
        return _known_or_installed(name, version)
    except InputError as error:
        raise InputError(
            f"{error}. If it is your own game, name its class on the command line (--game "
            "module:Class), or call ludotheque.register(Class) first"
        ) from None


def game_class(name: str | GameClass) -> GameClass:
    """The class for a `name`, `name-vN` or `module:Class`, which is imported and registered."""
    if isinstance(name, type):
        return register(name)
    if not isinstance(name, str) or ":" not in name:
        return _known_or_installed(*split_version(str(name)))
    for kind in _versions.values():  # the running script must not be imported again
        if kind.__module__ == "__main__" and importable_name(kind) == name:
            return kind
    found = import_callable(name)
    if not (inspect.isclass(found) and issubclass(found, Game)):
        raise InputError(f"{shorten(name)} is not a subclass of ludotheque.Game")
    return register(found)


def importable_name(kind: GameClass) -> str:
    """A text from which `game_class` finds `kind`: in another process too, if it is in a file."""
    module = sys.modules.get(kind.__module__)
    file, spec = getattr(module, "__file__", None), getattr(module, "__spec__", None)
    is_ours = kind.__module__.startswith(f"{__package__}.")
    if is_ours or not file or "<locals>" in kind.__qualname__ or not file.endswith(".py"):
        return kind.name if GAMES.get(kind.name) is kind else f"{kind.name}-v{kind.version}"
    return f"{spec.name if spec else Path(file).stem}:{kind.__qualname__}"


def make_game(name: str | GameClass, **options: Any) -> Game[Any]:
    """Make a `Game` with these options. Nothing is compiled until it is played.

    `name` is a registered name such as `"dames"`, a text `"module:Class"`, or the class itself. A
    bare name always means version 0; add `-vN` for version N.
    """
    return game_class(name)(**options)
