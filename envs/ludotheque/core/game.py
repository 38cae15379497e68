"""The base of every game: its options, its notation and its compiled rules."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self

from ludotheque.core.chance import dice_for
from ludotheque.core.rules import Rules
from ludotheque.core.solver import Solver
from ludotheque.core.state import State
from ludotheque.drawing.scene import LastMove, Scene
from ludotheque.jit.compiler import States
from ludotheque.jit.fields import NOBODY, F, allocate, view
from ludotheque.support.errors import InputError, shorten
from ludotheque.support.options import Option, optional, resolve

MAX_POSITION_LENGTH = 10_000
Paint = Callable[[str, int], str]  # colours a text as a player's


class Symmetry(NamedTuple):
    """Where a turn or a mirror of the board sends each observation entry and each action."""

    observation: Sequence[int]
    actions: Sequence[int]


def _check_position(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {shorten(value)}")
    if len(value) > MAX_POSITION_LENGTH:
        raise InputError(f"{name} is longer than {MAX_POSITION_LENGTH:,} characters")
    return value.strip()


_POSITION = optional(Option(None, "a position's text", "where episodes start", _check_position))


class Game(ABC, Generic[F]):
    """A game with its options chosen. It never changes, and its states share it.

    Users read `name`, `options`, `players`, `num_actions` and `observation_size`, and call
    `initial_state` and `parse`. The rest is for whoever writes a game.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 0  # of observations, actions and rewards: the N of the id's -vN
    own_options: ClassVar[Mapping[str, Option]]
    start_options: ClassVar[Sequence[str]] = ()  # those that only choose the start
    rules: ClassVar[Rules[Any]]
    solo: ClassVar[bool] = False
    has_dice: ClassVar[bool] = False  # chance or secrets after the start
    playout_actions = 1000  # a search cuts its random playouts off after these
    guided_playouts = False  # playouts follow `prefer` rather than chance
    search: ClassVar[str] = "gumbel"  # what AGENT@N uses; or "alphabeta", for two without dice
    opening_moves: ClassVar[int] = 4  # random moves with which an evaluation varies its games
    position_example: ClassVar[str]
    record_formats: ClassVar[Mapping[str, str]] = {}  # a file suffix, and the module that reads it

    players: int
    num_actions: int
    observation_size: int

    def __init__(self, **options: Any) -> None:
        self.options = resolve(self.name, self.known_options(), options)
        self.kernels = self.rules.kernels
        self.configure()
        self.template = self._blank()
        self.set_up(self.view(self.template))
        self.template = self.start_template({"position": self.options["position"]})

    @classmethod
    def known_options(cls) -> dict[str, Option]:
        return {**cls.own_options, "position": _POSITION}

    @classmethod
    def env_id(cls) -> str:
        return f"ludotheque/{cls.name.title().replace('_', '')}-v{cls.version}"

    def initial_state(self, seed: int | None = None) -> State:
        """A new game. The seed fixes the deal and the dice."""
        return State.started(self, self.template, dice_for(self.kernels, seed))

    def parse(self, text: str, seed: int | None = 0) -> State:
        """The position that `State.text` wrote, finished or not. The seed fixes the coming dice."""
        return State.started(self, self._read_template(text), dice_for(self.kernels, seed))

    def start_template(self, reset_options: Mapping[str, Any] | None) -> States:
        """What an episode starts from: the `position` of the options, or the game's own start."""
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
        except InputError as error:
            raise InputError(
                f"bad {self.name} position {shorten(text)}: {error}; "
                f"a position looks like {self.position_example}"
            ) from None
        return template

    def allocate(self, count: int) -> States:
        return allocate(self.rules.fields, count)

    def view(self, states: States) -> F:
        fields: F = view(self.rules.fields, states)
        return fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.name, self.options) == (other.name, other.options)

    def has_rules_of(self, other: "Game[Any]") -> bool:
        """Whether the two differ at most in how their episodes start."""
        return other is self or (
            other.name == self.name
            and all(
                value == other.options[name] or name in ("position", *self.start_options)
                for name, value in self.options.items()
            )
        )

    def __hash__(self) -> int:
        return hash(self.name)

    def changed_options(self) -> dict[str, Any]:
        """The options that differ from a game made with none."""
        usual = self.known_options()
        return {name: value for name, value in self.options.items() if value != usual[name].default}

    def __repr__(self) -> str:
        changed = "".join(f", {name}={value!r}" for name, value in self.changed_options().items())
        return f"ludotheque.game({self.name!r}{changed})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.options)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    # What each game writes.

    @abstractmethod
    def configure(self) -> None:
        """Set `players`, `num_actions` and `observation_size`; refuse options that clash."""

    def write_options(self, state: F) -> None:
        """Copy the options that the rules read into a zeroed state."""

    @abstractmethod
    def set_up(self, state: F) -> None:
        """Lay out the start, before `deal`."""

    @abstractmethod
    def read_position(self, state: F, text: str) -> None:
        """Lay out a position; raise InputError if it is malformed or impossible."""

    @abstractmethod
    def write_position(self, state: F) -> str:
        """The text that `read_position` reads."""

    @abstractmethod
    def action_text(self, state: F, action: int) -> str:
        """A legal action in words."""

    def move_text(self, state: F, actions: Sequence[int]) -> str:
        """The whole move that these legal actions make."""
        return self.action_text(state, actions[0])

    def matching_moves(self, typed: str, moves: Sequence[str]) -> list[str]:
        """The moves that a typed text can mean."""
        return [move for move in moves if tidy_move(move) == tidy_move(typed)]

    def narrate(self, state: F) -> str:
        """What the last action set off, beyond the move itself."""
        return ""

    @abstractmethod
    def board_text(self, state: F, viewer: int | None, paint: Paint) -> str:
        """The board for a terminal, with no secret but the viewer's own."""

    def draw(self, state: F, viewer: int | None, last: LastMove[F] | None) -> Scene | None:
        """The board as a picture, with no secret but the viewer's own; None draws `board_text`."""
        return None

    @property
    def has_shaping(self) -> bool:
        """Whether these options add rewards before the end. By custom, the option is `reward`."""
        return bool(self.options.get("reward", "sparse") != "sparse")

    def measures(self, state: F) -> dict[str, float]:
        """Figures about a finished game that an evaluation averages."""
        return {}

    def symmetries(self) -> list[Symmetry]:
        """A whole group of them, the identity included; or none."""
        return []

    def windows(self) -> list[list[int]]:
        """For each action, the observation entries around it, laid out alike for all; or none.

        For places off the board, entry `observation_size` reads 0 and the next one reads 1.
        """
        return []

    def solver(self) -> Solver | None:
        """Perfect play, if the game is small enough."""
        return None


def tidy_move(text: str) -> str:
    """A move without the spaces, capitals and typographic signs that people add."""
    return re.sub(r"\s", "", text).lower().replace("–", "-").replace("—", "-").replace("×", "x")


def _rebuild(kind: type[Game[Any]], options: dict[str, Any]) -> Game[Any]:
    return kind(**options)
