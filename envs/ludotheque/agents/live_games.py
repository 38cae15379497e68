"""Games in progress, their pasts, and how much of those each seat may know.

Matches, environments and self-play step `LiveGames`, and ask agents about them.

"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import Any, Self

import numpy as np

from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import hashed_seed
from ludotheque.core.flow import truncate
from ludotheque.core.game import Game
from ludotheque.core.record import Played
from ludotheque.core.rules import NO_CLOCK
from ludotheque.core.state import State
from ludotheque.jit.compiler import Floats, FloatTable, Ints, IntTable, States, rule
from ludotheque.jit.fields import PLAYING, Fields
from ludotheque.support.threads import check_interrupt

HIDDEN_MOVE = "?"
_OTHER_DEALS = 4  # tried besides the true one, in which the mover may have had no other move
_NO_GAMES_SEED = hashed_seed("starting_state")  # a game's own seed could give the same deal again


def seen_move(played: Played, seat: int | None) -> str:
    """The text of a move if `seat` may know it, and else HIDDEN_MOVE. None is an onlooker.

    A seat knows another's move if its observation tells that move from the others that could have
    been made, in the true position and in some that it cannot tell from the true one.
    """
    before, game = played.before, played.before.game
    if seat == played.player or not game.type.has_secrets:
        return played.move
    if seat is None:
        is_public = all(seen_move(played, each) == played.move for each in range(game.players))
        return played.move if is_public else HIDDEN_MOVE
    seen = after_actions(before, played.actions).knowledge_key(seat)
    worlds = [before]
    if game.type.can_search:
        worlds += [before.resample_hidden(seat, seed) for seed in range(_OTHER_DEALS)]
    elif len(before.legal_actions()) == 1:  # with no other move to compare, assume the worst
        return HIDDEN_MOVE
    for world in worlds:
        outcomes = {
            move: after_actions(world, actions) for move, actions in world.move_actions().items()
        }
        own = outcomes.pop(played.move, None)
        for other in outcomes.values():
            # Two ways to the very same position hide nothing.
            if other.knowledge_key(seat) == seen and not (own and own.key() == other.key()):
                return HIDDEN_MOVE
    return played.move


def after_actions(state: State, actions: Sequence[int]) -> State:
    """Return a copy of `state` in which these `actions` have been played."""
    after = state.clone()
    for action in actions:
        after.apply(action)
    return after


@dataclass
class History:
    """The bytes of the true state that a game of `game` began in, and its `actions` since."""

    game: Game[Any]
    first_state: bytes
    actions: list[int] = field(default_factory=list)
    was_read: bool = False  # whether an agent has asked about it
    # The whole moves that have been worked out so far, the position after them, and their actions.
    _replayed: tuple[list[Played], State, int] | None = None
    _seen: dict[int, list[str]] = field(default_factory=dict)  # by seat, the moves so far

    def start(self) -> State:
        """The first position."""
        data = self.game.allocate(1)
        data[0] = self.first_state
        return State(self.game, data)

    def played(self) -> list[Played]:
        """The whole moves that the actions make."""
        moves, before, used = self._replayed or ([], self.start(), 0)
        after = before.clone()
        for end in range(used + 1, len(self.actions) + 1):
            after.apply(self.actions[end - 1])
            if not after.mid_move:
                actions = self.actions[used:end]
                moves.append(Played(before, self.game.move_text(before.fields, actions), actions))
                before, used = after.clone(), end
        self._replayed = moves, before, used
        return moves

    def start_seen_by(self, seat: int) -> State:
        """The first position, with all that `seat` cannot see drawn afresh."""
        self.was_read = True
        return self.start().resample_hidden(seat, _NO_GAMES_SEED)

    def moves_seen_by(self, seat: int, actions: int) -> list[str]:
        """The whole moves that the first so many `actions` make, as far as `seat` knows them."""
        self.was_read = True
        played, seen = self.played(), self._seen.setdefault(seat, [])
        seen += [seen_move(each, seat) for each in played[len(seen) :]]
        count = len(played)
        if actions < len(self.actions):
            count = bisect_right(list(accumulate(len(each.actions) for each in played)), actions)
        if HIDDEN_MOVE not in seen:
            return seen[:count]
        # How many hidden moves a player made in a row is hidden too.
        moves = []
        for (move, _), run in groupby(range(count), lambda at: (seen[at], played[at].player)):
            moves += [move] if move == HIDDEN_MOVE else [move for _ in run]
        return moves


SAFETY_CAP = 1000  # moves for each player, after which a game with no limit of its own is cut off
OUTSIDE = -1  # in `seating`, a seat whose actions come from the caller
_ACTIONS_IN_A_MOVE = 2  # where only actions are counted


@rule
def _play_and_earn(state: Fields, action: int, earned: Floats) -> None:
    flow.play(state, action)
    for player in range(state.players):
        earned[player] += state.rewards[player]


def _play_rows(states: States, rows: Ints, actions: Ints, earned: FloatTable) -> None:
    for row in rows:
        if states[row].status == PLAYING:
            _play_and_earn(states[row], actions[row], earned[row])


def _play_forced(states: States, earned: FloatTable, limit: int) -> None:
    for row in range(len(states)):
        state, played = states[row], 0
        while flow.count_legal(state) == 1:
            if played >= limit and rules.moves_left(state) == NO_CLOCK:
                truncate(state)
            else:
                _play_and_earn(state, flow.nth_legal(state, 0), earned[row])
                played += 1


def _cut_off(states: States, rows: Ints, despite_clock: bool) -> int:
    count = 0
    for row in rows:
        state = states[row]
        if state.status == PLAYING and (despite_clock or rules.moves_left(state) == NO_CLOCK):
            truncate(state)
            count += 1
    return count


def _find_waiting(states: States, seating: IntTable, agent: int, rows: Ints) -> int:
    count = 0
    for row in range(len(states)):
        rows[count] = row
        count += (states[row].status == PLAYING) & (seating[row, states[row].player] == agent)
    return count


def _draw_random_actions(
    states: States, rows: Ints, rngs: Ints, moves_left: Ints, actions: Ints, moving: Ints
) -> int:
    count = 0
    for row in rows:
        state = states[row]
        if state.status == PLAYING and (state.mid_move or moves_left[row]):
            moves_left[row] -= 1 - state.mid_move
            actions[row] = flow.random_action(state, rngs, row)
            moving[count] = row
            count += 1
    return count


class LiveGames(arrays.OwnsArrays):
    """The `states` of some games of `game`, with a generator in `rngs` for each game's agents.

    `histories` has an entry for each row, or is None where nobody keeps them.
    """

    def __init__(
        self,
        game: Game[Any],
        states: States,
        rngs: Ints,
        histories: dict[int, History] | None = None,
    ) -> None:
        self.game, self.states, self.rngs, self.histories = game, states, rngs, histories
        self.rows = np.arange(len(states))
        self.seating = np.zeros((len(states), game.players), np.int64)  # each seat's agent
        self.earned = np.zeros((len(states), game.players))  # rewards, until the caller clears them
        self.slots: dict[int, dict[object, Any]] = {}

    @classmethod
    def blank(cls, game: Game[Any], count: int, keep_histories: bool = False) -> Self:
        """Room for `count` games, which the caller seeds and starts."""
        rngs = np.zeros(count, np.int64)
        return cls(game, game.allocate(count), rngs, {} if keep_histories else None)

    @classmethod
    def of(cls, state: State, rngs: Ints, history: History | None = None) -> Self:
        """One game, in row 0."""
        return cls(state.game, state.data, rngs, {0: history} if history else None)

    @property
    def most_actions(self) -> int:
        """The safety cap in actions, for callers that do not count whole moves."""
        return SAFETY_CAP * self.game.players * _ACTIONS_IN_A_MOVE

    def slot(self, row: int) -> dict[object, Any]:
        """Where agents keep things about the game in `row`. It is emptied when a game starts."""
        return self.slots.setdefault(row, {})

    def clear_slots(self, rows: Ints) -> None:
        """Empty the slots of these `rows`."""
        for row in rows.tolist() if self.slots else ():
            self.slots.pop(row, None)

    def state(self, row: int) -> State:
        """A copy of the game in `row`."""
        return arrays.state_at(self.game, self.states, row)

    def start(self, rows: Ints, template: States) -> None:
        """Begin new games from `template` in these `rows`."""
        self.game.kernels[arrays.start_rows](self.states, rows, template)
        self.clear_slots(rows)
        if self.histories is not None:
            for row in rows.tolist():
                self.histories[row] = History(self.game, self.states[row].tobytes())

    def turns(self, agents: int) -> Iterator[tuple[int, Ints]]:
        """Yield each of so many `agents` in turn, with the rows of the games that wait for it.

        The caller plays in those games. It ends when every game is over or waits for an outside
        seat.
        """
        waiting, find_waiting = np.empty(len(self.rows), np.int64), self.game.kernels[_find_waiting]
        agent = idle = 0
        while idle < agents:
            if count := find_waiting(self.states, self.seating, agent, waiting):
                check_interrupt()
                yield agent, waiting[:count]
            agent, idle = (agent + 1) % agents, 0 if count else idle + 1

    def random_turns(self, rows: Ints, moves: int, rngs: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Yield the rows and actions of so many random whole `moves`, for the caller to play."""
        moves_left, actions, moving = np.full((3, len(self.states)), moves)
        while moves and (
            count := self.game.kernels[_draw_random_actions](
                self.states, rows, rngs, moves_left, actions, moving
            )
        ):
            yield moving[:count], actions

    def play(self, rows: Ints, actions: Ints) -> None:
        """Play `actions[row]` in each of these `rows` whose game is not over."""
        self.game.kernels[_play_rows](self.states, rows, actions, self.earned)
        if self.histories is not None:
            for row, action in zip(rows.tolist(), actions[rows].tolist(), strict=True):
                self.histories[row].actions.append(action)

    def play_at_random(self, rows: Ints, moves: int, rngs: Ints) -> None:
        """Make so many whole `moves` in these `rows`, drawn from `rngs`, whoever sits there."""
        for moving, actions in self.random_turns(rows, moves, rngs):
            self.play(moving, actions)

    def play_forced(self) -> None:
        """In every game, go on playing for as long as only one action is legal."""
        if self.histories is None:
            self.game.kernels[_play_forced](self.states, self.earned, self.most_actions)
            return
        rows, actions, played = self.rows, np.zeros_like(self.rows), 0
        while len(rows):  # one action at a time, for the history's sake
            masks = arrays.observe(self.game, self.states, rows)[1]
            actions[rows] = masks.argmax(axis=1)
            rows = rows[masks.sum(axis=1) == 1]
            self.play(rows, actions)
            if (played := played + 1) >= self.most_actions:
                self.cut_off(rows)

    def cut_off(self, rows: Ints, despite_clock: bool = False) -> int:
        """Truncate the unfinished games of these `rows`, and return how many that was.

        A game that has a move limit of its own is left to run, unless `despite_clock` is set.
        """
        count: int = self.game.kernels[_cut_off](self.states, rows, despite_clock)
        return count
