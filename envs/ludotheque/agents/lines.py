"""The play that an agent expects, as whole moves."""

from collections.abc import Callable, Sequence

from ludotheque.core.flow import NO_ACTION
from ludotheque.core.state import State

_MOST_MOVES = 40


def line_of(state: State, choices: Sequence[int], choose: Callable[[State], int]) -> list[str]:
    """The moves that `choices` make from `state`, with the forced actions between them.

    `choose` finishes the first move if they do not. With dice, nothing is known past that move.
    """
    waiting = [int(action) for action in reversed(choices) if action != NO_ACTION]
    position = state.resample_hidden(state.current_player, 0)
    before, move, is_first = position.clone(), [], True
    line: list[str] = []
    while not position.is_over and len(line) < (1 if state.game.has_dice else _MOST_MOVES):
        legal = position.legal_actions()
        if is_first or (len(legal) > 1 and waiting):
            action = waiting.pop()
        elif len(legal) == 1 or not line:
            action = legal[0] if len(legal) == 1 else choose(position)
        else:
            break
        position.apply(action)
        move.append(action)
        is_first = False
        if not position.fields.mid_move:
            line.append(state.game.move_text(before.fields, move))
            before, move = position.clone(), []
    return line
