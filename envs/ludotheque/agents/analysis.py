"""What an agent found in one position."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.state import State
from ludotheque.display.notebook import state_svg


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
