"""A PettingZoo, Gymnasium or OpenSpiel game as a `Game`, which every tool then takes."""

import copyreg
import inspect
import math
import re
import sys
import uuid
from abc import ABCMeta
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, ClassVar, cast

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ludotheque.core.boards import PlaneLayout
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.core.state import Paint, State
from ludotheque.hosted.environments import EnvironmentHost
from ludotheque.hosted.positions import (
    LONGEST_LINE,
    SEED_BYTES,
    Host,
    line_of,
    line_text,
    seed_of,
)
from ludotheque.hosted.rules import SEEDS, Bridge, HostedFields, view_of
from ludotheque.hosted.targets import Factory, factories_for, imports_module
from ludotheque.jit.fields import layout
from ludotheque.render.frames import picture_scene
from ludotheque.render.scene import LastMove, Scene
from ludotheque.support.errors import InputError, import_extra, shorten
from ludotheque.support.options import (
    CommandLineText,
    Option,
    flag,
    integer,
    optional,
    refuse_if_only_plain,
    resolve,
    whole_number,
)
from ludotheque.support.yaml_files import parse_yaml

OPENSPIEL = "openspiel:"
_MARKS = "xo#@%&+*"  # for the planes of a board
_MOST_LISTED_BYTES = 600_000_000
_PAYOFFS = optional(flag(None, "whether results are amounts; none judges by random games"))
_ENVIRONMENT_OPTIONS = {
    "perfect_information": optional(flag(None, "whether it has no chance and hides nothing")),
    "has_payoffs": _PAYOFFS,
    "max_actions": optional(
        integer(None, 1, LONGEST_LINE, "the length at which a game is truncated")
    ),
}
_definitions: dict[str, list[tuple[object, str]]] = {}  # each name's factories and their tokens
_recent_bridges: deque[Bridge] = deque(maxlen=8)  # making a host again would repeat its trials


@dataclass(frozen=True)
class Source:
    """Where a hosted game comes from: an environment's `factory`, or else OpenSpiel.

    The `token` tells apart factories of one name, such as two lambdas, or a class that was edited
    and defined again in a notebook.
    """

    name: str
    factory: Factory | None = field(default=None, compare=False)
    token: str = ""

    @property
    def is_named(self) -> bool:
        """Whether its name finds it again, which that of a lambda does not."""
        return not self.factory or self.factory.name is not None


class _HostedClass(ABCMeta):
    """The class of each source's class. Those are made at run time, so they pickle by source."""

    source: Source


