"""Fixed opponents, which take the place of self-play in all the seats but the learner's."""

from dataclasses import dataclass

import numpy as np

from ludotheque.agents.base import Agent, ask
from ludotheque.agents.live_games import LiveGames
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.jit.compiler import Floats, Ints
from ludotheque.jit.fields import NOBODY
from ludotheque_training.alphazero.games import Games


@dataclass(frozen=True)
class Opponents:
    """The `agents`, with the `chances` of meeting each, and any `learner_seats` against them."""

    agents: list[Agent]
    chances: Floats
    learner_seats: Ints  # NOBODY for a seat drawn at random

    def seat(self, games: Games) -> None:
        """Draw an opponent, and the learner's seat, for each of the `games` that has just begun."""
        rows = np.flatnonzero(games.opponents == NOBODY)
        drawn = games.opponents[rows] = weighted_choice(self.chances, fractions(games.rngs, rows))
        any_seat = (fractions(games.rngs, rows) * self.agents[0].game.players).astype(np.int64)
        fixed = self.learner_seats[drawn]
        games.learner_seats[rows] = np.where(fixed == NOBODY, any_seat, fixed)

    def write_actions(self, games: Games, live: LiveGames, rows: Ints, actions: Ints) -> None:
        """Ask its own opponent about each of these `rows` of `games`, which `live` holds too."""
        for index, agent in enumerate(self.agents):
            if len(its_rows := rows[games.opponents[rows] == index]):
                ask(agent, live, its_rows, actions)
