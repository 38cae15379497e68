"""Recording the games of a match."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ludotheque.arena.playing import Match, PlayedGames
from ludotheque.core.record import Record, result_of, whole_moves
from ludotheque.records.files import MAX_GAMES, PathName, RecordFile
from ludotheque.support.errors import InputError


class RawGame(NamedTuple):
    """One game of a match, before the slow work of writing its moves out."""

    seed: int
    seating: Sequence[int]
    opening_moves: int
    actions: Sequence[int]

    @classmethod
    def at(cls, played: PlayedGames, row: int) -> "RawGame":
        """Game `row` of games that were `played` with `keep_actions`."""
        seed, opening_moves = int(played.seeds[row]), int(played.opening_moves[row])
        return cls(seed, played.seating[row].tolist(), opening_moves, played.actions[row])

    def record(self, match: Match) -> Record:
        """As a game of this `match`. One that was cut off is unfinished by the rules."""
        game = match.opening(self.seed - match.first_seed).game
        moves, final, _ = whole_moves(game.initial_state(self.seed), self.actions)
        return Record(
            game,
            self.seed,
            tuple(match.names[agent] for agent in self.seating),
            tuple(moves),
            result_of(final),
            opening=self.opening_moves,
            tags={} if final.is_over else {"Termination": f"cut off after {len(moves)} moves"},
        )


def records_of(match: Match, played: PlayedGames) -> Iterator[Record]:
    """The games of a `match` that were `played` with `keep_actions`."""
    return (RawGame.at(played, row).record(match) for row in range(len(played.seeds)))


def recorded(
    match: Match, sittings: Iterable[PlayedGames], path: PathName
) -> Iterator[PlayedGames]:
    """Pass the games on, and write them after the last. The file is checked before the first."""
    if match.games > MAX_GAMES:
        raise InputError(f"a record file holds at most {MAX_GAMES:,} games, not {match.games:,}")
    file, data = RecordFile(path, match.game), bytearray()
    for played in sittings:
        file.encode(records_of(match, played), data)
        yield played
    file.write(bytes(data))
