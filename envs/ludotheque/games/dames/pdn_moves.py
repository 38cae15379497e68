"""What PDN's moves mean, where a capture is cut short or a separator is wrong."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ludotheque.core.record import BadMoveError, replay
from ludotheque.core.state import State
from ludotheque.games.checkerboard import SQUARES, coordinates
from ludotheque.games.dames.notation import matching_moves, shortens, squares_in

_MAX_READINGS = 64


class UnreadableMoveError(Exception):
    """The move at `index` has no meaning in `state`, or has these several `meanings`."""

    def __init__(self, index: int, state: State, meanings: Sequence[str] = ()) -> None:
        self.index, self.state, self.meanings = index, state, meanings


class Reading(NamedTuple):
    """One way to understand the moves so far."""

    moves: tuple[str, ...]
    state: State
    liberties: int = 0  # moves taken for a longer capture, though legal as they stood
    doubts: tuple[UnreadableMoveError, ...] = ()  # moves that had several meanings


def _after(state: State, actions: Sequence[int]) -> State:
    after = state.clone()
    for action in actions:
        after.apply(action)
    return after


def _jump_lengths(move: str) -> list[int]:
    rows = [coordinates(number - 1)[0] for number in squares_in(move)]
    return [abs(to - at) for at, to in pairwise(rows)]


def _by_position(
    state: State, moves: Sequence[str], legal: Mapping[str, Sequence[int]]
) -> list[list[str]]:
    """These moves, grouped by the position that they give.

    Short jumps come first: a king that goes straight on lands, in PDN, just behind its victim.
    """
    groups: dict[int | str, list[str]] = {}
    for move in sorted(moves, key=lambda move: (_jump_lengths(move), squares_in(move))):
        groups.setdefault(_after(state, legal[move]).key(), []).append(move)
    return list(groups.values())


def _fitting(written: str, legal: Mapping[str, Sequence[int]]) -> list[str]:
    """The moves that fit the squares; of those, the ones that fit the separator, if any do."""
    given = squares_in(written)
    if not given:
        return matching_moves(written, list(legal))
    fitting = [move for move in legal if shortens(given, squares_in(move))]
    return [move for move in fitting if ("x" in move) == ("x" in written)] or fitting


def _continuations(reading: Reading, written: str) -> list[Reading]:
    moves, state, liberties, doubts = reading
    legal = state.move_actions()
    groups = _by_position(state, _fitting(written, legal), legal)
    meanings = [written if written in group else group[0] for group in groups]
    if meanings[1:]:
        doubts += (UnreadableMoveError(len(moves), state, meanings),)
    return [
        Reading(
            (*moves, move),
            _after(state, legal[move]),
            liberties + (written in legal and move != written),
            doubts,
        )
        for move in meanings
    ]


def read_moves(start: State, written: Sequence[str]) -> Reading:
    """The one game that these moves can be, from `start`. Later moves settle an ambiguous one."""
    try:
        return Reading(*replay(start, written))
    except BadMoveError:
        readings = [Reading((), start)]
    for index, move in enumerate(written):
        following = [after for reading in readings for after in _continuations(reading, move)]
        if not following:
            raise UnreadableMoveError(index, readings[0].state)
        readings = sorted(following, key=lambda reading: reading.liberties)
        if len(readings) > _MAX_READINGS:
            break
    best, *others = readings
    if others and (others[0].liberties == best.liberties or len(best.moves) < len(written)):
        rival = others[0].moves
        raise next(each for each in best.doubts if best.moves[each.index] != rival[each.index])
    return best


def write_capture(state: State, move: str) -> tuple[str, bool]:
    """A capture in `state` as PDN prescribes it, and whether that reads back as this very path."""
    origin, *_, target = squares_in(move)
    short, legal = f"{origin}x{target}", state.move_actions()
    groups = _by_position(state, _fitting(short, legal), legal)
    if len(groups) == 1:
        return short, move == (short if short in legal else groups[0][0])

    def directions(path: str) -> list[int]:
        return [action // SQUARES for action in legal[path]]

    same = next(group for group in groups if move in group)
    prescribed = next(path for path in same if directions(path) == directions(move))
    return prescribed, move == prescribed
