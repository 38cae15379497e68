"""One recorded game, and the replay that checks it."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.render.notebook import record_html
from ludotheque.support.errors import IllegalActionError, InputError
from ludotheque.support.options import whole_number

DRAW, LOST, TRUNCATED, UNFINISHED = "draw", "lost", "truncated", "unfinished"


class Played(NamedTuple):
    """A move, with the position that it was made in."""

    before: State
    move: str
    actions: Sequence[int]

    @property
    def player(self) -> int:
        """Who made it."""
        return self.before.current_player


class Fault(NamedTuple):
    """A game of a file that cannot be used."""

    line: int
    cause: str
    maybe_other_variant: bool = False  # it broke rules that the file did not say were its own


class Guess(NamedTuple):
    """Something that a file left open or got wrong, and how it was read."""

    kind: str  # a file's reader is told of each kind once
    line: int
    text: str


def win_for(player: int) -> str:
    """The result of a game that this seat won."""
    return f"player_{player} wins"


def result_of(state: State) -> str:
    """The result that the rules give in this position."""
    if not state.is_over:
        return UNFINISHED
    if state.winner is not None:
        return win_for(state.winner)
    if state.is_truncated:
        return TRUNCATED
    return LOST if state.game.solo else DRAW


# What a player's move meant the last time. Trying that first spares listing every legal move.
_usual_actions: dict[tuple[str, int, str], Sequence[int]] = {}


def _after(state: State, actions: Sequence[int]) -> State | None:
    """Where these actions lead, if they make exactly one legal move."""
    after = state.clone()
    for left, action in zip(range(len(actions) - 1, -1, -1), actions, strict=True):
        if action not in after.legal_actions():
            return None
        after.apply(action)
        if after.mid_move != bool(left):
            return None
    return after


def play_move(state: State, text: str) -> tuple[Played, State]:
    """The move that a text means, and the position after it. `state` is left as it is."""
    game, player = state.game, state.current_player
    actions = _usual_actions.get((game.name, player, text))
    after = actions and _after(state, actions)
    if not (actions and after and game.move_text(state.fields, actions) == text):
        text, actions = state.find_move(text)
        _usual_actions[game.name, player, text] = actions
        after = state.clone()
        for action in actions:
            after.apply(action)
    return Played(state, text, actions), after


def finish_move(state: State, choose: Callable[[State], int]) -> tuple[Played, State]:
    """Play the actions that `choose` gives on a copy of `state`, until a whole move is made."""
    after, actions = state.clone(), list[int]()
    while not actions or after.mid_move:
        actions.append(choose(after))
        after.apply(actions[-1])
    return Played(state, state.game.move_text(state.fields, actions), actions), after


def whole_moves(state: State, actions: Sequence[int]) -> tuple[list[str], State, int]:
    """The whole moves that `actions` make from `state`, where they lead, and the actions used."""
    moves, before, after, used = [], state, state.clone(), 0
    for count, action in enumerate(actions, 1):
        after.apply(action)
        if not after.mid_move:
            moves.append(state.game.move_text(before.fields, actions[used:count]))
            before, used = after.clone(), count
    return moves, before, used


class BadMoveError(IllegalActionError):
    """The move at `index` cannot be played in `state`, for this `cause`."""

    def __init__(self, index: int, state: State, cause: InputError) -> None:
        super().__init__(str(cause))
        self.index, self.state = index, state


def replay(state: State, moves: Iterable[str]) -> tuple[tuple[str, ...], State]:
    """The moves in their standard form, and the position that they lead to."""
    standard: list[str] = []
    for index, move in enumerate(moves):
        try:
            played, state = play_move(state, move)
        except InputError as error:
            raise BadMoveError(index, state, error) from None
        standard.append(sys.intern(played.move))
    return tuple(standard), state


@dataclass(frozen=True)
class Record:
    """One stored game, which can be replayed from its options, its seed and its moves.

    `agents` has a name for each seat. `declared` is true if the players agreed on the `result`
    before the rules ended the game. `opening` is how many of the first moves were drawn at random.
    `tags` holds texts such as PDN's `Event`, and `guesses` lists what had to be assumed to read the
    game from its file.
    """

    game: Game[Any]
    seed: int
    agents: tuple[str, ...]
    moves: tuple[str, ...]
    result: str
    declared: bool = False
    opening: int = 0
    tags: Mapping[str, str] = field(default_factory=dict)
    guesses: tuple[Guess, ...] = field(default=(), compare=False)

    def _repr_html_(self) -> str:
        return record_html(self)

    def positions(self) -> Iterator[tuple[State, Played | None]]:
        """Yield the starting position, and then each later one with the move that led to it."""
        state = self.game.initial_state(self.seed)
        yield state.clone(), None
        for move in self.moves:
            played, state = play_move(state, move)
            yield state.clone(), played

    def examples(
        self, player: int | None = None
    ) -> Iterator[tuple[NDArray[Any], NDArray[np.int8], int]]:
        """Yield (observation, mask, action) for each action of one player, or by default of all.

        The moves of a random opening are left out, since nobody chose them.
        """
        if player is not None:
            player = whole_number("player", player, 0, self.game.players - 1)
        for number, (_, played) in enumerate(self.positions()):
            if played and number > self.opening and player in (None, played.player):
                state = played.before.clone()
                for action in played.actions:
                    yield state.observe(), state.action_mask(), action
                    state.apply(action)
