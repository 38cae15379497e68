"""A hosted game's live objects, and the cache that finds one from its line of play.

A *line* is a seed, and then every action and outcome of chance so far. It is all that a state
stores, so a state can be copied, pickled and recorded like any other. Its bytes are the seed, and
then each number as one character of UTF-8, which takes a single byte for most actions.
"""

import threading
from abc import ABC, abstractmethod
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.boards import PlaneLayout
from ludotheque.core.game_type import GameType, largest_return, win_loss_bounds
from ludotheque.jit.fields import MAX_PLAYERS
from ludotheque.support.errors import InputError, RulesError

SEED_BYTES = 4
MAX_ACTIONS = 1 << 17
LONGEST_LINE = 1 << 16  # in bytes, without the seed
CHANCE, TERMINATED, TRUNCATED = -1, -2, -3  # what `Position.mover` is when no player is to act

_ONE_BYTE = [bytes([number]) for number in range(128)]
_CACHED_POSITIONS = 8192
_KEPT_ENDINGS = 64  # finished games whose objects are not yet reused, since they may be observed


def line_of(seed: int, numbers: Iterable[int] = ()) -> bytes:
    """The line that begins with this seed, and goes on with these actions and outcomes."""
    steps = "".join(map(chr, numbers)).encode("utf-8", "surrogatepass")
    return seed.to_bytes(SEED_BYTES, "little", signed=True) + steps


def width_of(count: int) -> int:
    """The most bytes that a line takes for one of `count` actions."""
    return len(line_of(0, [count - 1])) - SEED_BYTES


def seed_of(line: bytes) -> int:
    """The seed that a line begins with."""
    return int.from_bytes(line[:SEED_BYTES], "little", signed=True)


def numbers_of(line: bytes, start: int = SEED_BYTES) -> list[int]:
    """The actions and outcomes of a line, from the byte `start` on."""
    return [*map(ord, line[start:].decode("utf-8", "surrogatepass"))]


def line_text(line: bytes) -> str:
    """A line as text, such as `3 3 4`, or `seed 7: 3 3 4` if it has a seed."""
    steps = " ".join(map(str, numbers_of(line)))
    return f"seed {seed_of(line)}: {steps}".rstrip() if seed_of(line) else steps or "start"


class Position(ABC):
    """One game in progress in another library."""

    mover: int
    """The seat that is to act, or CHANCE, TERMINATED or TRUNCATED."""
    is_shared = False
    """Whether several lines go on from here, so that it must be copied before it is played on."""

    @abstractmethod
    def legal_actions(self) -> Sequence[int]:
        """The actions of the seat that is to act."""

    def chance_outcomes(self) -> Sequence[tuple[int, float]]:
        """Each outcome with its probability, when chance is to act."""
        return ()

    @abstractmethod
    def apply(self, number: int) -> None:
        """Play a legal action, or an outcome of chance."""

    @abstractmethod
    def returns(self) -> Sequence[float]:
        """What each seat has been paid so far."""

    @abstractmethod
    def observation(self, seat: int) -> NDArray[np.float32]:
        """The game's own observation for a seat, flattened. The next call may overwrite it."""

    @abstractmethod
    def copy(self) -> Self:
        """An independent copy. It is called only if the host `can_copy`."""

    @abstractmethod
    def native(self) -> Any:
        """The library's own object, hidden information included."""

    def action_names(self) -> dict[int, str]:
        """The game's own names for the legal actions, if they depend on the position."""
        return {}

    def text(self, viewer: int | None) -> str | None:
        """The game's own text for a seat or an onlooker, if it has one."""
        return None

    def reseed(self, seed: int) -> None:  # noqa: B027
        """Give the game's own generators another seed, to find out whether it has chance."""

    def choices(self) -> Sequence[int]:
        """Whatever `apply` accepts now."""
        if self.mover == CHANCE:
            return [outcome for outcome, _ in self.chance_outcomes()]
        return self.legal_actions() if self.mover >= 0 else ()


