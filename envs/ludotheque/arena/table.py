"""Many games with agents seated at them. Evaluation and the one-seat environments play here."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ludotheque.agents.base import Agent
from ludotheque.core import arrays, flow
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Floats, FloatTable, Ints, IntTable, States, rule
from ludotheque.jit.fields import PLAYING, Fields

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


def _play_forced(states: States, earned: FloatTable) -> None:
    for row in range(len(states)):
        while flow.count_legal(states[row]) == 1:
            _play_and_earn(states[row], flow.nth_legal(states[row], 0), earned[row])


def _find_waiting(states: States, seating: IntTable, agent: int, rows: Ints) -> int:
    count = 0
    for row in range(len(states)):
        rows[count] = row
        count += (states[row].status == PLAYING) & (seating[row, states[row].player] == agent)
    return count


def _draw_random_actions(
    states: States, rows: Ints, streams: Ints, moves_left: Ints, actions: Ints, moving: Ints
) -> int:
    count = 0
    for row in rows:
        state = states[row]
        if state.status == PLAYING and (state.mid_move or moves_left[row]):
            moves_left[row] -= 1 - state.mid_move
            actions[row] = flow.random_action(state, streams, row)
            moving[count] = row
            count += 1
    return count


class Table:
    def __init__(self, game: Game[Any], count: int, agents: Sequence[Agent]) -> None:
        self.game = game
        self.agents = list(agents)
        self.states = game.allocate(count)
        self.rows = np.arange(count)
        self.seating = np.zeros((count, game.players), np.int64)  # indices into `agents`
        self.streams = np.zeros(count, np.int64)  # the agents' random numbers
        self.earned = np.zeros((count, game.players))  # rewards, until the caller clears them
        self.skips_forced = False  # play lone legal actions unasked, for outside seats too

    def start(self, rows: Ints, template: States) -> None:
        self.game.kernels[arrays.start_rows](self.states, rows, template)

    def play(self, rows: Ints, actions: Ints) -> None:
        """Play `actions[row]` in each of these games that is not over."""
        self.game.kernels[_play_rows](self.states, rows, actions, self.earned)

    def play_at_random(
        self, rows: Ints, moves: int, streams: Ints, play: Play | None = None
    ) -> None:
        """Make this many whole moves in each of these games, whoever sits there."""
        moves_left, actions, moving = np.full((3, len(self.states)), moves)
        while moves and (
            count := self.game.kernels[_draw_random_actions](
                self.states, rows, streams, moves_left, actions, moving
            )
        ):
            (play or self.play)(moving[:count], actions)

    def let_agents_play(self, play: Play | None = None) -> None:
        """Go on until every game is over or waits for an outside seat."""
        waiting, actions = np.empty((2, len(self.states)), np.int64)
        find_waiting = self.game.kernels[_find_waiting]
        index = idle = 0
        while idle < len(self.agents):
            if self.skips_forced and not idle:
                self.game.kernels[_play_forced](self.states, self.earned)
            count = find_waiting(self.states, self.seating, index, waiting)
            if count:
                self.agents[index].choose(self.states, waiting[:count], self.streams, actions)
                (play or self.play)(waiting[:count], actions)
            idle = 0 if count else idle + 1
            index = (index + 1) % len(self.agents)
