"""The registry of games, by name and version.

A name alone means the game's first version, so that a later one changes no program or config. A
name or a factory that is not registered here is taken for a hosted game.
"""

import inspect
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ludotheque.core.game import Game, check_class
from ludotheque.hosted.game import OPENSPIEL, HostedGame, hosted_class, source_of
from ludotheque.hosted.targets import (
    UnknownEnvironmentError,
    imports_module,
    is_dotted_name,
    is_known_id,
)
from ludotheque.support.env_ids import installed_entry_points, register_id, split_version
from ludotheque.support.errors import InputError, Setting, advice, shorten
from ludotheque.support.importing import import_callable
from ludotheque.support.options import one_of, plain_name

GameClass = type[Game[Any]]
GameSpec = Any  # whatever `make_game` takes
Registered = TypeVar("Registered", bound=GameClass)

GAMES: dict[str, GameClass] = {}  # what each name alone means
_versions: dict[tuple[str, int], GameClass] = {}
_hosted: dict[str, type[HostedGame]] = {}  # those that this process has made, by name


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


def registered_class(name: str, version: int | None = None, trust: bool = False) -> GameClass:
    """The game that a stored file calls `name`, in this `version`.

    A file cannot choose code to run. Without `trust`, its game must be registered, installed,
    already made in this process, or known to OpenSpiel, PettingZoo or Gymnasium by its id.
    """
    if name in _hosted:
        return _hosted[name]
    if name.startswith(OPENSPIEL) or (is_known_id(name) and not imports_module(name)):
        return game_class(name)
    if imports_module(name):
        if not trust:
            raise InputError(
                f"making the game {shorten(name)} imports a module, which can run any code"
                + advice("pass {} if you trust the file's maker", Setting("trust", True))
            )
        return game_class(name)
    try:
        return _known_or_installed(name, version)
    except InputError as error:
        raise InputError(
            f"{error}. If it is your own game, call ludotheque.register(Class) first, or name its "
            "module:Class on the command line"
        ) from None


def game_class(game: GameSpec) -> GameClass:
    """The class of whatever `make_game` takes. A user's class is imported and registered."""
    return _class_and_options(game)[0]


def _class_and_options(game: GameSpec) -> tuple[GameClass, dict[str, Any]]:
    if isinstance(game, Game):
        return type(game), game.changed_options()
    if isinstance(game, str):
        game = game.strip()
        if game in _hosted and not _hosted[game].source.is_named:
            return _hosted[game], {}
        if not imports_module(game):
            try:
                return _known_or_installed(*split_version(game)), {}
            except InputError as not_ours:
                try:
                    return _hosted_class_and_options(game)
                except UnknownEnvironmentError as not_theirs:
                    raise InputError(f"{not_ours}. It is also an {not_theirs}") from None
        game = _own_class(game) or game
    if inspect.isclass(game) and issubclass(game, Game):
        return game if game.is_hosted else register(game), {}
    return _hosted_class_and_options(game)


def _own_class(name: str) -> GameClass | None:
    """The subclass of `Game` that a `module:name` means, if it means one."""
    for kind in _versions.values():  # the running script must not be imported again
        if kind.__module__ == "__main__" and importable_name(kind) == name:
            return kind
    module, _, attribute = name.partition(":")
    if name.startswith(OPENSPIEL) or not (module and is_dotted_name(attribute)):
        return None
    found = import_callable(name)
    return found if inspect.isclass(found) and issubclass(found, Game) else None


def _hosted_class_and_options(game: GameSpec) -> tuple[GameClass, dict[str, Any]]:
    source, options = source_of(game)
    _hosted[source.name] = hosted_class(source)
    return _hosted[source.name], options


def importable_name(kind: GameClass) -> str:
    """A text from which `game_class` finds `kind`: in another process too, if it is in a file."""
    if kind.is_hosted:
        return kind.name
    module = sys.modules.get(kind.__module__)
    file, spec = getattr(module, "__file__", None), getattr(module, "__spec__", None)
    is_ours = kind.__module__.startswith(f"{__package__}.")
    if is_ours or not file or "<locals>" in kind.__qualname__ or not file.endswith(".py"):
        return kind.name if GAMES.get(kind.name) is kind else f"{kind.name}-v{kind.version}"
    return f"{spec.name if spec else Path(file).stem}:{kind.__qualname__}"


def make_game(name: GameSpec, **options: Any) -> Game[Any]:
    """Make a `Game` with these options. Nothing is compiled until it is played.

    `name` is a registered name such as `"dames"`, a text `"module:Class"`, a subclass of `Game`, or
    a `Game`, whose own options stay unless you give others. A bare name always means version 0;
    add `-vN` for version N.

    It may also be a game of another library: an id of PettingZoo or Gymnasium, a function or class
    that makes an environment, its `"module:name"`, `"openspiel:hex"`, or a `pyspiel.Game`.
    """
    if isinstance(name, Game) and not options:
        return name
    kind, own_options = _class_and_options(name)
    return kind(**{**own_options, **options})
