"""A game in progress as OpenSpiel sees it, and what its players observe and recall."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel

from ludotheque.adapters.observations import ObservationFormat
from ludotheque.adapters.openspiel.nodes import Node
from ludotheque.core.chance import hashed_seed
from ludotheque.core.state import State
from ludotheque.support.errors import IllegalActionError

MAX_ACTIONS = 20_000  # OpenSpiel wants a bound; a game that reaches it ends with no winner
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_MEMORY_BITS = 64


class SpielState(pyspiel.State):  # type: ignore[misc]
    """The `pyspiel.State` of `game` at this `node`. Its methods are OpenSpiel's."""

    def __init__(self, game: Any, node: Node) -> None:
        super().__init__(game)
        self.node = node

    @property
    def game_state(self) -> State:
        """A copy of the game as one of our own states, secrets included."""
        state = self.node.state.clone()
        if self.node.memories:  # chance nodes leave no dice behind
            state.fields.dice = hashed_seed(self.node.memories)
        return state

    def is_terminal(self) -> bool:
        """Whether the game is over."""
        node = self.node
        return not node.draw and (node.state.is_over or node.actions >= MAX_ACTIONS)

    def current_player(self) -> int:
        """A seat, or OpenSpiel's number for chance or for the end."""
        if self.node.draw:
            return _CHANCE
        return _TERMINAL if self.is_terminal() else self.node.state.current_player

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Each outcome of the draw that is under way, with its probability."""
        if not (draw := self.node.draw):
            return []
        return [(index, len(share) / len(draw.left)) for index, share in enumerate(draw.shares())]

    def _legal_actions(self, player: int) -> list[int]:
        return self.node.state.legal_actions()

    def _apply_action(self, action: int) -> None:
        node = self.node
        if node.draw and not 0 <= action < (count := len(node.draw.shares())):
            raise IllegalActionError(f"the chance outcomes here are 0 to {count - 1}")
        self.node = node.after_chance(action) if node.draw else node.after_action(action)

    def _action_to_string(self, player: int, action: int) -> str:
        return f"draw {action}" if player == _CHANCE else self.node.state.action_text(action)

    def returns(self) -> list[float]:
        """Each player's rewards so far."""
        returns = self.node.state.returns()
        return [0.0] * len(returns) if self.node.is_dealing else returns

    def rewards(self) -> list[float]:
        """Each player's reward for the last action."""
        rewards = self.node.state.rewards()
        return [0.0] * len(rewards) if self.node.draw else rewards

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state that `player` cannot tell from this one, drawn with `sampler`'s fractions."""
        other: SpielState = self.clone()
        other.node = self.node.resampled(player, int(sampler() * 2**48))
        return other

    def __str__(self) -> str:
        state, draw = self.node.state, self.node.draw
        if not draw:
            return state.text()
        drawn = f"drawn {list(draw.answers)}, next {draw.left.start} to {draw.left.stop - 1}"
        if self.node.is_dealing:
            return f"dealing: {drawn}"
        return f"{state.text()}, then {state.action_text(draw.action)}: {drawn}"


class Observer:
    """OpenSpiel's observer of what a player sees now, in this `form`."""

    def __init__(self, form: ObservationFormat, more_entries: int = 0) -> None:
        self._form, self._size = form, int(np.prod(form.shape))
        self.tensor = np.zeros(self._size + more_entries, np.float32)
        self.dict = {"observation": self.tensor[: self._size].reshape(form.shape)}

    def set_from(self, state: SpielState, player: int) -> None:
        """Fill `tensor` with what `player` sees in `state`."""
        node = state.node
        seen = 0 if node.is_dealing else self._form(node.state.observe(player)).ravel()
        self.tensor[: self._size] = seen

    def string_from(self, state: SpielState, player: int) -> str:
        """The board of `state` as `player` sees it."""
        return "dealing" if state.node.is_dealing else state.node.state.render(player)


class Recall(Observer):
    """OpenSpiel's observer of a player's information state: all that they have seen and done.

    A past of any length fits no tensor. So in a game that `has_secrets`, some bits of a digest of
    that past follow the observation. In other games the observation says all that matters.
    """

    def __init__(self, form: ObservationFormat, has_secrets: bool) -> None:
        super().__init__(form, _MEMORY_BITS if has_secrets else 0)
        if has_secrets:
            self.dict["memory"] = self.tensor[self._size :]

    def set_from(self, state: SpielState, player: int) -> None:
        """Fill `tensor` with the information state of `player` in `state`."""
        super().set_from(state, player)
        if "memory" in self.dict:
            digest = bytes.fromhex(state.node.memories[player]).ljust(_MEMORY_BITS // 8, b"\0")
            self.dict["memory"][:] = np.unpackbits(np.frombuffer(digest, np.uint8))[:_MEMORY_BITS]

    def string_from(self, state: SpielState, player: int) -> str:
        """A text that is equal for each `state` whose past `player` cannot tell apart."""
        node = state.node
        if not node.memories:
            return f"{state.history_str()}: {state}"
        if node.is_dealing:
            return "dealing"
        if node.draw and player == node.state.current_player:
            return f"{node.memories[player]}, then {node.draw.action}"
        return node.memories[player]
