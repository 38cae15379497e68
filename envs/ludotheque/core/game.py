"""The base of every game: its options, its notation and its compiled rules."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ludotheque.core.boards import PlaneLayout, Planes, SymmetryTables
from ludotheque.core.boards import Symmetry as Symmetry
from ludotheque.core.chance import dice_for
from ludotheque.core.game_type import GameType, type_of
from ludotheque.core.rules import Rules
from ludotheque.core.state import Paint as Paint
from ludotheque.core.state import State
from ludotheque.core.validation import check_definition, check_sizes
from ludotheque.jit.compiler import States
from ludotheque.jit.fields import NOBODY, F, allocate, view
from ludotheque.render.scene import LastMove, Scene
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


class Game(ABC, Generic[F]):
    """A game with its options chosen. It never changes, and all its states share it.

    Get one from `ludotheque.game`. To write your own, subclass this, set `name` and `rules`, and
    override `configure`, `read_position` and `write_position`.
    """

    name: ClassVar[str]
    """The game's name, in lower case and with underscores."""
    version: ClassVar[int] = 0
    """The version of its observations, actions and rewards, which is the N of the id's `-vN`."""
    own_options: ClassVar[Mapping[str, Option]] = {}
    """Its options by name, each made by `authoring.options`. Every game also takes the option
    `position`, a starting position as text."""
    start_options: ClassVar[Sequence[str]] = ()
    """The names of the options that affect only the starting position."""
    mixable_options: ClassVar[Sequence[str]] = ()
    """The options that change the rules, but whose values one training run may mix."""
    rules: ClassVar[Rules[Any]]
    """The functions that get compiled."""
    solo: ClassVar[bool] = False
    """Whether the game has only one player."""
    has_chance: bool | None = None
    """Whether these options use chance. None detects it, by whether the rules call `draw`."""
    has_payoffs: bool | None = None
    """Whether `award` pays the game's result, and not only shaping. None detects it."""
    return_bounds: tuple[float, float] | None = None
    """The lowest and the highest return in a game with payoffs. Without them, `type` estimates them
    from random games, or takes them to be infinite if it cannot."""
    is_long = False
    """Set it to True if random play hardly ever ends a game."""
    playout_actions = 1000
    """The most actions in a rollout of `mcts:N`, after which it calls `Rules.evaluate`."""
    guided_playouts = False
    """Whether rollouts follow `Rules.prefer`, instead of being random."""
    search: ClassVar[str] = "gumbel"
    """The algorithm of `AGENT@N`. It is `"gumbel"`, or may be `"alphabeta"` in a game of two
    players with no chance and no secrets."""
    opening_moves: ClassVar[int] = 4
    """How many random moves an evaluation begins with, so that its games differ."""
    position_example: ClassVar[str] = ""
    """An example for the error that is raised when a position cannot be read."""
    record_formats: ClassVar[Mapping[str, str]] = {}
    """Further record formats, as {file suffix: module name}. Each module has the functions
    `recognises`, `read` and `write`."""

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

    def __init__(self, **options: Any) -> None:
        check_class(type(self))
        self.options = resolve(self.name, self.known_options(), options)
        self.kernels = self.rules.kernels
        self.observation_dtype = np.dtype(self.rules.observation_dtype)
        self.configure()
        check_sizes(self)
        self.template = self._usual_start = self._blank()
        self.set_up(self.view(self.template))
        self.template = self.start_template({"position": self.options["position"]})

    @cached_property
    def type(self) -> GameType:
        """A `GameType`, which says whether the game has chance, secrets or payoffs."""
        return type_of(self, self._usual_start)

    @classmethod
    def known_options(cls) -> dict[str, Option]:
        """Return every option that the game takes, including `position`."""
        return {**cls.own_options, "position": _POSITION}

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
        return isinstance(other, Game) and self._is_like(other) and self.options == other.options

    def _is_like(self, other: "Game[Any]") -> bool:
        if (self.name, self.version) != (other.name, other.version):
            return False
        # A class that was defined again, or sent to another process, has the same machine code.
        return self.rules is other.rules or (self.kernels.digest or 0) == other.kernels.digest

    def has_rules_of(self, other: "Game[Any]") -> bool:
        """Return whether the two games differ at most in how their episodes start."""
        return other is self or (
            self._is_like(other)
            and all(
                value == other.options[name] or name in ("position", *self.start_options)
                for name, value in self.options.items()
            )
        )

    def __hash__(self) -> int:
        return hash(self.name)

    def changed_options(self) -> dict[str, Any]:
        """Return the options that do not have their default values."""
        usual = self.known_options()
        return {name: value for name, value in self.options.items() if value != usual[name].default}

    def __repr__(self) -> str:
        changed = "".join(f", {name}={value!r}" for name, value in self.changed_options().items())
        name = f"{self.name}-v{self.version}" if self.version else self.name
        return f"ludotheque.game({name!r}{changed})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.options)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def _planes(self) -> Planes:
        if (layout := self.plane_layout()) is None:
            raise InputError(f"{self.name} has no planes, since its class gives no plane_layout")
        return Planes(layout, self.observation_size, self.num_actions)

    @property
    def has_planes(self) -> bool:
        """Whether the game can lay its observations out as boards, with `planes`."""
        return self.plane_layout() is not None

    def planes(self, observations: Any, dtype: DTypeLike | None = None) -> Any:
        """Lay observations of shape `(n, entries)` out as `(n, channels, height, width)`.

        It also takes a single observation, and torch tensors. The result keeps the input's dtype
        unless you give another.
        """
        return self._planes(observations, dtype)

    @property
    def plane_shape(self) -> tuple[int, ...]:
        """The channels, height and width of `planes`."""
        return self.plane_entries.shape

    @property
    def plane_entries(self) -> NDArray[np.int64]:
        """For each place of the planes, the index of the observation entry that it shows.

        A place that is always 0 has the index `observation_size`, and one that is always 1 the
        next.
        """
        return self._planes.entries

    @property
    def action_places(self) -> NDArray[np.int64]:
        """For each action, its channel, row and column in a convolutional policy head.

        All three are -1 for an action that lies nowhere on the board, such as a pass.
        """
        return self._planes.action_places

    @cached_property
    def _symmetry_tables(self) -> SymmetryTables:
        identity = Symmetry(range(self.observation_size), range(self.num_actions))
        return SymmetryTables(self.symmetries() or [identity])

    def apply_symmetry(
        self, symmetry: ArrayLike, observations: ArrayLike, *others: ArrayLike
    ) -> tuple[NDArray[Any], ...]:
        """Return the observations and the other arrays as they are on a turned or mirrored board.

        `symmetry` is an index into `symmetries()`, or an array with an index for each row. For a
        game with no symmetries, pass 0. Each of the `others` has a row for each observation. A row
        may have an entry for every action (a mask, a target or logits), or be one action, or be one
        float such as a value, which is left as it is.
        """
        return self._symmetry_tables.apply(symmetry, observations, others)

    @property
    def has_heuristic(self) -> bool:
        """Whether the rules have a `prefer` function. If not, `heuristic` plays at random."""
        return self.rules.gives("prefer")

    # What each game writes.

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

    def action_text(self, state: F, action: int) -> str:
        """Return a legal action in words. By default, that is its number."""
        return str(action)

    def move_text(self, state: F, actions: Sequence[int]) -> str:
        """Return the text of the whole move that these legal actions make."""
        return self.action_text(state, actions[0])

    def matching_moves(self, typed: str, moves: Sequence[str]) -> list[str]:
        """Return the legal moves that a text which somebody typed could mean."""
        return [move for move in moves if tidy_move(move) == tidy_move(typed)]

    def narrate(self, state: F) -> str:
        """Describe what the last action caused besides the move itself, such as a card's effect."""
        return ""

    def board_text(self, state: F, viewer: int | None, paint: Paint) -> str:
        """Return the board as text, showing only the secrets that the player `viewer` may see.

        `viewer` is None for an onlooker. `paint(text, player)` gives a text that player's colour.
        By default this returns the position's text, or nothing if that would give secrets away.
        """
        return "" if self.type.has_secrets else self.write_position(state)

    def draw(self, state: F, viewer: int | None, last: LastMove[F] | None) -> Scene | None:
        """Return a `Scene` of the position as `viewer` sees it, with the `last` move marked.

        With None, the default, pictures show the `board_text`.
        """
        return None

    @property
    def has_shaping(self) -> bool:
        """Whether these options add shaping rewards. By convention, the option is `reward`."""
        return bool(self.options.get("reward", "sparse") != "sparse")

    @property
    def truncation_advice(self) -> str:
        """Advice to add to the warning that many games of a match were truncated."""
        return ""

    def measures(self, state: F) -> dict[str, float]:
        """Return named figures about a finished game, which `evaluate` then averages."""
        return {}

    def symmetries(self) -> list[Symmetry]:
        """Return the board's rotations and reflections, or nothing if it has none.

        They must form a whole group, including the identity.
        """
        return []

    def plane_layout(self) -> PlaneLayout | None:
        """Return where observation entries and actions lie on the board, or None for no board."""
        return None

    def windows(self) -> list[list[int]]:
        """Return, for each action, the observation indices of the cells around its target.

        They are the input of a learner's `local` network, which all the actions share. So all the
        lists need the same length and order. Indices for constants are as in `plane_entries`.
        """
        return []

    def solver(self) -> Any:
        """Return a `Solver`, which gives perfect play, or None if the game has none."""
        return None


def check_class(kind: object) -> None:
    """Refuse a `kind` that is not a whole game."""
    if not (isinstance(kind, type) and issubclass(kind, Game)):
        raise InputError(f"expected a subclass of ludotheque.Game, not {shorten(kind)}")
    check_definition(kind)


def tidy_move(text: str) -> str:
    """A move without the spaces, capitals and typographic signs that people add."""
    return re.sub(r"\s", "", text).lower().replace("–", "-").replace("—", "-").replace("×", "x")


def _rebuild(kind: type[Game[Any]], options: dict[str, Any]) -> Game[Any]:
    return kind(**options)
