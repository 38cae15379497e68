"""The old place of `agents/entrants.py`, until its last caller has moved."""

from ludotheque.agents.entrants import (
    agent_warnings,
    game_for,
    make_agents,
    names_apart,
    policy_sha256,
)

__all__ = ["agent_warnings", "game_for", "make_agents", "names_apart", "policy_sha256"]
