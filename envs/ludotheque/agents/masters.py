"""The agent `master`: a shipped AlphaZero network, or perfect play where the game is solved."""

from pathlib import Path
from typing import Any

from ludotheque.agents.base import Agent
from ludotheque.agents.baselines import nearest_policy
from ludotheque.agents.perfect import PerfectAgent
from ludotheque.agents.policy import PolicyAgent
from ludotheque.agents.searching import searcher
from ludotheque.core.game import Game
from ludotheque.search.spec import SearchSpec
from ludotheque.support.errors import InputError

FOLDER = Path(__file__).parent.parent / "masters"


def master(game: Game[Any], sample: bool) -> Agent:
    """The master of `game`, with no search. With `sample`, a network draws its actions."""
    if policy := nearest_policy(FOLDER, game):
        return PolicyAgent(game, "master", policy, sample)
    if (solver := game.solver()) and solver.is_whole:
        return PerfectAgent(game, "master")
    raise InputError(f"no master is shipped for {game!r}; train one with `algorithm: alphazero`")


def master_searcher(alone: Agent, name: str, budget: str) -> Agent:
    """The master that plays `alone`, with a search. Perfect play has no use for one."""
    if alone.policy is None:
        SearchSpec.parse(budget)
        return PerfectAgent(alone.game, name)
    return searcher(alone.game, name, alone.policy, budget, tablebase=True)
