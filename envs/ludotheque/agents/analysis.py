"""What an agent found in one position, and the line of play that it expects."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.flow import NO_ACTION
from ludotheque.core.record import finish_move
from ludotheque.core.state import State
from ludotheque.render.notebook import state_svg

_MOST_MOVES = 40


@dataclass(frozen=True, eq=False)
class Analysis:
    """What an agent thinks of a position. `Agent.analyse` returns it.

    `action` is what the agent would play in `state`. `value` is the unscaled reward that the player
    to act can still expect. `weights` has each action's probability under the policy, as improved
    by any search. `line` is the play that the agent expects, as whole moves, and `nodes` counts the
    positions that it looked at.

    Some searches also give `action_values`, which holds the value of taking each action, or NaN if
    the search did not try it.
    """

    action: int
    value: float
    weights: NDArray[np.float32]
    line: list[str]
    nodes: int
    state: State = field(repr=False)
    action_values: NDArray[np.float32] | None = field(default=None, repr=False)

    def _repr_svg_(self) -> str:
        remark = f"value {self.value:+.2f}" + (f"; line {' '.join(self.line)}" if self.line else "")
        return str(state_svg(self.state, self.state.current_player, self.weights, remark))


class _UnknownActionError(Exception):
    """The line has reached a choice that the agent did not look at."""


def line_of(state: State, choices: Sequence[int], choose: Callable[[State], int]) -> list[str]:
    """The moves that `choices` make from `state`, with the forced actions between them.

    `choose` finishes the first move if they do not. With chance or hidden information, nothing is
    known past that move.
    """
    first, *waiting = [int(action) for action in choices if action != NO_ACTION]
    if not state.game.type.can_search:
        return [state.action_text(first)]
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
