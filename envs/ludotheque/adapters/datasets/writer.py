"""A dataset in the making, which takes each game once."""

import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.adapters.datasets.episodes import Episode
from ludotheque.adapters.datasets.npz import GrowingArrays
from ludotheque.adapters.datasets.rows import arrays_of
from ludotheque.core.game import Game
from ludotheque.evaluation.settings import package_version
from ludotheque.support.errors import InputError
from ludotheque.support.files import naming_file, replacing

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
