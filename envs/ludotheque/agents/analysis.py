"""What an agent found in one position."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ludotheque.core.state import State
from ludotheque.display.notebook import state_svg


@dataclass(frozen=True, eq=False)
class Analysis:
    """The answer of `Agent.analyse`.

    `action` is the one that the agent would play, and `value` is the reward that the mover can
    still expect, in the game's own units. `weights` has a share for each action of the space, and
    sums to 1. `line` is the play that the agent expects, as whole moves, and `nodes` counts the
    positions that it looked at. `state` is a copy of the position. A search that values several
    actions gives `action_values`: the same value if the mover takes each action of the space, and
    NaN for those that it did not try.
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
