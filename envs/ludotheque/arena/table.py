"""The old name of `LiveGames`, until its last caller has moved."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ludotheque.agents.base import Agent, let_agents_play
from ludotheque.agents.live_games import SAFETY_CAP, LiveGames
from ludotheque.core.game import Game

__all__ = ["SAFETY_CAP", "Table"]


class Table(LiveGames):
    def __init__(self, game: Game[Any], count: int, agents: Sequence[Agent]) -> None:
        is_kept = any(agent.reads_history for agent in agents)
        rngs = np.zeros(count, np.int64)
        super().__init__(game, game.allocate(count), rngs, {} if is_kept else None)
        self.agents, self.skips_forced = list(agents), False

    def let_agents_play(self) -> None:
        let_agents_play(self, self.agents)
