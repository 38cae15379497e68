"""Playing and recording the games of a match.

Games come in blocks. A block has one deal, one set of dice and one opening, and seats the agents
in each rotation once. The games of a batch of blocks advance together, so that an agent is asked
about many positions at once.
"""

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.base import Agent, BuiltInAgent, ask
from ludotheque.agents.live_games import OUTSIDE, SAFETY_CAP, LiveGames
from ludotheque.arena.openings import Book, Opening, are_level
from ludotheque.arena.processes import CAN_FORK, map_in_processes
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, OPENINGS, generators, hashed_seed, scramble
from ludotheque.core.game import Game
from ludotheque.core.record import Record, result_of, whole_moves, win_for
from ludotheque.jit.compiler import Ints, IntTable, States
from ludotheque.jit.fields import PLAYING
from ludotheque.records.files import MAX_GAMES, RecordFile
from ludotheque.support.errors import InputError
from ludotheque.support.files import PathName
from ludotheque.support.threads import Threads, check_interrupt

_BLOCKS_AT_ONCE = 1024
_BLOCKS_FOR_A_PROCESS = 32
_WORTH_FORKING_SECONDS = 4
_FEWEST_BLOCKS = 16
_OPENING_ATTEMPTS = 1000
_NO_ROWS = np.zeros(0, np.int64)

FaultKind = Literal["time", "error", "illegal"]
FAULT_KINDS: tuple[FaultKind, ...] = ("time", "error", "illegal")
NO_FAULT = -1  # in an array of indices into FAULT_KINDS

Advance = Callable[[int, int], None]  # is told how many more games have ended, and the move reached
Watcher = Callable[[Agent, LiveGames, Ints, Ints], None]  # sees an agent's `actions[rows]` unplayed


class ForfeitError(Exception):
    """A timed agent has lost its game by a fault of this `kind`. Its log gets the `account`."""

    def __init__(self, kind: FaultKind, account: str = "") -> None:
        super().__init__(account)
        self.kind = kind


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
    is_timed: bool = False  # then games are played singly, so that a lost process costs only one
    may_fork: bool = False  # whether other processes may play it, with copies of its agents
    absent: frozenset[str] = frozenset()  # the names of those who forfeit, having failed to load

    @property
    def block_size(self) -> int:
        """How many games share an opening."""
        return 1 if self.fixed_seats else self.game.players

    @property
    def suits_processes(self) -> bool:
        """Whether Python is the bottleneck, and copies of the agents would play just as they do."""
        are_ours = all(
            isinstance(it, BuiltInAgent) and it.concurrency != "none" for it in self.agents
        )
        return self.may_fork and self.game.is_hosted and are_ours

    @property
    def first_seed(self) -> int:
        """The first block's seed. It is hashed, so that neighbouring seeds share no games."""
        return hashed_seed(self.seed)

    @property
    def cap(self) -> int:
        """The whole moves after which a game is cut off."""
        return self.max_moves or SAFETY_CAP * self.game.players

    def forfeiters(self, faults: NDArray[np.int8]) -> NDArray[np.bool_]:
        """Flag who loses by `faults[..., agent]`. One fault loses in all that agent's seats."""
        is_same = np.equal.outer(*[np.unique(self.names, return_inverse=True)[1]] * 2)
        lost: NDArray[np.bool_] = (faults != NO_FAULT) @ is_same
        return lost

    @cached_property
    def _openings(self) -> Sequence[Opening]:
        """The book in a random order, so that a short match takes a fair sample of it."""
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
    faults: NDArray[np.int8]  # [game, agent]; a forfeited game's final state is unfinished
    error: BaseException | None  # what left the batch's other games unfinished, if anything did


def _note_positions(
    states: States, words: IntTable, rows: Ints, fingerprints: Ints, moves: Ints
) -> None:
    for row in rows:
        moves[row] += 1 - states[row].mid_move
        for word in range(1, words.shape[1]):  # all but the dice
            fingerprints[row] = scramble(fingerprints[row] ^ words[row, word])


