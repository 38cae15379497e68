"""Recording the games of a match."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ludotheque.core.record import Record, result_of
from ludotheque.records.files import MAX_GAMES, PathName, RecordFile
from ludotheque.support.errors import InputError

if TYPE_CHECKING:
    from ludotheque.arena.playing import Match, PlayedGames


def _record(match: Match, seed: int, seating: Iterable[int], actions: Iterable[int]) -> Record:
    state = match.game.initial_state(seed)
    before, moves, move = state.clone(), [], []
    for action in actions:
        state.apply(action)
        move.append(action)
        if not state.fields.mid_move:
            moves.append(match.game.move_text(before.fields, move))
            before, move = state.clone(), []
    names = tuple(match.agents[agent].name for agent in seating)
    return Record(
        match.game, seed, names, tuple(moves), result_of(state), opening=match.opening_moves
    )


def records_of(match: Match, played: PlayedGames) -> Iterator[Record]:
    """The games of a match that was played with `keep_actions`."""
    for game in zip(played.seeds.tolist(), played.seating.tolist(), played.actions, strict=True):
        yield _record(match, *game)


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
