"""Playing the games of a match.

Games come in blocks. A block has one deal, one set of dice and one opening, and seats the agents
in each rotation once. A sitting is the blocks that are played at once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ludotheque.agents.base import Agent
from ludotheque.arena.balance import are_level
from ludotheque.arena.book import Book, Opening
from ludotheque.arena.table import SAFETY_CAP, Table
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, OPENINGS, generators, hashed_seed, scramble
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Ints, IntTable, States
from ludotheque.jit.fields import PLAYING
from ludotheque.support.errors import InputError
from ludotheque.support.interrupts import check_interrupt
from ludotheque.support.threads import Threads

_BLOCKS_AT_ONCE = 1024
_OPENING_ATTEMPTS = 1000

Progress = Callable[[int, int], None]  # how many more games have ended, and the move reached


class Watcher(Protocol):
    """Something that looks on at a match."""

    def __call__(self, table: Table, rows: Ints, actions: Ints) -> None:
        """Called before the agents' actions `actions[rows]` are played at `table`."""


@dataclass(frozen=True)
class Match:
    """All that decides the games of a match."""

    game: Game[Any]
    agents: Sequence[Agent]  # one for each seat; agent k has seat k in a block's first game
    names: Sequence[str]  # of the agents, told apart
    games: int
    seed: int
    opening_moves: int  # drawn at random
    fixed_seats: bool
    book: Book | None = None
    balanced: bool = False
    max_moves: int | None = None  # instead of the safety cap

    @property
    def block_size(self) -> int:
        """How many games share an opening."""
        return 1 if self.fixed_seats else self.game.players

    @property
    def first_seed(self) -> int:
        """Hashed, so that matches with neighbouring seeds share no games."""
        return hashed_seed(self.seed)

    @property
    def cap(self) -> int:
        """The whole moves after which a game is cut off."""
        return self.max_moves or SAFETY_CAP * self.game.players

    @cached_property
    def _openings(self) -> Sequence[Opening]:
        """Shuffled, so that a short match takes a fair sample of a long book."""
        if not self.book:
            return [Opening(self.game, ())]
        lots = generators(hashed_seed(("book", self.seed)), len(self.book.openings), OPENINGS)
        return [self.book.openings[index] for index in lots.argsort()]

    def opening(self, block: int) -> Opening:
        """What the games of this `block` begin with, before any random move."""
        return self._openings[block % len(self._openings)]


