"""A game in progress as OpenSpiel sees it, and what its players observe.

Our rules draw their dice inside an action, from a seed. So a chance node here chooses a part of
that seed: a few of them come before a random start, and one after each action of a game with dice.
"""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import pyspiel

from ludotheque.adapters.observations import ObservationFormat
from ludotheque.core.chance import dice_for, hashed_seed
from ludotheque.core.state import State, checked_action
from ludotheque.support.errors import IllegalActionError

CHANCE_OUTCOMES = 256
DEALING_NODES = 4
MAX_ACTIONS = 20_000  # OpenSpiel wants a bound; a game that reaches it ends with no winner
_OUTCOMES = [(outcome, 1 / CHANCE_OUTCOMES) for outcome in range(CHANCE_OUTCOMES)]
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


class Node(NamedTuple):
    """All that a `SpielState` holds. Nothing in it ever changes, so clones share it."""

    state: State
    dealing: int = 0  # chance nodes still to come before the start
    pending: int | None = None  # the action that waits for its dice
    seed: int = 0
    actions: int = 0
    memories: tuple[str, ...] = ()  # with secrets: a digest of all that each player saw and did

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def arrived(self, state: State, action: int | None = None) -> "Node":
        """The node of `state`, which the mover's `action` has led to, or which is a start."""
        memories: tuple[str, ...] = ()
        if state.game.type.has_chance_or_secrets:
            mover = self.state.current_player
            memories = tuple(
                hashlib.blake2b(
                    f"{memory} {action if seat == mover else ''}".encode()
                    + state.observe(seat).tobytes(),
                    digest_size=16,
                ).hexdigest()
                for seat, memory in enumerate(self.memories or [""] * state.game.players)
            )
        return Node(state, 0, None, self.seed, self.actions + (action is not None), memories)


class SpielState(pyspiel.State):  # type: ignore[misc]
    """The `pyspiel.State` of `game` at this `node`. Its methods are OpenSpiel's."""

    def __init__(self, game: Any, node: Node) -> None:
        super().__init__(game)
        self.node = node

    @property
    def game_state(self) -> State:
        """A copy of the game as one of our own states, secrets included."""
        return self.node.state.clone()

    def is_terminal(self) -> bool:
        """Whether the game is over."""
        node = self.node
        return not node.dealing and (node.state.is_over or node.actions >= MAX_ACTIONS)

    def current_player(self) -> int:
        """A seat, or OpenSpiel's number for chance or for the end."""
        if self.node.dealing or self.node.pending is not None:
            return _CHANCE
        return _TERMINAL if self.is_terminal() else self.node.state.current_player

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """The parts of a seed that chance may choose, all as likely."""
        return list(_OUTCOMES)

    def _legal_actions(self, player: int) -> list[int]:
        return self.node.state.legal_actions()

    def _apply_action(self, action: int) -> None:
        node, game = self.node, self.node.state.game
        if self.current_player() == _CHANCE:
            self._apply_chance(action)
        elif not game.type.has_chance_or_secrets:
            after = node.state.clone()
            after.apply(action)
            self.node = node.arrived(after, action)
        elif node.state.action_mask()[checked_action(game, action)]:
            self.node = node._replace(pending=action)
        else:
            raise node.state.refusal(action)

    def _apply_chance(self, outcome: int) -> None:
        if not 0 <= outcome < CHANCE_OUTCOMES:
            raise IllegalActionError(f"chance outcomes are 0 to {CHANCE_OUTCOMES - 1}")
        node = self.node._replace(seed=hashed_seed((self.node.seed, outcome)))
        game = node.state.game
        if node.pending is not None:
            after = node.state.clone()
            after.fields.dice = dice_for(game.kernels, node.seed)
            after.apply(node.pending)
            self.node = node.arrived(after, node.pending)
        elif node.dealing > 1:
            self.node = node._replace(dealing=node.dealing - 1)
        else:
            self.node = node.arrived(game.initial_state(node.seed))

    def _action_to_string(self, player: int, action: int) -> str:
        return f"seed {action}" if player == _CHANCE else self.node.state.action_text(action)

    def returns(self) -> list[float]:
        """Each player's rewards so far."""
        return self.node.state.returns()

    def rewards(self) -> list[float]:
        """Each player's reward for the last action."""
        rewards = self.node.state.rewards()
        return rewards if self.node.pending is None else [0.0] * len(rewards)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state that `player` cannot tell from this one, drawn with `sampler`'s fractions."""
        other, seed = self.clone(), int(sampler() * 2**48)
        other.node = self.node._replace(
            state=self.node.state.resample_hidden(player, seed), seed=seed
        )
        return other  # type: ignore[no-any-return]

    def __str__(self) -> str:
        node = self.node
        if node.dealing:
            return f"dealing from {node.seed}"
        pending = "" if node.pending is None else f", then {node.state.action_text(node.pending)}"
        return node.state.text() + pending


class Observer:
    """OpenSpiel's observer of what a player sees now, in this `form`."""

    def __init__(self, form: ObservationFormat) -> None:
        self._form = form
        self.tensor = np.zeros(int(np.prod(form.shape)), np.float32)
        self.dict = {"observation": self.tensor.reshape(form.shape)}

    def set_from(self, state: SpielState, player: int) -> None:
        """Fill `tensor` with what `player` sees in `state`."""
        node = state.node
        self.tensor[:] = 0 if node.dealing else self._form(node.state.observe(player)).ravel()

    def string_from(self, state: SpielState, player: int) -> str:
        """The board of `state` as `player` sees it."""
        return "dealing" if state.node.dealing else state.node.state.render(player)


class Recall:
    """OpenSpiel's observer of all that a player has seen. It gives only a text."""

    def __init__(self) -> None:
        self.tensor = None
        self.dict: dict[str, Any] = {}

    def set_from(self, state: SpielState, player: int) -> None:
        """Nothing, whatever the `state` and the `player`, since there is no tensor."""

    def string_from(self, state: SpielState, player: int) -> str:
        """A text that is equal for each `state` whose past `player` cannot tell apart."""
        node = state.node
        if not node.state.game.type.has_chance_or_secrets:
            return f"{state.history_str()}: {state}"
        if node.dealing:
            return "dealing"
        is_waiting = node.pending is not None and player == node.state.current_player
        return node.memories[player] + f", then {node.pending}" * is_waiting
