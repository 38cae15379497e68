"""Playing and recording the games of a match.

Games come in blocks. A block has one deal, one set of dice and one opening, and seats the agents
in each rotation once. The games of a batch of blocks advance together, so that an agent is asked
about many positions at once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.base import Agent
from ludotheque.arena.openings import Book, Opening, are_level
from ludotheque.arena.table import SAFETY_CAP, Table
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, OPENINGS, generators, hashed_seed, scramble
from ludotheque.core.game import Game
from ludotheque.core.record import Record, result_of, whole_moves
from ludotheque.jit.compiler import Ints, IntTable, States
from ludotheque.jit.fields import PLAYING
from ludotheque.records.files import MAX_GAMES, PathName, RecordFile
from ludotheque.support.errors import InputError
from ludotheque.support.threads import Threads, check_interrupt

_BLOCKS_AT_ONCE = 1024
_FEWEST_BLOCKS = 16
_OPENING_ATTEMPTS = 1000
_NO_ROWS = np.zeros(0, np.int64)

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
    is_sequential: bool = False  # whether a test may stop it early

    @property
    def block_size(self) -> int:
        """How many games share an opening."""
        return 1 if self.fixed_seats else self.game.players

    @property
    def first_seed(self) -> int:
        """The first block's seed. It is hashed, so that neighbouring seeds share no games."""
        return hashed_seed(self.seed)

    @property
    def cap(self) -> int:
        """The whole moves after which a game is cut off."""
        return self.max_moves or SAFETY_CAP * self.game.players

    @cached_property
    def _openings(self) -> Sequence[Opening]:
        """The book is shuffled, so that a short match takes a fair sample of a long one."""
        if not self.book:
            return [Opening(self.game, ())]
        keys = generators(hashed_seed(("book", self.seed)), len(self.book.openings), OPENINGS)
        return [self.book.openings[index] for index in keys.argsort()]

    def opening(self, block: int) -> Opening:
        """What the games of this `block` begin with, before any random move."""
        return self._openings[block % len(self._openings)]

    def opening_numbers(self, blocks: Ints) -> Ints:
        """A number for the opening of each of these `blocks`, which equal openings share."""
        numbers: dict[object, int] = {}
        in_turn = [numbers.setdefault(each.identity(), len(numbers)) for each in self._openings]
        return np.take(in_turn, blocks % len(in_turn))


@dataclass(frozen=True)
class PlayedGames:
    """Some finished games of a match, in their order."""

    finals: States
    blocks: Ints  # the number of each game's block
    seating: IntTable  # [game, seat]: which of the match's agents
    moves: Ints  # whole moves, the opening included
    opening_moves: Ints
    fingerprints: Ints  # equal for games that went through the same positions
    actions: list[list[int]]  # empty unless asked for
    cut_off: NDArray[np.bool_]  # which of them reached the match's cap
    is_whole_batch: bool  # False if an error or an interruption left other games unfinished


def _note_positions(
    states: States, words: IntTable, rows: Ints, fingerprints: Ints, moves: Ints
) -> None:
    for row in rows:
        moves[row] += 1 - states[row].mid_move
        for word in range(1, words.shape[1]):  # all but the dice
            fingerprints[row] = scramble(fingerprints[row] ^ words[row, word])


class _Batch:
    """The games of a match that are played at once."""

    def __init__(
        self,
        match: Match,
        games: range,
        watcher: Watcher | None,
        keep_actions: bool,
        progress: Progress | None,
    ) -> None:
        self._match, self._watcher, self._progress = match, watcher, progress
        game, first, count = match.game, games.start, len(games)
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
        self._moves, self._opening_moves, self._fingerprints = np.zeros((3, count), np.int64)
        self._cut_off = np.zeros(count, np.bool_)
        self._moving = table.rows  # the games whose records an interruption would leave half made

    def play(self, threads: Threads | None) -> None:
        """Play all the games to their ends."""
        self._open()
        self._opening_moves = self._moves.copy()
        self._moving = _NO_ROWS
        self._table.let_agents_play(self._play_for_agents, threads)

    def finished_games(self) -> PlayedGames:
        """The games that have ended, which are all of them unless `play` was cut short."""
        table, histories, is_finished = self._table, self._table.histories, self._is_over()
        is_finished[self._moving] = False
        rows = np.flatnonzero(is_finished)
        return PlayedGames(
            table.states[rows],
            self._blocks[rows],
            self._seating[rows],
            self._moves[rows],
            self._opening_moves[rows],
            self._fingerprints[rows],
            [histories[row].actions for row in rows.tolist()] if histories else [],
            self._cut_off[rows],
            len(rows) == len(table.rows),
        )

    def _play_for_agents(self, rows: Ints, actions: Ints) -> None:
        table, match = self._table, self._match
        if self._watcher:
            self._watcher(table, rows, actions)
        self._moving = rows
        self._play(rows, actions)
        moves = self._moves[rows]
        if (longest := int(moves.max())) >= match.cap:
            self._cut_short(rows[moves >= match.cap])
        self._moving = _NO_ROWS
        if self._progress:
            self._progress(int(self._is_over()[rows].sum()), longest)

    def _is_over(self) -> NDArray[np.bool_]:
        status = arrays.progress(self._table.game, self._table.states)[0]
        return np.not_equal(status, PLAYING)

    def _cut_short(self, rows: Ints) -> None:
        rows = rows[~self._is_over()[rows]]
        self._table.cut_off(rows, self._match.max_moves is not None)
        self._cut_off[rows] = self._is_over()[rows]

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
            spoilt = self._is_over()[rows]
            if solver:
                spoilt |= solver.is_won(table.states, rows, first_player) != was_won
            if match.balanced:
                spoilt |= ~are_level(game, starts, table.states[rows])
            rows = rows[spoilt]
            if not len(rows):
                return
        fault = "are hardly ever level" if match.balanced else "keep deciding the game"
        raise InputError(f"random openings of {length} moves {fault}; use fewer")