class HostedGame(Game[HostedFields], metaclass=_HostedClass):
    """A game whose rules run in another library. Each source has a subclass of its own."""

    source: ClassVar[Source]
    is_hosted = True
    position_example = "3 3 4, the actions so far, or seed 7: 3 3 4"

    @classmethod
    def checked_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options that are not ours go to an environment's factory."""
        known = cls.known_options()
        if not cls.source.factory:
            return resolve(cls.name, known, {k: v for k, v in given.items() if v is not None})
        options = resolve(cls.name, known, {k: v for k, v in given.items() if k in known})
        for name in sorted(given.keys() - known.keys()):
            refuse_if_only_plain(name)
            if name == "render_mode" or not name.isidentifier():
                raise InputError(f"{shorten(name)} cannot be an option of {cls.name}")
            value = given[name]
            is_typed = isinstance(value, CommandLineText)
            options[name] = parse_yaml(value, f"the option {name}") if is_typed else value
        return options

    def configure(self) -> None:
        options = {k: v for k, v in self.changed_options().items() if k != "position"}
        key = hashed_seed((self.name, self.source.token, _described(options)))
        self._bridge = Bridge.find(key) or Bridge(self._new_host(options), key)
        if self._bridge not in _recent_bridges:
            _recent_bridges.append(self._bridge)
        self.host = host = self._bridge.host
        self.rules, self.type = self._bridge.rules, host.type
        self.players, self.num_actions = host.players, host.num_actions
        self.observation_size = math.prod(host.observation_shape) + host.players
        self.__doc__ = host.description or self.__doc__  # which players are shown as the rules
        self.solo = host.players == 1
        # An environment's step takes about twenty times as long as one of OpenSpiel's.
        fitting = _MOST_LISTED_BYTES // layout(self.rules.fields).itemsize
        self.most_listed_positions = min(fitting, 50_000) if self.source.factory else fitting
        is_repeatable = not (self.solo or host.type.has_chance_or_secrets)
        self.opening_moves = 2 * min(2, host.shortest_game // 3) if is_repeatable else 0

    def _new_host(self, options: dict[str, Any]) -> Host:
        if factory := self.source.factory:
            ours = {name: options.get(name) for name in _ENVIRONMENT_OPTIONS}
            arguments = {name: value for name, value in options.items() if name not in ours}
            return EnvironmentHost(self.name, replace(factory, arguments=arguments), **ours)
        parameters = {name: value for name, value in options.items() if name != "has_payoffs"}
        host: Host = _openspiel().OpenSpielHost(self.name, parameters, options.get("has_payoffs"))
        return host

    def write_options(self, state: HostedFields) -> None:
        state.host, state.length = self._bridge.key, SEED_BYTES
        state.room = SEED_BYTES + self.host.longest_line
        state.seeds = SEEDS if self.host.draws_seed else 1

    def line(self, state: HostedFields) -> bytes:
        """The seed, the actions and the outcomes of chance that led to a state."""
        return bytes(state.line[: state.length])

    def read_position(self, state: HostedFields, text: str) -> None:
        found = re.fullmatch(r"(?i)(?:seed\s*(\d+)\s*:?)?\s*(?:start|([\d\s,]*))", text)
        if not found:
            raise InputError("it must list numbers")
        seed = whole_number("the seed", found[1] or 0, 0, state.seeds - 1)
        numbers = [int(each[:9]) for each in re.findall(r"\d+", found[2] or "")]
        with self.host.lock:
            line = line_of(seed)
            for count, number in enumerate(numbers):
                if number not in self.host.position(line).choices():
                    raise InputError(f"{number} is not legal after {count} steps")
                line = self.host.after(line, number)[0]
        if len(line) > state.room:
            raise InputError("it is longer than a game can be")
        state.line[: len(line)], state.length = line, len(line)

    def write_position(self, state: HostedFields) -> str:
        line = self.line(state)
        return f"hidden {line[SEED_BYTES:].hex()}" if seed_of(line) < 0 else line_text(line)

    def action_text(self, state: HostedFields, action: int) -> str:
        view = view_of(line := self.line(state))
        if view and view.action_names:
            return dict(view.action_names)[action]
        with self.host.lock:
            return self.host.action_name(line, action)

    def matching_moves(self, typed: str, moves: Sequence[str]) -> list[str]:
        """Case can matter, as between chess's Bxc3 and bxc3, so an exact match comes first."""
        return [typed] if typed in moves else super().matching_moves(typed, moves)

    def narrate(self, state: HostedFields) -> str:
        """A lone player is told each reward. Among several, it could give hidden things away."""
        return f"Reward: {state.rewards[0]:g}." if self.solo and state.rewards[0] else ""

    def board_text(self, state: HostedFields, viewer: int | None, paint: Paint) -> str:
        """The game's own text, or else the viewer's observation."""
        view = view_of(line := self.line(state))
        with self.host.lock:
            if view:
                text, entries = view.text, np.frombuffer(view.observation, np.float32)
            else:
                text = self.host.text(line, viewer)
                entries = self.host.position(line).observation(viewer or 0).copy()
        whose = view.seat if view else viewer or 0
        is_private = (view or text is None) and self.type.has_secrets and not self.solo
        if is_private and viewer != whose:
            return ""
        return self._observation_text(entries) if text is None else text

    def _observation_text(self, entries: NDArray[np.float32]) -> str:
        """A board shows the first plane that is set in each cell. Anything else is numbers."""
        is_binary = bool(np.isin(entries, (0, 1)).all())
        if is_binary and (grid := self.host.plane_layout):
            boards = self.planes(np.append(entries, np.zeros(self.players)))[: len(grid.boards)]
            boards = boards * ~boards.all(axis=(1, 2), keepdims=True)  # a full plane is a flag
            marks = np.where(boards.any(axis=0), boards.argmax(axis=0) % len(_MARKS), -1)
            return "\n".join(
                " ".join(_MARKS[at] if at >= 0 else "." for at in row) for row in marks
            )
        if is_binary and len(entries) > 16:
            return f"observation: ones at {', '.join(map(str, np.flatnonzero(entries)))}"
        return f"observation: {np.array2string(entries, precision=3, suppress_small=True)}"

    def draw(
        self, state: HostedFields, viewer: int | None, last: LastMove[HostedFields] | None
    ) -> Scene | None:
        """The game's own picture, if it has one that every player may see."""
        with self.host.lock:
            picture = None if view_of(line := self.line(state)) else self.host.picture(line)
        return None if picture is None else picture_scene(picture)

    def plane_layout(self) -> PlaneLayout | None:
        return self.host.plane_layout

    @property
    def has_shaping(self) -> bool:
        return False

    @property
    def truncation_advice(self) -> str:
        return "the option max_actions allows longer games" if self.host.limits_length else ""

    def encode(self, observation: Any, player: Any = 0) -> NDArray[np.float32]:
        entries, seat = self.host.flatten(observation, player)
        if len(entries) + self.players != self.observation_size:
            raise InputError(
                f"an observation of {self.name} has the shape {self.host.observation_shape}, "
                f"not {np.shape(observation)}"
            )
        return np.append(entries, np.arange(self.players) == seat)

    def true_native(self, state: State) -> Any:
        """A new object of the library in this position, with all its hidden information."""
        if view_of(line := self.line(state.fields)):
            self.require_copies("native()")
        with self.host.lock:
            return self.host.native(line)

    def _native(self, state: State) -> Any:
        self.require_copies("native()")
        return self.true_native(
            state.resample_hidden(state.current_player, state.fields.dice % SEEDS)
        )

    def _why_no_copies(self) -> str:
        return self.host.why_no_copies

    @cached_property
    def _rules_identity(self) -> object:
        return self._bridge.key

    def _beyond_bytes(self, state: HostedFields) -> object:
        return view_of(self.line(state))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.source, self.options)


