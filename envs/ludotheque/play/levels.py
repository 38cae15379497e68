"""Opponents for people, from easy to full strength."""

import contextlib
from typing import Any, NamedTuple

from ludotheque.agents import make_agent
from ludotheque.agents.base import Agent
from ludotheque.agents.simple import NoisyAgent
from ludotheque.core.game import Game
from ludotheque.support.errors import InputError


class Level(NamedTuple):
    """A search of so many `positions` an action, and the share of actions that are `slips`."""

    positions: int
    slips: float


LEVELS = {
    "easy": Level(8, 0.4),
    "medium": Level(50, 0.12),
    "hard": Level(1000, 0.02),
    "full": Level(100_000, 0.0),
}


def agent_at(level: str, game: Game[Any], seed: int) -> Agent:
    """An opponent of this `level`: the `game`'s master if it has one, or else its heuristic."""
    positions, slips = LEVELS[level]
    agent, solver = None, game.solver()
    # Only full strength is worth the wait for a large table.
    if not (slips and solver and solver.is_whole and not solver.is_small):
        with contextlib.suppress(InputError):
            agent = make_agent(f"master@{positions}", game, seed)
    agent = agent or make_agent(f"heuristic@{positions}", game, seed)
    name = f"{level} ({agent.name}{' with slips' * bool(slips)})"
    agent = NoisyAgent(agent, slips) if slips else agent
    agent.name = name
    agent.seed(seed)
    return agent