@dataclass(frozen=True)
class PlayedGames:
    """Some consecutive games of a match."""

    finals: States
    seeds: Ints  # for `initial_state`; the match's `first_seed` plus the block
    seating: IntTable  # [game, seat]: which of the match's agents
    moves: Ints  # whole moves, the opening included
    opening_moves: Ints
    fingerprints: Ints  # equal for games that went through the same positions
    actions: list[list[int]]  # empty unless asked for
    cut_off: int  # how many reached the match's cap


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
        self,
        match: Match,
        first: int,
        watcher: Watcher | None,
        keep_actions: bool,
        progress: Progress | None,
    ) -> None:
        self._match, self._watcher, self._progress = match, watcher, progress
        game, count = match.game, min(_BLOCKS_AT_ONCE * match.block_size, match.games - first)
        # An agent that fills several seats chooses for all of them in one call.
        distinct = list({id(agent): agent for agent in match.agents}.values())
        places = [[id(each) for each in distinct].index(id(agent)) for agent in match.agents]
        self._table = table = Table(game, count, distinct, keep_actions)
        block, rotation = np.divmod(table.rows, match.block_size)
        self._blocks = first // match.block_size + block
        seed = match.first_seed + first // match.block_size
        self._seating = (np.arange(game.players) - rotation[:, None]) % game.players
        table.seating[:] = np.array(places)[self._seating]
        table.rngs = generators(match.first_seed + first, count, CHOICES)
        self._dice = generators(seed, count, DICE)[block]
        self._opening_rngs = generators(seed, count, OPENINGS)[block]
        self._moves, self._fingerprints = np.zeros((2, count), np.int64)
        self._cut_off = 0

    def play(self, threads: Threads | None) -> PlayedGames:
        table = self._table
        self._open()
        opening_moves = self._moves.copy()
        table.let_agents_play(self._play_for_agents, threads)
        return PlayedGames(
            table.states,
            self._match.first_seed + self._blocks,
            self._seating,
            self._moves,
            opening_moves,
            self._fingerprints,
            [history.actions for _, history in sorted((table.histories or {}).items())],
            self._cut_off,
        )

    def _play_for_agents(self, rows: Ints, actions: Ints) -> None:
        table, match = self._table, self._match
        if self._watcher:
            self._watcher(table, rows, actions)
        self._play(rows, actions)
        moves = self._moves[rows]
        if (longest := int(moves.max())) >= match.cap:
            self._cut_off += table.cut_off(rows[moves >= match.cap], match.max_moves is not None)
        if self._progress:
            ended = arrays.progress(table.game, table.states)[0][rows] != PLAYING
            self._progress(int(ended.sum()), longest)

    def _play(self, rows: Ints, actions: Ints) -> None:
        self._table.play(rows, actions)
        self._note(rows)

    def _note(self, rows: Ints) -> None:
        states, note = self._table.states, self._table.game.kernels[_note_positions]
        note(states, arrays.words(states), rows, self._fingerprints, self._moves)

    def _lay_out(self, rows: Ints) -> None:
        """Start these games, and play their openings from the book."""
        table, match = self._table, self._match
        arrays.seed_dice(table.states, self._dice[rows], rows)
        lines = {row: match.opening(self._blocks[row]) for row in (rows if match.book else ())}
        if not match.book:
            table.start(rows, table.game.template)
        for row, opening in lines.items():
            table.start(table.rows[row : row + 1], opening.game.template)
        self._fingerprints[rows] = 0
        self._note(rows)
        self._moves[rows] = 0
        actions, done = np.zeros_like(table.rows), 0
        while lines := {row: each for row, each in lines.items() if len(each.actions) > done}:
            actions[list(lines)] = [each.actions[done] for each in lines.values()]
            self._play(np.array(list(lines)), actions)
            done += 1

    def _open(self) -> None:
        """Play the openings. One that ends the game, or changes a solved result, is redrawn."""
        table, match, length = self._table, self._match, self._match.opening_moves
        game, rows = table.game, table.rows
        solver = game.solver() if length else None
        if solver and not solver.is_small:  # a match never builds a table for its openings
            solver = None
        for _ in range(_OPENING_ATTEMPTS):
            check_interrupt()
            self._lay_out(rows)
            starts, first_player = table.states[rows], np.zeros_like(rows)
            was_won = solver and solver.is_won(table.states, rows, first_player)
            table.play_at_random(rows, length, self._opening_rngs, self._play)
            spoilt = arrays.progress(game, table.states)[0][rows] != PLAYING
            if solver:
                spoilt |= solver.is_won(table.states, rows, first_player) != was_won
            if match.balanced:
                spoilt |= ~are_level(game, starts, table.states[rows])
            rows = rows[spoilt]
            if not len(rows):
                return
        fault = "are hardly ever level" if match.balanced else "keep deciding the game"
        raise InputError(f"random openings of {length} moves {fault}; use fewer")


def play_match(
    match: Match,
    watcher: Watcher | None = None,
    keep_actions: bool = False,
    threads: Threads | None = None,
    progress: Progress | None = None,
) -> Iterator[PlayedGames]:
    """The sittings of a `match`, in order. They are the same on any number of `threads`.

    Games are never regrouped, because a network rounds differently in another batch, and a user's
    agent may count on the order of its calls. The threads share out the rows of one call of a
    search or, where nobody searches, whole sittings.

    `watcher` sees each action of the agents, and `keep_actions` keeps all actions for records.
    """

    def play(first: int, sharing: Threads | None = None) -> PlayedGames:
        return _Sitting(match, first, watcher, keep_actions, progress).play(sharing)

    firsts = range(0, match.games, _BLOCKS_AT_ONCE * match.block_size)
    if not threads or threads.count == 1:
        return map(play, firsts)
    if len(firsts) > 1 and not watcher and {a.concurrency for a in match.agents} == {"batches"}:
        return threads.map(play, firsts)
    return (play(first, threads) for first in firsts)
