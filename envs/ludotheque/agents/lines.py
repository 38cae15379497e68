"""The play that an agent expects, as whole moves."""

import contextlib
from collections.abc import Callable, Sequence

from ludotheque.core.flow import NO_ACTION
from ludotheque.core.record import finish_move
from ludotheque.core.state import State

_MOST_MOVES = 40


class _UnknownActionError(Exception):
    """The line has reached a choice that the agent did not look at."""


def line_of(state: State, choices: Sequence[int], choose: Callable[[State], int]) -> list[str]:
    """The moves that `choices` make from `state`, with the forced actions between them.

    `choose` finishes the first move if they do not. With chance or secrets, nothing is known past
    that move.
    """
    first, *waiting = [int(action) for action in choices if action != NO_ACTION]
    unplayed, line = [first], list[str]()

    def next_action(position: State) -> int:
        legal = position.legal_actions()
        if unplayed:  # the first action is listed even if it is forced
            return unplayed.pop()
        if len(legal) == 1:
            return legal[0]
        if waiting:
            return waiting.pop(0)
        if line:
            raise _UnknownActionError
        return choose(position)

    most = 1 if state.game.type.has_chance_or_secrets else _MOST_MOVES
    state = state.resample_hidden(state.current_player, 0)
    with contextlib.suppress(_UnknownActionError):
        while not state.is_over and len(line) < most:
            played, state = finish_move(state, next_action)
            line.append(played.move)
    return line
