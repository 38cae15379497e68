"""The best few moves of a position, with their values."""

import math
from typing import NamedTuple

from ludotheque.core.record import play_move
from ludotheque.core.state import State
from ludotheque.review.judge import Judge

SHOWN = 3
_MOST_VALUED = 16  # of more legal moves, those that the search favours


class Hint(NamedTuple):
    """The `move` that an agent would play, and `lines` that offer it and the best few."""

    move: str
    lines: list[str]


def best_moves(judge: Judge, state: State) -> list[tuple[str, float]]:
    """The best few moves in `state`, best first, with the mover's expected reward after each."""
    thinker, actions = judge.thinker_for(state), state.move_actions()
    # Of equal values, such as two wins, the judge's own choice comes first.
    favoured = [thinker.line(state)[0], *thinker.move_weights(state), *actions]
    moves = list(dict.fromkeys(favoured))[:_MOST_VALUED]
    values = _within_search(judge, state, {move: actions[move] for move in moves})
    if not values:
        values = {move: judge.value_of(play_move(state, move)[0]) for move in moves}
    return sorted(values.items(), key=lambda each: -round(each[1], 2))[:SHOWN]


def _within_search(judge: Judge, state: State, moves: dict[str, list[int]]) -> dict[str, float]:
    """Where the next position's value would be another player's, or would depend on luck."""
    values: dict[str, float] = {}
    for move, actions in () if state.game.type.is_duel or state.game.solo else moves.items():
        last = state.clone()
        for action in actions[:-1]:
            last.apply(action)
        found = judge.search.analyse(last)
        if len(last.legal_actions()) == 1:
            values[move] = found.value
        elif found.action_values is not None and math.isfinite(found.action_values[actions[-1]]):
            values[move] = float(found.action_values[actions[-1]])
    return values
