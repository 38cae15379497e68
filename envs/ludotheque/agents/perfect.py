"""The agent that plays what a solver knows."""

from typing import Any

from ludotheque.agents.base import Agent
from ludotheque.core.game import Game
from ludotheque.core.solver import Solver
from ludotheque.jit.compiler import Ints, States
from ludotheque.support.errors import InputError


def solver_for(game: Game[Any], purpose: str) -> Solver:
    solver = game.solver()
    if solver is None:
        raise InputError(f"{purpose} needs a solved game, and {game.name} is not solved")
    return solver


class PerfectAgent(Agent):
    def __init__(self, game: Game[Any], name: str) -> None:
        super().__init__(game, name)
        self._solver = solver_for(game, "the agent 'perfect'")

    def choose(self, states: States, rows: Ints, streams: Ints, actions: Ints) -> None:
        self._solver.choose(states, rows, streams, actions)
