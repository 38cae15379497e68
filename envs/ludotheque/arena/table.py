"""Many games with agents seated at them. Evaluation and the one-seat environments play here."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ludotheque.agents.base import Agent, ask
from ludotheque.agents.live_games import LiveGames
from ludotheque.core import arrays, flow, rules
from ludotheque.core.flow import truncate
from ludotheque.core.game import Game
from ludotheque.core.rules import NO_CLOCK
from ludotheque.jit.compiler import Floats, FloatTable, Ints, IntTable, States, rule
from ludotheque.jit.fields import PLAYING, Fields
from ludotheque.support.threads import Threads, check_interrupt

SAFETY_CAP = 1000  # moves for each player, after which a game with no clock of its own is cut off
_ACTIONS_IN_A_MOVE = 2  # where only actions are counted
OUTSIDE = -1  # a seat whose actions come from the caller
Play = Callable[[Ints, Ints], None]  # for a caller that watches; it must call the table's `play`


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


class Table(LiveGames):
    """`count` games of `game`, and the `agents` that `seating` may put at them.

    It keeps the games' histories if an agent may ask for one, or with `keep_history`.
    """

    def __init__(
        self, game: Game[Any], count: int, agents: Sequence[Agent], keep_history: bool = False
    ) -> None:
        is_kept = keep_history or any(agent.reads_history for agent in agents)
        rngs = np.zeros(count, np.int64)
        super().__init__(game, game.allocate(count), rngs, {} if is_kept else None)
        self.agents = list(agents)
        self.rows = np.arange(count)
        self.seating = np.zeros((count, game.players), np.int64)  # indices into `agents`
        self.earned = np.zeros((count, game.players))  # rewards, until the caller clears them
        self.skips_forced = False  # play lone legal actions unasked, for outside seats too
        self._most_actions = SAFETY_CAP * game.players * _ACTIONS_IN_A_MOVE

    def play(self, rows: Ints, actions: Ints) -> None:
        """Play `actions[row]` in each of these `rows` whose game is not over."""
        self.game.kernels[_play_rows](self.states, rows, actions, self.earned)
        self.note(rows, actions)

    def cut_off(self, rows: Ints, despite_clock: bool = False) -> int:
        """Truncate, and count, the games of `rows` with no clock; all of them `despite_clock`."""
        count: int = self.game.kernels[_cut_off](self.states, rows, despite_clock)
        return count

    def play_at_random(self, rows: Ints, moves: int, rngs: Ints, play: Play | None = None) -> None:
        """Make `moves` whole moves in these `rows`, drawn from `rngs`, whoever sits there."""
        moves_left, actions, moving = np.full((3, len(self.states)), moves)
        while moves and (
            count := self.game.kernels[_draw_random_actions](
                self.states, rows, rngs, moves_left, actions, moving
            )
        ):
            (play or self.play)(moving[:count], actions)

    def let_agents_play(self, play: Play | None = None, threads: Threads | None = None) -> None:
        """Go on until every game is over or waits for an outside seat.

        A caller that gives its own `play` also cuts off the games that would never end.
        """
        waiting, actions = np.empty((2, len(self.states)), np.int64)
        find_waiting = self.game.kernels[_find_waiting]
        turn = idle = 0
        while idle < len(self.agents):
            if self.skips_forced and not idle:
                self._skip_forced()
            rounds, index = divmod(turn, len(self.agents))
            count = find_waiting(self.states, self.seating, index, waiting)
            if count:
                check_interrupt()
                ask(self.agents[index], self, waiting[:count], actions, threads)
                (play or self.play)(waiting[:count], actions)
                if rounds >= self._most_actions and not play:
                    self.cut_off(waiting[:count])
            idle = 0 if count else idle + 1
            turn += 1

    def _skip_forced(self) -> None:
        if self.histories is None:
            self.game.kernels[_play_forced](self.states, self.earned, self._most_actions)
            return
        rows, actions, played = self.rows, np.zeros_like(self.rows), 0
        while len(rows):  # one action at a time, for the history's sake
            masks = arrays.observe(self.game, self.states, rows)[1]
            actions[rows] = masks.argmax(axis=1)
            rows = rows[masks.sum(axis=1) == 1]
            self.play(rows, actions)
            if (played := played + 1) >= self._most_actions:
                self.cut_off(rows)
