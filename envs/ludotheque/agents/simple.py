"""Agents that do no search of their own."""

from collections.abc import Callable
from typing import Any

from ludotheque.agents.base import Agent
from ludotheque.core import arrays, flow
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Ints, States
from ludotheque.support.errors import InputError

ActionFunction = Callable[[Any, Any], Any]


def _choose_at_random(states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
    for row in rows:
        actions[row] = flow.random_action(states[row], streams, row)


def _choose_preferred(states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
    for row in rows:
        actions[row] = flow.preferred_action(states[row], streams, row)


class RandomAgent(Agent):
    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        self.game.kernels[_choose_at_random](states, rows, streams, actions)


class HeuristicAgent(Agent):
    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        self.game.kernels[_choose_preferred](states, rows, streams, actions)


class FunctionAgent(Agent):
    """A user's `f(observations, masks) -> actions`, which so sees no secret."""

    def __init__(self, game: Game[Any], name: str, function: ActionFunction) -> None:
        super().__init__(game, name)
        self._function = function

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        chosen = self._function(*arrays.observe(self.game, states, rows))
        try:
            actions[rows] = arrays.checked_actions(self.game, states[rows], chosen, True)
        except InputError as error:
            raise type(error)(f"agent {self.name}: {error}") from None
