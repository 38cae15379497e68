"""Recording the games of a match."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ludotheque.arena.playing import Match, PlayedGames
from ludotheque.core.record import Record, result_of, whole_moves
from ludotheque.records.files import MAX_GAMES, PathName, RecordFile
from ludotheque.support.errors import InputError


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
