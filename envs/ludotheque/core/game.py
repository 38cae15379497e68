"""The base of every game: its options, its positions and its compiled rules."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.boards import BoardHooks
from ludotheque.core.boards import Symmetry as Symmetry
from ludotheque.core.chance import dice_for
from ludotheque.core.game_type import GameType, type_of
from ludotheque.core.hooks import DisplayHooks, NotationHooks, ResultHooks, SearchHooks
from ludotheque.core.hooks import tidy_move as tidy_move
from ludotheque.core.rules import Rules
from ludotheque.core.state import Paint as Paint
from ludotheque.core.state import State
from ludotheque.core.validation import check_definition, check_sizes
from ludotheque.jit.compiler import States
from ludotheque.jit.fields import NOBODY, F, allocate, view
from ludotheque.support.env_ids import env_id
from ludotheque.support.errors import InputError, RulesError, shorten
from ludotheque.support.options import Option, optional, resolve

MAX_POSITION_LENGTH = 10_000


def _check_position(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {shorten(value)}")
    if len(value) > MAX_POSITION_LENGTH:
        raise InputError(f"{name} is longer than {MAX_POSITION_LENGTH:,} characters")
    return value.strip()


_POSITION = optional(Option(None, "a position's text", "where episodes start", _check_position))


class Game(NotationHooks[F], DisplayHooks[F], ResultHooks[F], SearchHooks, BoardHooks, ABC):
    """A game with its options chosen. It never changes, and all its states share it.

    Get one from `ludotheque.game`. To write your own, subclass this, set `name` and `rules`, and
    override `configure`, `read_position` and `write_position`. Everything else is optional.
    """

    name: ClassVar[str]
    """The game's name, in lower case and with underscores."""
    rules: Rules[Any]
    """The functions that get compiled."""
    solo = False
    """Whether the game has only one player."""
    version: ClassVar[int] = 0
    """The version of its observations, actions and rewards, which is the N of the id's `-vN`."""
    own_options: ClassVar[Mapping[str, Option]] = {}
    """Its options by name, each made by `authoring.options`. Every game also takes the option
    `position`, a starting position as text."""
    start_options: ClassVar[Sequence[str]] = ()
    """The names of the options that affect only the starting position."""
    mixable_options: ClassVar[Sequence[str]] = ()
    """The options that change the rules, but whose values one training run may mix."""
    is_hosted: ClassVar[bool] = False
    """Whether the rules are those of a PettingZoo, Gymnasium or OpenSpiel game."""

    options: dict[str, Any]
    """Every option, with its checked value or its default."""
    players: int
    """The number of players, from 1 to 6."""
    num_actions: int
    """The number of actions. They are numbered from 0."""
    observation_size: int
    """How many entries an observation has."""
    observation_dtype: np.dtype[Any]
    """The type of those entries: int8 for zeros and ones, or float32 for real numbers."""
    clock_entries: Sequence[int] = ()
    """The observation entries that hold only move counters."""
    unused_actions: Sequence[int] = ()
    """The actions that these options never make legal. A policy learns nothing about them."""

    # What an author writes. The optional parts are in the base classes.

    @abstractmethod
    def configure(self) -> None:
        """Set `players`, `num_actions` and `observation_size`, and refuse options that clash."""

    def write_options(self, state: F) -> None:
        """Store in a zeroed state the options that the rules need."""

    def set_up(self, state: F) -> None:
        """Write the starting position into a state. The rules' `deal` runs afterwards."""

    @abstractmethod
    def read_position(self, state: F, text: str) -> None:
        """Write the position that a text describes into a state, including the player to act.

        Raise InputError if the text is malformed or the position is impossible, since compiled code
        trusts it.
        """

    @abstractmethod
    def write_position(self, state: F) -> str:
        """Return the position as the text that `read_position` reads."""

    # What users call.

    def __init__(self, **options: Any) -> None:
        check_class(type(self))
        self.options = self.checked_options(options)
        self.configure()
        check_sizes(self)
        self.kernels = self.rules.kernels
        self.observation_dtype = np.dtype(self.rules.observation_dtype)
        self.template = self._usual_start = self._blank()
        self.set_up(self.view(self.template))
        self.template = self.start_template({"position": self.options["position"]})

    @cached_property
    def type(self) -> GameType:  # type: ignore[override]
        """A `GameType`, which says whether the game has chance, hidden information or payoffs.

        It is worked out from the rules, unless `configure` sets it.
        """
        return type_of(self, self._usual_start)

    @property
    def has_heuristic(self) -> bool:
        """Whether the rules have a `prefer` function. If not, `heuristic` plays at random."""
        return self.rules.gives("prefer")

    @classmethod
    def known_options(cls) -> dict[str, Option]:
        """Return every option that the game declares, including `position`."""
        return {**cls.own_options, "position": _POSITION}

    @classmethod
    def checked_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return every option, with the checked value that was given for it or its default."""
        return resolve(cls.name, cls.known_options(), given)

    @classmethod
    def env_id(cls) -> str:
        """Return the game's id in Gymnasium and PettingZoo."""
        return env_id(cls.name, cls.version)

    def initial_state(self, seed: int | None = None) -> State:
        """Start a new game. The seed fixes the deal and the dice, and is random by default."""
        return State.started(self, self.template, dice_for(self.kernels, seed))

    def parse(self, text: str, seed: int | None = 0) -> State:
        """Read a position in the form that `State.text` writes. The seed fixes the coming dice."""
        return State.started(self, self._read_template(text), dice_for(self.kernels, seed))

    def encode(self, observation: Any, player: Any = 0) -> NDArray[Any]:
        """Return the row that `State.observe` gives, from what the environment gave a player.

        For a hosted game, that is the original environment, and `player` is a seat or the name of
        an agent.
        """
        entries = observation["observation"] if isinstance(observation, Mapping) else observation
        return np.asarray(entries, self.observation_dtype)

    def changed_options(self) -> dict[str, Any]:
        """Return the options that do not have their default values."""
        usual = self.known_options()
        return {
            name: value
            for name, value in self.options.items()
            if name not in usual or value != usual[name].default
        }

    def has_rules_of(self, other: "Game[Any]") -> bool:
        """Return whether the two games differ at most in how their episodes start."""
        return other is self or (
            self._rules_identity == other._rules_identity
            and all(
                value == other.options[name] or name in ("position", *self.start_options)
                for name, value in self.options.items()
            )
        )

    # What the rest of the package uses.

    most_listed_positions = 1_500_000  # by an exact method

    def require_copies(self, what: str) -> None:
        """Refuse `what`, a search, unless it can try out actions without cheating."""
        if not self.type.can_search:
            raise InputError(f"{what} cannot be used in {self.name}: {self._why_no_copies()}")

    def require_enumeration(self, what: str) -> None:
        """Refuse `what`, an exact method, unless the outcomes of chance can be listed."""
        if not self.type.can_enumerate:
            raise InputError(f"{what} cannot be used in {self.name}: {self._why_no_copies()}")

    def _why_no_copies(self) -> str:
        return "a copy of the game would show hidden information or future chance"

    @cached_property
    def _rules_identity(self) -> object:
        """What equal games share besides their options, in any process."""
        # A class that was defined again, or sent to another process, has the same machine code.
        return self.name, self.version, self.kernels.digest or id(self.kernels)

    def _native(self, state: State) -> Any:
        raise InputError(f"{self.name} is compiled, so it has no state of another library")

    def _beyond_bytes(self, state: F) -> object:
        """What a pickled state needs besides its bytes. Unpickling it must be enough."""
        return None

    def start_template(self, reset_options: Mapping[str, Any] | None) -> States:
        """What an episode starts from: the `position` of `reset_options`, or the usual start."""
        position = (reset_options or {}).get("position")
        if position is None:
            return self.template
        if self.parse(position).is_over:
            raise InputError(f"cannot start from {shorten(position)}: that game is over")
        return self._read_template(position)

    def _blank(self) -> States:
        template = allocate(self.rules.fields, 1)
        fields = self.view(template)
        fields.players, fields.winner = self.players, NOBODY
        self.write_options(fields)
        return template

    def _read_template(self, text: str) -> States:
        text = _check_position("a position", text)
        template = self._blank()
        self.view(template).preset = 1
        try:
            self.read_position(self.view(template), text)
            state = State.started(self, template, 0)
            if not state.is_over and not state.legal_actions():
                raise InputError("the move or choice in progress cannot go on")
        except RulesError:
            raise
        except InputError as error:
            hint = (
                f"; a position looks like {example}" if (example := self.position_example) else ""
            )
            raise InputError(f"bad {self.name} position {shorten(text)}: {error}{hint}") from None
        return template

    def allocate(self, count: int) -> States:
        """An array of `count` zeroed states, for kernels."""
        return allocate(self.rules.fields, count)

    def view(self, states: States) -> F:
        """The fields of the first of these `states`, to read and write from Python."""
        fields: F = view(self.rules.fields, states)
        return fields

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Game) and self.has_rules_of(other) and self.options == other.options
        )

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        changed = "".join(f", {name}={value!r}" for name, value in self.changed_options().items())
        name = f"{self.name}-v{self.version}" if self.version else self.name
        return f"ludotheque.game({name!r}{changed})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.options)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def check_class(kind: object) -> None:
    """Refuse a `kind` that is not a whole game."""
    if not (isinstance(kind, type) and issubclass(kind, Game)):
        raise InputError(f"expected a subclass of ludotheque.Game, not {shorten(kind)}")
    check_definition(kind)


def _rebuild(kind: type[Game[Any]], options: dict[str, Any]) -> Game[Any]:
    return kind(**options)