class _MatchBatch:
    """The games of a `match` that have these `numbers`, and are played at once."""

    def __init__(self, match: Match, numbers: range, keep_actions: bool) -> None:
        self._match, game, count = match, match.game, len(numbers)
        keep_histories = keep_actions or any(agent.reads_history for agent in match.agents)
        self.games = games = LiveGames.blank(game, count, keep_histories)
        self._blocks, rotation = np.divmod(games.rows + numbers.start, match.block_size)
        self._seating = (np.arange(game.players) - rotation[:, None]) % game.players
        # An agent that fills several seats chooses for all of them in one call.
        identities = list(map(id, match.agents))
        games.seating[:] = np.take(list(map(identities.index, identities)), self._seating)
        games.rngs = generators(match.first_seed + numbers.start, count, CHOICES)
        seed, block = match.first_seed + int(self._blocks[0]), self._blocks - self._blocks[0]
        self._dice = generators(seed, count, DICE)[block]
        self._opening_rngs = generators(seed, count, OPENINGS)[block]
        self._moves, self._opening_moves, self._fingerprints = np.zeros((3, count), np.int64)
        self._cut_off = np.zeros(count, np.bool_)
        self._faults = np.full((count, game.players), NO_FAULT, np.int8)
        self._moving = games.rows  # the games whose records an interruption would leave half made

    def play(
        self, watcher: Watcher | None, threads: Threads | None, advance: Advance | None
    ) -> PlayedGames:
        """Play the games to their ends, or until an error, which is returned with them."""
        games, agents = self.games, self._match.agents
        actions = np.empty_like(games.rows)
        try:
            self.open()
            for index, rows in games.turns(len(agents)):
                try:
                    ask(agents[index], games, rows, actions, threads)
                except ForfeitError as fault:
                    self._forfeit(rows, fault.kind)
                    continue
                if watcher:
                    watcher(agents[index], games, rows, actions)
                self._moving = rows
                self._play(rows, actions)
                longest = self._enforce_cap(rows)
                self._moving = _NO_ROWS
                if advance:
                    advance(int(self._is_over()[rows].sum()), longest)
        except BaseException as error:
            return self._finished_games(error)
        if advance:
            advance(int(self._is_forfeited().sum()), 0)
        return self._finished_games(None)

    def _finished_games(self, error: BaseException | None) -> PlayedGames:
        histories, is_finished = self.games.histories, self._is_over() | self._is_forfeited()
        is_finished[self._moving] = False
        rows = np.flatnonzero(is_finished)
        return PlayedGames(
            self.games.states[rows],
            self._blocks[rows],
            self._seating[rows],
            self._moves[rows],
            self._opening_moves[rows],
            self._final_fingerprints(rows),
            [histories[row].actions for row in rows.tolist()] if histories else [],
            self._cut_off[rows],
            self._faults[rows],
            error,
        )

    def _is_over(self) -> NDArray[np.bool_]:
        return np.not_equal(arrays.progress(self.games.game, self.games.states)[0], PLAYING)

    def _is_forfeited(self) -> NDArray[np.bool_]:
        is_forfeited: NDArray[np.bool_] = self._faults.max(axis=1) != NO_FAULT
        return is_forfeited

    def _forfeit(self, rows: Ints, kind: FaultKind) -> None:
        """The players to act lose these games, in which nobody is asked again."""
        movers = arrays.progress(self.games.game, self.games.states)[1][rows]
        self._faults[rows, self._seating[rows, movers]] = FAULT_KINDS.index(kind)
        self.games.seating[rows] = OUTSIDE

    def _enforce_cap(self, rows: Ints) -> int:
        """Cut off those of these games that are too long, and return the moves of the longest."""
        match, moves = self._match, self._moves[rows]
        if (longest := int(moves.max())) >= match.cap:
            rows = rows[(moves >= match.cap) & ~self._is_over()[rows]]
            self.games.cut_off(rows, match.max_moves is not None)
            self._cut_off[rows] = self._is_over()[rows]
        return longest

    def _play(self, rows: Ints, actions: Ints) -> None:
        self.games.play(rows, actions)
        self._note(rows, actions)

    def _note(self, rows: Ints, actions: Ints) -> None:
        """Count the moves of these games, and add their positions to their fingerprints."""
        game, states = self.games.game, self.games.states
        # A hosted state holds a seed that its game may ignore, so only the actions count there.
        words = actions.repeat(2).reshape(-1, 2) if game.is_hosted else arrays.words(states)
        game.kernels[_note_positions](states, words, rows, self._fingerprints, self._moves)

    def _final_fingerprints(self, rows: Ints) -> Ints:
        """Return the games' fingerprints. A hosted game's final views stand in for its chance."""
        game, states, fingerprints = self.games.game, self.games.states, self._fingerprints[rows]
        if game.is_hosted and game.type.has_chance:
            seats = (np.full_like(rows, seat) for seat in range(game.players))
            views = [arrays.observe(game, states, rows, seat)[0] for seat in seats]
            endings = np.hstack([*views, arrays.utilities(game, states[rows])])
            fingerprints ^= np.array([zlib.crc32(each.tobytes()) for each in endings], np.int64)
        return fingerprints

    def open(self) -> None:
        """Bring the games to where their agents take over."""
        self._draw_openings()
        self._opening_moves = self._moves.copy()
        for name in self._match.absent.intersection(self._match.names):
            self._faults[:, self._match.names.index(name)] = FAULT_KINDS.index("error")
            self.games.seating[:] = OUTSIDE
        self._moving = _NO_ROWS

    def _draw_openings(self) -> None:
        """Play the openings. One that ends the game, or changes a solved result, is drawn again."""
        games, match, length = self.games, self._match, self._match.opening_moves
        game, rows = games.game, games.rows
        solver = game.solver() if length else None
        if solver and not solver.is_small:  # a match never builds a tablebase for its openings
            solver = None
        for _ in range(_OPENING_ATTEMPTS):
            check_interrupt()
            self._lay_out(rows)
            starts, first_player = games.states[rows], np.zeros_like(rows)
            was_won = solver and solver.is_won(games.states, rows, first_player)
            for moving, actions in games.random_turns(rows, length, self._opening_rngs):
                self._play(moving, actions)
            spoilt = self._is_over()[rows]
            if solver:
                spoilt |= solver.is_won(games.states, rows, first_player) != was_won
            if match.balanced:
                spoilt |= ~are_level(game, starts, games.states[rows])
            rows = rows[spoilt]
            if not len(rows):
                return
        fault = "are hardly ever level" if match.balanced else "keep deciding the game"
        raise InputError(f"random openings of {length} moves {fault}; use fewer")

    def _lay_out(self, rows: Ints) -> None:
        """Start these games, and play their openings from the book."""
        games, match = self.games, self._match
        arrays.seed_dice(games.states, self._dice[rows], rows)
        lines = {row: match.opening(self._blocks[row]) for row in (rows if match.book else ())}
        if not match.book:
            games.start(rows, games.game.template)
        for row, opening in lines.items():
            games.start(games.rows[row : row + 1], opening.game.template)
        actions, done = np.zeros_like(games.rows), 0
        self._fingerprints[rows] = 0
        self._note(rows, actions)
        self._moves[rows] = 0
        while lines := {row: each for row, each in lines.items() if len(each.actions) > done}:
            actions[list(lines)] = [each.actions[done] for each in lines.values()]
            self._play(np.array(list(lines)), actions)
            done += 1


