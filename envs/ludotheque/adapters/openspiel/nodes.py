"""The nodes of a game's tree as OpenSpiel counts them, with a chance node for each draw."""

import hashlib
from typing import Any, NamedTuple, Self

from ludotheque.core.chance import dice_for
from ludotheque.core.game import Game
from ludotheque.core.scripts import DEAL, outcome_of
from ludotheque.core.state import State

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
