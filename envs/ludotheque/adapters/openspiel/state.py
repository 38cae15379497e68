"""A game in progress as OpenSpiel sees it: its chance nodes, and what its players recall."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import pyspiel

from ludotheque.adapters.common import ObservationFormat
from ludotheque.core.chance import dice_for, hashed_seed
from ludotheque.core.chance_outcomes import DEAL, outcome_of
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.support.errors import IllegalActionError

# A draw with more outcomes than this takes several nodes, each of which chooses a share of them.
MOST_OUTCOMES = 256


class Draw(NamedTuple):
    """An `action`, or DEAL, that waits for chance.

    Its earlier draws had these `answers`, and the next one may still come out as any of `left`.
    """

    action: int
    answers: tuple[int, ...]
    left: range

    def shares(self) -> list[range]:
        """What would be left after each outcome of this chance node."""
        size = -(-len(self.left) // MOST_OUTCOMES)
        return [self.left[first : first + size] for first in range(0, len(self.left), size)]


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def _seen_by(seat: int, state: State) -> tuple[object, ...]:
    if not state.game.type.has_secrets:
        return seat, state.text()
    legal = state.legal_actions() if seat == state.current_player else []
    return seat, state.current_player, state.observe(seat).tobytes(), legal


class Node(NamedTuple):
    """A `state` after so many `actions`, and the `draw` that is under way in it, if any.

    Nothing in a node ever changes, so clones share it. Unless the actions alone tell the whole
    game, `memories` has for each player a digest of all that they have seen and done.
    """

    state: State
    memories: tuple[str, ...]
    actions: int = 0
    draw: Draw | None = None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def is_dealing(self) -> bool:
        """Whether the game has yet to start, so that `state` means nothing."""
        return self.draw is not None and self.draw.action == DEAL

    def arrived(self, state: State, action: int = DEAL) -> "Node":
        """The node of a `state` to which the mover's `action` has led, or which is a start."""
        mover = None if action == DEAL else self.state.current_player
        memories = tuple(
            _digest(memory, action if seat == mover else None, _seen_by(seat, state))
            for seat, memory in enumerate(self.memories)
        )
        return Node(state, memories, self.actions + (action != DEAL))

    def after_action(self, action: int) -> "Node":
        """The node after the mover's `action`. It raises an error for an illegal one."""
        after = self.state.clone()
        after.apply(action)
        if self.state.game.type.has_chance and after.fields.dice != self.state.fields.dice:
            return self.answered(action, ())
        return self.arrived(after, action)

    def after_chance(self, outcome: int) -> "Node":
        """The node after this `outcome` of the draw that is under way."""
        assert self.draw
        action, answers, _ = self.draw
        if len(left := self.draw.shares()[outcome]) > 1:
            return self._replace(draw=Draw(action, answers, left))
        return self.answered(action, (*answers, left[0]))

    def answered(self, action: int, answers: tuple[int, ...]) -> "Node":
        """The node after an `action`, or DEAL, whose first draws have these `answers`."""
        game = self.state.game
        found = outcome_of(
            game, game.template if action == DEAL else self.state.data, action, answers
        )
        if isinstance(found, State):
            return self.arrived(found, action)
        return self._replace(draw=Draw(action, answers, range(found)))

    def resampled(self, player: int, seed: int) -> "Node":
        """A node that `player` cannot tell from this one, with its secrets drawn from `seed`."""
        if self.is_dealing:
            return self.answered(DEAL, ())
        state, memories = self.state.resample_hidden(player, seed), self.memories
        if state.game.type.has_secrets:  # the others' memories are of their true secrets
            own = memories[player]
            memories = tuple(
                own if seat == player else _digest(own, _seen_by(seat, state))
                for seat in range(len(memories))
            )
        other = Node(state, memories, self.actions)
        return other.after_action(self.draw.action) if self.draw else other


def root_of(game: Game[Any]) -> Node:
    """The first node of a `game`."""
    start = game.initial_state(0)
    is_dealt = start.fields.dice != dice_for(game.kernels, 0)
    keeps_memories = is_dealt or game.type.has_chance_or_secrets
    before = Node(start, ("",) * game.players if keeps_memories else ())
    return before.answered(DEAL, ()) if is_dealt else before.arrived(start)


def node_at(root: Node, position: State) -> Node:
    """The node of a `position` that has no past, in the game with this `root`."""
    return Node(position, ("",) * len(root.memories)).arrived(position)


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
