"""Playing the games of a match.

Games come in blocks. A block has one deal, one set of dice and one opening, and seats the agents
in each rotation once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ludotheque.agents.base import Agent
from ludotheque.arena.table import Table
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, OPENINGS, generators, hashed_seed, scramble
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Ints, IntTable, States
from ludotheque.jit.fields import PLAYING
from ludotheque.support.errors import InputError

_BLOCKS_AT_ONCE = 1024
_OPENING_ATTEMPTS = 1000


class Watcher(Protocol):
    def __call__(self, table: Table, rows: Ints, actions: Ints) -> None:
        """Called before the agents' actions `actions[rows]` are played."""


@dataclass(frozen=True)
class Match:
    game: Game[Any]
    agents: Sequence[Agent]  # one for each seat; agent k has seat k in a block's first game
    games: int
    seed: int
    opening_moves: int
    fixed_seats: bool

    @property
    def block_size(self) -> int:
        return 1 if self.fixed_seats else self.game.players

    @property
    def first_seed(self) -> int:
        """Hashed, so that matches with neighbouring seeds share no games."""
        return hashed_seed(self.seed)


@dataclass(frozen=True)
class PlayedGames:
    """Some consecutive games of a match."""

    finals: States
    seeds: Ints  # for `initial_state`
    seating: IntTable  # [game, seat]: which of the match's agents
    moves: Ints  # whole moves, the opening included
    fingerprints: Ints  # equal for games that went through the same positions
    actions: list[list[int]]  # empty unless asked for


def _note_positions(
    states: States, words: IntTable, rows: Ints, fingerprints: Ints, moves: Ints
) -> None:
    for row in rows:
        moves[row] += 1 - states[row].mid_move
        for word in range(1, words.shape[1]):  # all but the dice
            fingerprints[row] = scramble(fingerprints[row] ^ words[row, word])


class _Sitting:
    """The games of a match that are played at once."""

    def __init__(
        self, match: Match, first: int, count: int, watcher: Watcher | None, keep_actions: bool
    ) -> None:
        self._match, self._watcher = match, watcher
        game = match.game
        # An agent that fills several seats chooses for all of them in one call.
        distinct = list(dict.fromkeys(match.agents))
        self._table = table = Table(game, count, distinct)
        block, rotation = np.divmod(table.rows, match.block_size)
        seed = match.first_seed + first // match.block_size
        seating = (np.arange(game.players) - rotation[:, None]) % game.players
        table.seating[:] = np.array([distinct.index(agent) for agent in match.agents])[seating]
        table.streams = generators(match.first_seed + first, count, CHOICES)
        self._dice = generators(seed, count, DICE)[block]
        self._opening_streams = generators(seed, count, OPENINGS)[block]
        moves, fingerprints = np.zeros((2, count), np.int64)
        actions: list[list[int]] = [[] for _ in range(count if keep_actions else 0)]
        self._played = PlayedGames(
            table.states, seed + block, seating, moves, fingerprints, actions
        )

    def play(self) -> PlayedGames:
        self._open()
        self._table.let_agents_play(self._watch_and_play)
        return self._played

    def _watch_and_play(self, rows: Ints, actions: Ints) -> None:
        if self._watcher:
            self._watcher(self._table, rows, actions)
        self._play(rows, actions)

    def _play(self, rows: Ints, actions: Ints) -> None:
        table, played = self._table, self._played
        table.play(rows, actions)
        self._note(rows)
        if played.actions:
            for row, action in zip(rows.tolist(), actions[rows].tolist(), strict=True):
                played.actions[row].append(action)

    def _note(self, rows: Ints) -> None:
        states, played = self._table.states, self._played
        note = self._table.game.kernels[_note_positions]
        note(states, arrays.words(states), rows, played.fingerprints, played.moves)

    def _open(self) -> None:
        """Play random openings. One that ends the game, or changes a solved result, is redrawn."""
        table, played, length = self._table, self._played, self._match.opening_moves
        game, rows = table.game, table.rows
        solver = game.solver() if length else None
        for _ in range(_OPENING_ATTEMPTS):
            arrays.seed_dice(table.states, self._dice[rows], rows)
            table.start(rows, game.template)
            played.fingerprints[rows] = 0
            self._note(rows)
            played.moves[rows] = 0
            for row in rows if played.actions else ():
                played.actions[row].clear()
            first_player = np.zeros_like(rows)
            was_won = solver and solver.is_won(table.states, rows, first_player)
            table.play_at_random(rows, length, self._opening_streams, self._play)
            spoilt = arrays.progress(game, table.states)[0][rows] != PLAYING
            if solver:
                spoilt |= solver.is_won(table.states, rows, first_player) != was_won
            rows = rows[spoilt]
            if not len(rows):
                return
        raise InputError(f"random openings of {length} moves keep deciding the game; use fewer")


def play_match(
    match: Match, watcher: Watcher | None = None, keep_actions: bool = False
) -> Iterator[PlayedGames]:
    at_once = _BLOCKS_AT_ONCE * match.block_size
    for first in range(0, match.games, at_once):
        count = min(at_once, match.games - first)
        yield _Sitting(match, first, count, watcher, keep_actions).play()
