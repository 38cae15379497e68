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


def search_at(level: str, game: Game[Any], seed: int) -> Agent:
    """The search of a `level`, with the `game`'s master if it has one, or else its heuristic."""
    positions, slips = LEVELS[level]
    solver = game.solver()
    # Only full strength justifies the wait for a large table.
    if not (slips and solver and solver.is_whole and not solver.is_small):
        with contextlib.suppress(InputError):
            return make_agent(f"master@{positions}", game, seed)
    return make_agent(f"heuristic@{positions}", game, seed)


def agent_at(level: str, game: Game[Any], seed: int) -> Agent:
    """An opponent of this `level`: its search, and its share of random actions."""
    search, slips = search_at(level, game, seed), LEVELS[level].slips
    agent = NoisyAgent(search, slips) if slips else search
    agent.name = f"{level} ({search.name} with slips)" if slips else f"{level} ({search.name})"
    agent.policy = search.policy  # so that a warning about its rules can be given
    agent.seed(seed)
    return agent


def level_of(name: str) -> str | None:
    """The level of the agent that `agent_at` gave this `name`, or None for any other name."""
    return next((level for level in LEVELS if name.startswith(f"{level} (")), None)
