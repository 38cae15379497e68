"""Games as arrays in a NumPy `.npz` file, for imitation learning and offline RL."""

import errno
import hashlib
import json
import tempfile
import zipfile
import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.base import Agent, BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.agents.policy import SearchAgent
from ludotheque.arena.playing import play_match
from ludotheque.core import arrays
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.core.record import Record, win_for
from ludotheque.core.state import State
from ludotheque.evaluation.settings import make_match, package_version
from ludotheque.jit.compiler import Float32s, Ints
from ludotheque.support.files import NewFile, naming_file
from ludotheque.support.threads import Threads, uninterrupted

FORMAT = 2
_GAMES_AT_ONCE = 256
_CHUNK_BYTES = 1 << 18  # before compression
_BYTES_IN_MEMORY = 1 << 24  # of compressed chunks; any more go to a scratch file
_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Arrays = dict[str, NDArray[Any]]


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
    """Plays as the searching `agent` does, and puts each search's weights into `weights`."""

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
    games: int,
    seed: int,
    opening_moves: int | None,
    max_moves: int | None,
    threads: Threads,
) -> Iterator[Episode]:
    """Yield so many `games` between the `agents`, one for each seat, which have these `names`.

    Unlike those of a match, no two games share an opening or dice by design. The seats rotate from
    batch to batch, so each agent has each seat equally often.
    """
    game = agents[0].game
    batches = min(game.players * -(-games // (_GAMES_AT_ONCE * game.players)), games)
    for batch in range(batches):
        size = len(range(batch, games, batches))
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


class _Row(NamedTuple):
    index_in_game: int  # of its action
    seat: int
    observation: NDArray[Any]
    mask: NDArray[np.int8]
    earned: float  # by its seat, before the action


def _chosen_actions(episode: Episode, state: State, skip_forced: bool) -> Iterator[_Row]:
    """Play `episode` to its end on `state`."""
    opening_left = episode.opening_moves
    for index, action in enumerate(episode.actions):
        seat, mask = state.current_player, state.action_mask()
        if not opening_left and not (skip_forced and np.count_nonzero(mask) == 1):
            yield _Row(index, seat, state.observe(), mask, state.returns()[seat])
        state.apply(action)
        if opening_left and not state.mid_move:
            opening_left -= 1


def arrays_of(episode: Episode, skip_forced: bool, has_weights: bool) -> Arrays:
    """The arrays of `episode` by name, or none if no action of it was chosen.

    A row's reward is all that its seat earned until that seat's next row. So nothing is lost with
    `skip_forced`, which leaves out the actions that were the only legal one.
    """
    game, state = episode.game, episode.game.initial_state(episode.seed)
    if not (rows := list(_chosen_actions(episode, state, skip_forced))):
        return {}
    indices, seats, observations, masks, earned = map(np.array, zip(*rows, strict=True))
    returns = np.add(state.returns(), episode.declared_rewards or 0)
    rewards, is_last = np.zeros(len(rows)), np.zeros(len(rows), np.bool_)
    for seat in range(game.players):
        own = np.flatnonzero(seats == seat)
        rewards[own] = np.diff(earned[own], append=returns[seat])
        is_last[own[-1:]] = True
    has_ended = episode.declared_rewards is not None or (state.is_over and not state.is_truncated)
    columns = {
        "observation": observations,
        "action_mask": masks.astype(np.bool_),
        "action": np.take(episode.actions, indices).astype(np.int64),
        "seat": seats.astype(np.int8),
        "reward": rewards.astype(np.float32),
        "return_to_go": (returns[seats] - earned).astype(np.float32),
        "terminated": is_last & has_ended,
        "truncated": is_last & (not has_ended),
        "final_observation": np.array([[state.observe(seat) for seat in range(game.players)]]),
        "final_return": np.array([returns], np.float32),
    }
    if has_weights:
        columns["search_weights"] = weights = np.zeros(masks.shape, np.float32)
        for row, index in enumerate(indices):
            weights[row, columns["action_mask"][row]] = episode.weights.get(index, 0)
    return columns


def _group_of(columns: Arrays) -> int:
    """A number that equal games share. It is a hash, so they share it in other datasets too."""
    digest = hashlib.sha256(columns["observation"].tobytes() + columns["action"].tobytes())
    return int.from_bytes(digest.digest()[:8]) >> 1


class _Part(NamedTuple):
    """Some rows of one array, compressed: their bytes, or their place in the scratch file."""

    rows: int
    data: bytes | slice


class _GrowingArrays:
    """Arrays that grow game by game, kept compressed in chunks of whole games.

    What does not fit in memory goes to a file in `folder` that has no name, so that even a killed
    process leaves nothing behind.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._scratch: IO[bytes] | None = None
        self._blanks: Arrays = {}  # each has its array's type, and no rows
        self._chunks: list[dict[str, _Part]] = []
        self._waiting: list[Arrays] = []
        self._waiting_bytes = self._compressed_bytes = 0

    def length(self, name: str) -> int:
        """The number of rows of the array of this `name`."""
        compressed = sum(chunk[name].rows for chunk in self._chunks)
        return compressed + sum(len(game[name]) for game in self._waiting)

    def append(self, game: Arrays) -> None:
        """Add the arrays of one `game`. It is kept even if this raises."""
        self._blanks = self._blanks or {name: part[:0].copy() for name, part in game.items()}
        self._waiting.append(game)
        self._waiting_bytes += sum(part.nbytes for part in game.values())
        if self._waiting_bytes >= _CHUNK_BYTES:
            with uninterrupted():
                self._chunks.append({name: self._compress(name) for name in self._blanks})
                self._waiting, self._waiting_bytes = [], 0

    def _compress(self, name: str) -> _Part:
        joined = np.concatenate([game[name] for game in self._waiting])
        data = zlib.compress(joined.tobytes(), 1)
        self._compressed_bytes += len(data)
        if self._compressed_bytes <= _BYTES_IN_MEMORY:
            return _Part(len(joined), data)
        scratch = self._scratch or tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        self._scratch = scratch
        start = scratch.tell()
        while data:
            data = data[scratch.write(data) :]
        return _Part(len(joined), slice(start, scratch.tell()))

    def _bytes_of(self, name: str) -> Iterator[bytes]:
        for chunk in self._chunks:
            if isinstance(data := chunk[name].data, slice):
                assert self._scratch
                self._scratch.seek(data.start)
                data = self._scratch.read(data.stop - data.start)
            yield zlib.decompress(data)
        yield from (game[name].tobytes() for game in self._waiting)

    def drop_last_games(self) -> None:
        """Forget about the last tenth of the games, and free their room on the disk."""
        self._waiting = []
        del self._chunks[len(self._chunks) * 9 // 10 :]
        places = [part.data for chunk in self._chunks for part in chunk.values()]
        if self._scratch:
            ends = [place.stop for place in places if isinstance(place, slice)]
            self._scratch.truncate(max(ends, default=0))

    def save(self, file: IO[bytes], metadata: str) -> None:
        """Write the arrays and their `metadata` to `file`, as `numpy.load` reads them."""
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, blank in self._blanks.items():
                shape = (self.length(name), *blank.shape[1:])
                header = {"descr": blank.dtype.str, "fortran_order": False, "shape": shape}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.lib.format.write_array_header_1_0(entry, header)
                    entry.writelines(self._bytes_of(name))
            with archive.open("metadata.npy", "w") as entry:
                np.save(entry, np.array(metadata), allow_pickle=False)

    def close(self) -> None:
        """Remove the scratch file."""
        if self._scratch:
            self._scratch.close()


class Dataset:
    """The games of `game` that will go to `file`. Close it after use.

    `skip_forced` and `has_weights` are as in `arrays_of`.
    """

    def __init__(
        self, file: NewFile, game: Game[Any], *, skip_forced: bool, has_weights: bool
    ) -> None:
        self.file, self._game = file, game
        self._skip_forced, self._has_weights = skip_forced, has_weights
        self._arrays = _GrowingArrays(file.path.parent)
        self._agent_numbers: dict[str, int] = {}
        self._groups = array("q")  # one for each game
        self.empty_games = 0  # which were left out, since nobody chose an action in them
        self.is_saved = False

    @property
    def games(self) -> int:
        """How many games it holds."""
        return self._arrays.length("final_return")

    @property
    def distinct_games(self) -> int:
        """How many groups its games fall into."""
        return len(np.unique(self._groups))

    @property
    def rows(self) -> int:
        """How many actions it holds."""
        return self._arrays.length("action")

    def add(self, episode: Episode) -> None:
        """Add one game, unless nobody chose an action in it."""
        if not (columns := arrays_of(episode, self._skip_forced, self._has_weights)):
            self.empty_games += 1
            return
        numbers, seats, group = self._agent_numbers, columns["seat"], _group_of(columns)
        agents = [numbers.setdefault(name, len(numbers)) for name in episode.agents]
        columns["agent"] = np.array(agents, np.int32)[seats]
        columns["episode"] = np.full(len(seats), len(self._groups), np.int64)
        columns["group"] = np.full(len(seats), group, np.int64)
        self._groups.append(group)
        with naming_file(self.file.path):
            self._arrays.append(columns)

    def save(self) -> None:
        """Write the games, if any. On a full disk, write as many as fit, and raise OSError."""
        metadata = {
            "format": FORMAT,
            "version": package_version(),
            "game": self._game.name,
            "env_version": self._game.version,
            "options": self._game.changed_options(),
            "agents": list(self._agent_numbers),
            "skip_forced": self._skip_forced,
        }
        disk_full = None
        with uninterrupted():
            while self.games and not self.is_saved:
                try:
                    with self.file.writing() as stream:
                        self._arrays.save(stream, json.dumps(metadata))
                    self.is_saved = True
                except OSError as error:
                    if error.errno not in _DISK_IS_FULL:
                        raise
                    disk_full = error
                    self._arrays.drop_last_games()
        if disk_full:
            raise disk_full

    def close(self) -> None:
        """Remove the scratch file."""
        self._arrays.close()