def _batch_ranges(match: Match) -> Iterator[range]:
    """The games of each batch. A sequential test needs small batches while the match is short."""
    first = 0
    while first < match.games:
        blocks = _BLOCKS_FOR_A_PROCESS if match.suits_processes else _BLOCKS_AT_ONCE
        if match.is_sequential:
            blocks = min(blocks, blocks_between_looks(first // match.block_size))
        size = 1 if match.is_timed else blocks * match.block_size
        yield range(first, min(first + size, match.games))
        first += size


def blocks_between_looks(played: int) -> int:
    """How many more blocks a sequential test waits for, once so many have been `played`."""
    return max(_FEWEST_BLOCKS, played // _FEWEST_BLOCKS)


def opened_games(match: Match) -> Iterator[LiveGames]:
    """Each batch of a `match` just after its openings, with its histories.

    Their `seating` holds indices into `match.agents`, as `let_agents_play` takes them.
    """
    for numbers in _batch_ranges(match):
        batch = _MatchBatch(match, numbers, keep_actions=True)
        batch.open()
        yield batch.games


def play_match(
    match: Match,
    watcher: Watcher | None = None,
    keep_actions: bool = False,
    threads: Threads | None = None,
    advance: Advance | None = None,
) -> Iterator[PlayedGames]:
    """The games of a `match`, a batch at a time. They are the same on any number of `threads`.

    Games are never regrouped, because a network rounds differently in another batch, and a user's
    agent may count on the order of its calls. The threads share out the rows of one call of a
    search or, where nobody searches, whole batches. For a hosted game, each runs a process.

    `watcher` sees each action of the agents, and `keep_actions` keeps all actions for records.
    An error or an interruption is raised after the games that had ended before it are given.
    """
    ranges = list(_batch_ranges(match))
    batches = (_MatchBatch(match, numbers, keep_actions) for numbers in ranges)
    are_independent = not watcher and {each.concurrency for each in match.agents} == {"batches"}
    if threads and threads.count > 1 and match.suits_processes and not watcher:
        outcomes = _play_in_processes(match, ranges, keep_actions, threads, advance)
    elif threads and len(ranges) > 1 and are_independent:
        outcomes = threads.map(lambda batch: batch.play(None, None, advance), batches)
    else:
        outcomes = (batch.play(watcher, threads, advance) for batch in batches)
    for played in outcomes:
        if len(played.finals):
            yield played
        if played.error:
            raise played.error


def _play_in_processes(
    match: Match, ranges: list[range], keep_actions: bool, threads: Threads, advance: Advance | None
) -> Iterator[PlayedGames]:
    """Play the batches in other processes, if the second one's time here shows that it pays."""

    def here(numbers: range) -> PlayedGames:
        return _MatchBatch(match, numbers, keep_actions).play(None, None, advance)

    yield here(ranges[0])
    began = time.perf_counter()
    yield from map(here, ranges[1:2])
    if (time.perf_counter() - began) * len(ranges[2:]) < _WORTH_FORKING_SECONDS or not CAN_FORK:
        yield from map(here, ranges[2:])
        return
    play = partial(_batch_or_none, match, keep_actions)
    with closing(map_in_processes(play, ranges[2:], threads)) as outcomes:
        for numbers, played in zip(ranges[2:], outcomes, strict=True):
            if played and advance:
                advance(len(numbers), 0)
            yield played or here(numbers)  # where a fault comes again, with its whole traceback


def _batch_or_none(match: Match, keep_actions: bool, numbers: range) -> PlayedGames | None:
    played = _MatchBatch(match, numbers, keep_actions).play(None, None, None)
    return None if played.error else played


class RawGame(NamedTuple):
    """One game of a match, before the slow work of writing its moves out."""

    block: int
    seating: Sequence[int]
    opening_moves: int
    actions: Sequence[int]
    faults: Sequence[int]

    @classmethod
    def at(cls, played: PlayedGames, row: int) -> "RawGame":
        """Game `row` of games that were `played` with `keep_actions`."""
        block, opening_moves = int(played.blocks[row]), int(played.opening_moves[row])
        seating, faults = played.seating[row].tolist(), played.faults[row].tolist()
        return cls(block, seating, opening_moves, played.actions[row], faults)

    def record(self, match: Match) -> Record:
        """Its record as a game of this `match`. A game that was cut off is unfinished."""
        game, seed = match.opening(self.block).game, match.first_seed + self.block
        moves, final, _ = whole_moves(game.initial_state(seed), self.actions)
        names = tuple(match.names[agent] for agent in self.seating)
        record = Record(
            game, seed, names, tuple(moves), result_of(final), False, self.opening_moves
        )
        if final.is_over:
            return record
        forfeits = [
            f"{name} forfeits ({FAULT_KINDS[fault]})"
            for name, fault in zip(match.names, self.faults, strict=True)
            if fault != NO_FAULT
        ]
        ending = ", ".join(forfeits) or f"cut off after {len(moves)} moves"
        record = replace(record, tags={"Termination": ending})
        left = np.flatnonzero(~match.forfeiters(np.array(self.faults))[list(self.seating)])
        if forfeits and len(left) == 1:
            return replace(record, result=win_for(int(left[0])), declared=True)
        return record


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
        games = (RawGame.at(played, row) for row in range(len(played.blocks)))
        self._file.encode((game.record(self._match) for game in games), self._data)

    def write(self) -> None:
        """Write the file, unless no game has been noted."""
        if self._data:
            self._file.write(bytes(self._data))
