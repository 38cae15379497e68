"""The games of a dataset, which agents play or a file of records holds."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ludotheque.agents.base import Agent, BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.agents.searching import SearchAgent
from ludotheque.arena.playing import play_match
from ludotheque.core import arrays
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.core.record import Record, win_for
from ludotheque.evaluation.settings import make_match
from ludotheque.jit.compiler import Float32s, Ints
from ludotheque.support.threads import Threads

_GAMES_AT_ONCE = 256


class Episode(NamedTuple):
    """One game, which replays from `game.initial_state(seed)`."""

    game: Game[Any]
    seed: int
    actions: Sequence[int]
    opening_moves: int  # which nobody chose
    agents: Sequence[str]  # the name of each seat's
    # A search's weights for the legal actions, by the index in `actions` of the one that it chose.
    weights: Mapping[int, Float32s] = {}
    declared_rewards: Sequence[float] | None = None  # of a result that the players agreed on


def episode_of(record: Record) -> Episode:
    """The game of a `record`. A resignation pays as a win by the rules would."""
    game, rewards = record.game, None
    if record.declared:
        wins = [record.result == win_for(seat) for seat in range(game.players)]
        loss = -1 / max(game.players - 1, 1) if any(wins) else 0.0
        rewards = [1.0 if has_won else loss for has_won in wins]
    actions = [action for _, played in record.positions() if played for action in played.actions]
    return Episode(game, record.seed, actions, record.opening, record.agents, {}, rewards)


class _WeightKeeper(BuiltInAgent):
    """It plays as the searching `agent` does, and puts each search's weights into `weights`."""

    def __init__(self, agent: SearchAgent, weights: list[dict[int, Float32s]]) -> None:
        super().__init__(agent.game, agent.name)
        self._agent, self._weights, self.concurrency = agent, weights, agent.concurrency

    def write_actions(self, games: LiveGames, rows: Ints, actions: Ints) -> None:
        assert games.histories is not None
        masks = arrays.observe(self.game, games.states, rows)[1]
        actions[rows], weights = masks.argmax(axis=1), masks.astype(np.float32)
        if (has_choice := masks.sum(axis=1) > 1).any():
            found = self._agent.run(games, rows[has_choice])
            actions[rows[has_choice]], weights[has_choice] = found.actions, found.weights
        for row, mask, shares in zip(rows.tolist(), masks, weights, strict=True):
            self._weights[row][len(games.histories[row].actions)] = shares[mask]


def played_episodes(
    agents: Sequence[Agent],
    names: Sequence[str],
    expected: int,
    seed: int,
    opening_moves: int | None,
    max_moves: int | None,
    threads: Threads,
) -> Iterator[Episode]:
    """Yield games without end between the `agents`, one for each seat, which have these `names`.

    Unlike those of a match, no two games share an opening or dice by design. The seats rotate from
    batch to batch, and the batches divide the `expected` number of games evenly among them.
    """
    game = agents[0].game
    rounds = -(-expected // (_GAMES_AT_ONCE * game.players))
    size = -(-expected // (rounds * game.players))
    for batch in count():
        weights: list[dict[int, Float32s]] = [{} for _ in range(size)]
        players = {
            id(agent): _WeightKeeper(agent, weights) if isinstance(agent, SearchAgent) else agent
            for agent in agents
        }
        order = np.roll(range(game.players), batch)
        match = make_match(
            game,
            [players[id(agents[index])] for index in order],
            size,
            hashed_seed(("dataset", seed, batch)),
            opening_moves,
            fixed_seats=True,
            names=[names[index] for index in order],
            max_moves=max_moves,
        )
        for played in play_match(match, keep_actions=True, threads=threads):
            columns = played.blocks.tolist(), played.actions, played.opening_moves.tolist()
            for row, actions, opening in zip(*columns, strict=True):
                yield Episode(
                    game, match.first_seed + row, actions, opening, match.names, weights[row]
                )
