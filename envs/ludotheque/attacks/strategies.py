"""An old name, until its last caller has moved."""

from typing import Any

from ludotheque.agents.perfect import TreeHistory as TreeHistory
from ludotheque.attacks import exact


def strategy_of(tree: Any, agent: Any) -> Any:
    """See `exact.strategy_of`."""
    return exact.strategy_of(agent)