def _batch_ranges(match: Match) -> Iterator[range]:
    """The games of each batch. A sequential test needs small batches while the match is short."""
    first = 0
    while first < match.games:
        blocks = _BLOCKS_AT_ONCE
        if match.is_sequential:
            blocks = min(blocks, blocks_between_looks(first // match.block_size))
        games = range(first, min(first + blocks * match.block_size, match.games))
        yield games
        first = games.stop


def blocks_between_looks(played: int) -> int:
    """How many more blocks a sequential test waits for, once so many have been `played`."""
    return max(_FEWEST_BLOCKS, played // _FEWEST_BLOCKS)


def play_match(
    match: Match,
    watcher: Watcher | None = None,
    keep_actions: bool = False,
    threads: Threads | None = None,
    progress: Progress | None = None,
) -> Iterator[PlayedGames]:
    """The games of a `match`, a batch at a time. They are the same on any number of `threads`.

    Games are never regrouped, because a network rounds differently in another batch, and a user's
    agent may count on the order of its calls. The threads share out the rows of one call of a
    search or, where nobody searches, whole batches.

    `watcher` sees each action of the agents, and `keep_actions` keeps all actions for records.
    An error or an interruption is raised after the games that had ended before it are given.
    """

    def play(
        games: range, sharing: Threads | None = None
    ) -> tuple[PlayedGames, BaseException | None]:
        batch = _Batch(match, games, watcher, keep_actions, progress)
        try:
            batch.play(sharing)
        except BaseException as error:
            return batch.finished_games(), error
        return batch.finished_games(), None

    batches = list(_batch_ranges(match))
    are_independent = not watcher and {each.concurrency for each in match.agents} == {"batches"}
    if not threads or threads.count == 1:
        outcomes: Iterator[tuple[PlayedGames, BaseException | None]] = map(play, batches)
    elif len(batches) > 1 and are_independent:
        outcomes = threads.map(play, batches)
    else:
        outcomes = (play(games, threads) for games in batches)
    for played, error in outcomes:
        if len(played.finals):
            yield played
        if error:
            raise error


class RawGame(NamedTuple):
    """One game of a match, before the slow work of writing its moves out."""

    block: int
    seating: Sequence[int]
    opening_moves: int
    actions: Sequence[int]

    @classmethod
    def at(cls, played: PlayedGames, row: int) -> "RawGame":
        """Game `row` of games that were `played` with `keep_actions`."""
        block, opening_moves = int(played.blocks[row]), int(played.opening_moves[row])
        return cls(block, played.seating[row].tolist(), opening_moves, played.actions[row])

    def record(self, match: Match) -> Record:
        """Its record as a game of this `match`. A game that was cut off is unfinished."""
        game, seed = match.opening(self.block).game, match.first_seed + self.block
        moves, final, _ = whole_moves(game.initial_state(seed), self.actions)
        return Record(
            game,
            seed,
            tuple(match.names[agent] for agent in self.seating),
            tuple(moves),
            result_of(final),
            opening=self.opening_moves,
            tags={} if final.is_over else {"Termination": f"cut off after {len(moves)} moves"},
        )


def records_of(match: Match, played: PlayedGames) -> Iterator[Record]:
    """The games of a `match` that were `played` with `keep_actions`."""
    return (RawGame.at(played, row).record(match) for row in range(len(played.blocks)))


class Recorder:
    """Writes the games of a `match` to a new file at `path`, which is checked at once."""

    def __init__(self, match: Match, path: PathName) -> None:
        if match.games > MAX_GAMES:
            raise InputError(
                f"a record file holds at most {MAX_GAMES:,} games, not {match.games:,}"
            )
        self._match, self._file, self._data = match, RecordFile(path, match.game), bytearray()

    def add(self, played: PlayedGames) -> None:
        """Note these games, which were `played` with `keep_actions`."""
        self._file.encode(records_of(self._match, played), self._data)

    def write(self) -> None:
        """Write the file, unless no game has been noted."""
        if self._data:
            self._file.write(bytes(self._data))