def _described(value: Any) -> Any:
    """A value in a form that is the same after a trip through JSON or YAML."""
    if isinstance(value, Mapping):
        return sorted((str(key), _described(each)) for key, each in value.items())
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [*map(_described, value)] if isinstance(value, list | tuple) else value


def _openspiel() -> Any:
    return import_extra("ludotheque.hosted.openspiel", "openspiel")


@cache
def hosted_class(source: Source) -> type[HostedGame]:
    """The subclass of `Game` for a source."""
    options: dict[str, Option] = _ENVIRONMENT_OPTIONS
    if not source.factory:
        parameters = _openspiel().parameter_options(source.name.removeprefix(OPENSPIEL))
        options = {**parameters, "has_payoffs": _PAYOFFS}
    library = "PettingZoo or Gymnasium" if source.factory else "OpenSpiel"
    members = {
        "name": source.name,
        "source": source,
        "own_options": options,
        "__doc__": f"The rules are those of `{source.name}`, a game for {library}.",
        "__module__": __name__,
    }
    return cast(type[HostedGame], _HostedClass("HostedGame", (HostedGame,), members))


def _rebuild(source: Source, options: dict[str, Any]) -> HostedGame:
    return hosted_class(source)(**options)


copyreg.pickle(
    _HostedClass,
    lambda kind: kind.__name__ if kind is HostedGame else (hosted_class, (kind.source,)),
)


def _token_of(factory: Factory) -> str:
    """Empty for the first definition that a name has had in this process, and else unique."""
    definition = inspect.unwrap(factory.make)
    if factory.name and factory.function == "gymnasium.make":
        definition = gymnasium.registry[factory.positional[0]]
    elif factory.name and not imports_module(factory.name):  # one of PettingZoo's ids
        return ""
    known = _definitions.setdefault(factory.name or factory.title, [])
    if not any(definition is each for each, _ in known):
        known.append((definition, "" if factory.name and not known else uuid.uuid4().hex))
    return next(token for each, token in known if definition is each)


def source_of(target: Any) -> tuple[Source, dict[str, Any]]:
    """The source of a text, a factory or a `pyspiel.Game`, and the options that come with it."""
    if "pyspiel" in sys.modules and isinstance(target, sys.modules["pyspiel"].Game):
        name, parameters = _openspiel().name_and_parameters(target)
        return Source(OPENSPIEL + name), parameters
    if isinstance(target, str) and target.startswith(OPENSPIEL):
        return Source(target), {}
    factory = target if isinstance(target, Factory) else factories_for(target, {})[0]
    source = Source(factory.name or factory.title, factory, _token_of(factory))
    return source, dict(factory.arguments)