@dataclass(frozen=True)
class Grid:
    """The part of an observation that is a board. It begins at the entry `first`."""

    channels: int
    height: int
    width: int
    has_channels_last: bool = False
    first: int = 0

    def layout(self, num_actions: int, per_cell: int = 1) -> PlaneLayout:
        """The planes of this board. If they fit, each cell has `per_cell` consecutive actions."""
        cells = [divmod(cell, self.width) for cell in range(self.height * self.width)]
        apart, stride = (1, self.channels) if self.has_channels_last else (len(cells), 1)
        placed = len(cells) * per_cell
        if num_actions - placed not in (0, 1):  # the one more is a pass
            placed = 0
        actions = [
            (action % per_cell, action // per_cell) if action < placed else None
            for action in range(num_actions)
        ]
        boards = [self.first + channel * apart for channel in range(self.channels)]
        return PlaneLayout(cells, boards, actions, stride)


class Host(ABC):
    """A game of another library with its options chosen, and a bounded cache of its positions.

    Hold the `lock` for as long as you use a position.
    """

    name: str
    players: int
    num_actions: int
    observation_shape: tuple[int, ...]
    """The shape of the game's own observation, or its length if it has several parts."""
    type: GameType
    longest_line: int
    """The most bytes that the actions and outcomes of one game may take."""
    shortest_game: int
    """The fewest actions that a random game took."""
    description: str | None = None
    """The rules, in the words of the game's author."""
    limits_length = False
    """Whether that limit is ours, and not the game's own."""
    why_no_copies = ""
    can_copy = False
    draws_seed = False
    """Whether games differ by their seeds. Otherwise every line has the seed 0."""
    pays_during_play = True
    plane_layout: PlaneLayout | None = None

    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = threading.RLock()
        self._positions: OrderedDict[bytes, Position] = OrderedDict()
        self._endings: deque[bytes] = deque(maxlen=_CACHED_POSITIONS)

    @abstractmethod
    def start(self, seed: int, spare: Any = None) -> Position:
        """A new game. The object of the finished position `spare` may be used again."""

    @abstractmethod
    def flatten(self, observation: Any, player: Any) -> tuple[NDArray[np.float32], int]:
        """What the library gave a player as `Position.observation` has it, and that seat."""

    def native(self, line: bytes) -> Any:
        """A new object of the library at the end of a line, hidden information included."""
        return self.replay(self.start(seed_of(line)), numbers_of(line)).native()

    def resampled(self, line: bytes, seat: int, seed: int) -> bytes:
        """A line that a seat cannot tell from this one. It is called if `type.can_search`."""
        return line

    def action_name(self, line: bytes, action: int) -> str:
        """A legal action in words."""
        return self.position(line).action_names()[action]

    def text(self, line: bytes, viewer: int | None) -> str | None:
        """The game's own text for a seat or an onlooker, if it has one that hides enough."""
        return self.position(line).text(viewer)

    def picture(self, line: bytes) -> NDArray[np.uint8] | None:
        """The game's own picture, if it has one that everybody may see."""
        return None

    def position(self, line: bytes) -> Position:
        """The position at the end of a line, to be read and not changed."""
        position = self._positions.get(line)
        if position is None:
            position = self._replayed(line)
            self._make_room()
            self._positions[line] = position
        return position

    def after(self, line: bytes, number: int) -> tuple[bytes, Position]:
        """The line and the position that an action or an outcome leads to.

        A position is played on in place. One that is then needed again has been branched from, as
        by a search, so from then on it is kept and copied.
        """
        positions = self._positions
        longer = line + (_ONE_BYTE[number] if number < 128 else line_of(0, [number])[SEED_BYTES:])
        if longer in positions:
            return longer, positions[longer]
        position = positions.pop(line, None)
        if position is None:
            position = self._replayed(line)
            position.is_shared = self.can_copy
            self._make_room()
        if position.is_shared:
            self._make_room()
            positions[line], position = position, position.copy()
        position.apply(number)
        if position.mover < CHANCE:
            self._check_result(position)
            self._endings.append(longer)
        positions[longer] = position
        return longer, position

    def replay(self, position: Position, numbers: Iterable[int]) -> Position:
        """Play on from a position, with actions and outcomes that were legal before."""
        for number in numbers:
            if number not in position.choices():
                raise RulesError(
                    f"{self.name} does not replay from its seed: {number} is no longer legal"
                )
            position.apply(number)
        return position

    def _replayed(self, line: bytes) -> Position:
        """Replay a line from its longest cached prefix."""
        for end in range(len(line) - 1, SEED_BYTES - 1, -1):
            if (earlier := self._positions.get(line[:end])) is not None:
                if earlier.is_shared:
                    self._positions.move_to_end(line[:end])
                    return self.replay(earlier.copy(), numbers_of(line, end))
                del self._positions[line[:end]]
                return self.replay(earlier, numbers_of(line, end))
        spare = None
        while spare is None and len(self._endings) > _KEPT_ENDINGS:
            spare = self._positions.pop(self._endings.popleft(), None)
        return self.replay(self.start(seed_of(line), spare), numbers_of(line))

    def _make_room(self) -> None:
        while len(self._positions) > _CACHED_POSITIONS - 2:
            self._positions.popitem(last=False)

    def _check_result(self, position: Position) -> None:
        if not self.type.has_payoffs and not is_win_or_draw(position.returns()):
            raise InputError(
                f"{self.name} paid {list(position.returns())}, though its random games were only "
                "won or drawn; give it the option has_payoffs=true"
            )

    def check_sizes(self) -> None:
        """Refuse a game with more players or actions than a state can hold."""
        if self.players > MAX_PLAYERS:
            raise InputError(
                f"{self.name} has {self.players} players, and the most is {MAX_PLAYERS}"
            )
        if not 0 < self.num_actions <= MAX_ACTIONS:
            raise InputError(
                f"{self.name} has {self.num_actions:,} actions, and needs 1 to {MAX_ACTIONS:,}"
            )

    def state_type(
        self,
        returns: Sequence[Sequence[float]],
        has_payoffs: bool,
        bounds: tuple[float, float],
        **facts: bool,
    ) -> None:
        """Set `type`, from the `returns` of some random games and what the library states."""
        lowest, highest = bounds if has_payoffs else win_loss_bounds(self.players)
        self.type = GameType(
            players=self.players,
            has_payoffs=has_payoffs,
            has_shaping=False,
            is_long=False,
            min_return=lowest,
            max_return=highest,
            return_scale=largest_return(returns) if has_payoffs else 1.0,
            **facts,
        )


def is_win_or_draw(returns: Sequence[float]) -> bool:
    """Whether these are the returns of a draw, or of one winner whom the others pay equally."""
    if len(returns) < 2:
        return False
    *losses, win = sorted(returns)
    is_win = win == 1 and losses[0] == losses[-1] and abs(sum(losses) + 1) < 1e-6
    return is_win or not any(returns)
