"""Games as arrays in a NumPy `.npz` file, for imitation learning and offline RL."""

import hashlib
import json
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.base import Agent, BuiltInAgent
from ludotheque.agents.live_games import LiveGames
from ludotheque.agents.searching import SearchAgent
from ludotheque.arena.playing import play_match
from ludotheque.core import arrays
from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.core.record import Record, win_for
from ludotheque.core.state import State
from ludotheque.evaluation.settings import make_match, package_version
from ludotheque.jit.compiler import Float32s, Ints
from ludotheque.support.errors import InputError
from ludotheque.support.files import naming_file, replacing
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


class _Row(NamedTuple):
    index_in_game: int  # of its action
    seat: int
    observation: NDArray[np.int8]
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


def arrays_of(episode: Episode, skip_forced: bool, has_weights: bool) -> dict[str, NDArray[Any]]:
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


_BYTES_AT_ONCE = 1 << 20


class GrowingArrays:
    """Arrays that grow along their first axis, each in its own file in the `scratch` folder."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._blanks: dict[str, NDArray[Any]] = {}  # each has its array's type, and no rows
        self.lengths: dict[str, int] = {}

    def append(self, parts: Mapping[str, NDArray[Any]]) -> None:
        """Add each of `parts` to the array of its name. If it is interrupted, none of it counts."""
        for name, part in parts.items():
            self._blanks.setdefault(name, part[:0].copy())
            with (self._scratch / name).open("ab") as file:
                file.write(part.tobytes())
        self.lengths = {name: self.lengths.get(name, 0) + len(part) for name, part in parts.items()}

    def save(self, file: IO[bytes], others: Mapping[str, NDArray[Any]]) -> None:
        """Write these arrays and some small `others` to `file`, as `numpy.load` reads them."""
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in self.lengths:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    self._copy(name, entry)
            for name, array in others.items():
                with archive.open(f"{name}.npy", "w") as entry:
                    np.save(entry, array, allow_pickle=False)

    def _copy(self, name: str, entry: IO[bytes]) -> None:
        blank = self._blanks[name]
        shape = (self.lengths[name], *blank.shape[1:])
        header = {"descr": blank.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(entry, header)
        size = int(np.prod(shape)) * blank.itemsize
        with (self._scratch / name).open("rb") as source:
            for done in range(0, size, _BYTES_AT_ONCE):
                entry.write(source.read(min(_BYTES_AT_ONCE, size - done)))


FORMAT = 1


class Dataset:
    """Get one from `new_dataset`. `skip_forced` and `has_weights` are as in `arrays_of`."""

    def __init__(
        self,
        path: Path,
        game: Game[Any],
        arrays: GrowingArrays,
        seen: sqlite3.Connection | None,
        skip_forced: bool,
        has_weights: bool,
    ) -> None:
        self._path, self._game, self._arrays, self._seen = path, game, arrays, seen
        self._skip_forced, self._has_weights = skip_forced, has_weights
        self._agent_numbers: dict[str, int] = {}
        self.repeats = self.empty_games = 0  # the games that were left out

    @property
    def games(self) -> int:
        """How many games it holds."""
        return self._arrays.lengths.get("final_return", 0)

    @property
    def rows(self) -> int:
        """How many actions it holds."""
        return self._arrays.lengths.get("action", 0)

    def add(self, episode: Episode) -> bool:
        """Take `episode` unless it is empty or a repeat, and say whether it was taken."""
        if not episode.game.has_rules_of(self._game):
            raise InputError(
                f"a dataset holds one game, not both {self._game!r} and {episode.game!r}"
            )
        if not (columns := arrays_of(episode, self._skip_forced, self._has_weights)):
            self.empty_games += 1
            return False
        if self._is_repeat(episode, columns):
            self.repeats += 1
            return False
        numbers = self._agent_numbers
        agents = [numbers.setdefault(name, len(numbers)) for name in episode.agents]
        columns["agent"] = np.array(agents, np.int32)[columns["seat"]]
        columns["episode"] = np.full(len(columns["seat"]), self.games, np.int64)
        with naming_file(self._path):
            self._arrays.append(columns)
        return True

    def _is_repeat(self, episode: Episode, columns: Mapping[str, NDArray[Any]]) -> bool:
        if self._seen is None:
            return False
        digest = hashlib.sha256(columns["observation"].tobytes() + columns["action"].tobytes())
        if self._game.type.has_chance:  # without the deals that recur, the odds would be wrong
            digest.update(str(episode.seed).encode())
        added = self._seen.execute("insert or ignore into games values (?)", [digest.digest()])
        return not added.rowcount

    def save(self) -> None:
        """Write the file, with all the games so far."""
        if not self.games:
            raise InputError("no game has an action that a player chose, so nothing was written")
        metadata = {
            "format": FORMAT,
            "version": package_version(),
            "game": self._game.name,
            "env_version": self._game.version,
            "options": self._game.changed_options(),
            "agents": list(self._agent_numbers),
            "skip_forced": self._skip_forced,
        }
        with replacing(self._path) as file:
            self._arrays.save(file, {"metadata": np.array(json.dumps(metadata))})


@contextmanager
def new_dataset(
    path: Path, game: Game[Any], *, skip_forced: bool, keep_repeats: bool, has_weights: bool
) -> Iterator[Dataset]:
    """An empty dataset of `game` for the file `path`. It keeps all that grows on disk beside it."""
    with (
        tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch,
        closing(sqlite3.connect("")) as seen,  # a database with no name is a temporary file
    ):
        seen.execute("create table games (digest blob primary key) without rowid")
        arrays = GrowingArrays(Path(scratch))
        yield Dataset(path, game, arrays, None if keep_repeats else seen, skip_forced, has_weights)
