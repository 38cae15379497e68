"""A game in progress as OpenSpiel sees it: its chance nodes, and what its players recall."""

import hashlib
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pyspiel

from ludotheque.adapters.observations import ObservationFormat
from ludotheque.core.chance import dice_for, hashed_seed
from ludotheque.core.chance_outcomes import DEAL, outcome_of
from ludotheque.core.game import Game
from ludotheque.core.state import State
from ludotheque.support.errors import IllegalActionError

# A draw with more outcomes than this takes several nodes, each of which chooses a share of them.
MOST_OUTCOMES = 256
MAX_ACTIONS = 20_000  # OpenSpiel wants a bound; a game that reaches it ends with no winner
_MOST_LINES = 2000  # that are listed in order to resample a history
_MEMORY_BITS = 64
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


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

    def outcomes(self) -> list[tuple[int, float]]:
        """Each outcome of this chance node, with its probability."""
        return [(index, len(share) / len(self.left)) for index, share in enumerate(self.shares())]


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def _seen_by(seat: int, state: State) -> tuple[object, ...]:
    if not state.game.type.has_secrets:
        return seat, state.text()
    legal = state.legal_actions() if seat == state.current_player else []
    return seat, state.current_player, state.observe(seat).tobytes(), legal


class SpielNode(NamedTuple):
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

    def arrived(self, state: State, action: int = DEAL) -> "SpielNode":
        """The node of a `state` to which the mover's `action` has led, or which is a start."""
        mover = None if action == DEAL else self.state.current_player
        memories = tuple(
            _digest(memory, action if seat == mover else None, _seen_by(seat, state))
            for seat, memory in enumerate(self.memories)
        )
        return SpielNode(state, memories, self.actions + (action != DEAL))

    def after_action(self, action: int) -> "SpielNode":
        """The node after the mover's `action`. It raises an error for an illegal one."""
        after = self.state.clone()
        after.apply(action)
        if self.state.game.type.has_chance and after.fields.dice != self.state.fields.dice:
            return self.answered(action, ())
        return self.arrived(after, action)

    def after_chance(self, outcome: int) -> "SpielNode":
        """The node after this `outcome` of the draw that is under way."""
        assert self.draw
        action, answers, _ = self.draw
        if len(left := self.draw.shares()[outcome]) > 1:
            return self._replace(draw=Draw(action, answers, left))
        return self.answered(action, (*answers, left[0]))

    def answered(self, action: int, answers: tuple[int, ...]) -> "SpielNode":
        """The node after an `action`, or DEAL, whose first draws have these `answers`."""
        game = self.state.game
        found = outcome_of(
            game, game.template if action == DEAL else self.state.data, action, answers
        )
        if isinstance(found, State):
            return self.arrived(found, action)
        return self._replace(draw=Draw(action, answers, range(found)))

    def resampled(self, player: int, seed: int) -> "SpielNode":
        """A node that `player` cannot tell from this one, with what is hidden drawn from `seed`."""
        state, memories = self.state.resample_hidden(player, seed), self.memories
        if state.game.type.has_secrets:  # the others' memories would give their true cards away
            own = memories[player]
            memories = tuple(
                own if seat == player else _digest(own, _seen_by(seat, state))
                for seat in range(len(memories))
            )
        other = SpielNode(state, memories, self.actions)
        return other.after_action(self.draw.action) if self.draw else other


def root_of(game: Game[Any]) -> SpielNode:
    """The first node of a `game`."""
    start = game.initial_state(0)
    is_dealt = start.fields.dice != dice_for(game.kernels, 0)
    keeps_memories = is_dealt or game.type.has_chance_or_secrets
    before = SpielNode(start, ("",) * game.players if keeps_memories else ())
    return before.answered(DEAL, ()) if is_dealt else before.arrived(start)


def node_at(root: SpielNode, position: State) -> SpielNode:
    """The node of a `position` that has no past, in the game with this `root`."""
    return SpielNode(position, ("",) * len(root.memories)).arrived(position)


class _Line(NamedTuple):
    """A `history` in OpenSpiel's actions, the `node` that it leads to, and its `odds`."""

    history: tuple[int, ...]
    node: SpielNode
    odds: float


@dataclass(eq=False)
class _Possibilities:
    """The `lines` of play that a player cannot tell apart, or none if there are too many.

    It is hashed by identity, so that each step from one set to the next can be cached.
    """

    lines: list[_Line]


def _through_chance(lines: list[_Line]) -> list[_Line]:
    """All that these `lines` can come to once their draws are made, or nothing if that is much."""
    settled: list[_Line] = []
    while lines and len(lines) + len(settled) <= _MOST_LINES:
        history, node, odds = line = lines.pop()
        if not node.draw:
            settled.append(line)
            continue
        lines += [
            _Line((*history, outcome), node.after_chance(outcome), odds * probability)
            for outcome, probability in node.draw.outcomes()
        ]
    return [] if lines else settled


@lru_cache(maxsize=16)
def _deals(root: SpielNode) -> _Possibilities:
    return _Possibilities(_through_chance([_Line((), root, 1.0)]))


@lru_cache(maxsize=128)
def _narrowed(known: _Possibilities, player: int, memory: str) -> _Possibilities:
    """The lines in which `player` has this `memory`."""
    return _Possibilities([line for line in known.lines if line.node.memories[player] == memory])


@lru_cache(maxsize=128)
def _advanced(known: _Possibilities, action: int | None, is_drawing: bool) -> _Possibilities:
    """The lines after a player's own `action`, or with None after any action of another player.

    If the action `is_drawing`, they stop at its first chance node.
    """
    lines = []
    for history, node, odds in known.lines:
        choices = node.state.legal_actions() if action is None else [action]
        for each in choices:
            lines.append(_Line((*history, each), node.after_action(each), odds / len(choices)))
        if len(lines) > _MOST_LINES:
            return _Possibilities([])
    drawing = [line for line in lines if line.node.draw]
    return _Possibilities(drawing if is_drawing else _through_chance(lines))


def _possible_lines(root: SpielNode, history: list[int], player: int) -> list[_Line]:
    """Every line that `player` cannot tell from `history`, found from what that player saw alone.

    The other players' hidden choices count as equally likely. It is empty if there are too many.
    """
    node, known, own_action = root, _deals(root), None
    for action in history:
        if not known.lines:
            return []
        if node.draw:
            node = node.after_chance(action)
        else:
            own_action = action if node.state.current_player == player else None
            node = node.after_action(action)
        if not node.draw:
            after = _advanced(known, own_action, False) if node.actions else known
            known = _narrowed(after, player, node.memories[player])
    return (_advanced(known, own_action, True) if node.draw else known).lines


class SpielState(pyspiel.State):  # type: ignore[misc]
    """The `pyspiel.State` of `game` at this `node`. Its methods are OpenSpiel's."""

    def __init__(self, game: Any, node: SpielNode) -> None:
        super().__init__(game)
        self.node = node
        self._is_from_start = node is game.root  # whether `history()` leads to the node

    @property
    def game_state(self) -> State:
        """A copy of the game as one of our own states, hidden information included."""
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
        return self.node.draw.outcomes() if self.node.draw else []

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
        """A state that `player` cannot tell from this one, drawn with `sampler`'s fractions.

        It is played from the start, so its `history()` replays to it. If this state has no history,
        or too many could have led to it, the sample is a position with none, which the game's own
        `resample` draws.
        """
        game, seed = self.get_game(), int(sampler() * 2**48)
        if self.node.is_dealing:
            return SpielState(game, game.root)
        if not self.node.state.game.type.has_secrets:
            same: SpielState = self.clone()
            return same
        lines = _possible_lines(game.root, self.history(), player) if self._is_from_start else []
        if not lines:
            return SpielState(game, self.node.resampled(player, seed))
        (line,) = random.Random(seed).choices(lines, [line.odds for line in lines])
        sample = SpielState(game, game.root)
        for action in line.history:
            sample.apply_action(action)
        return sample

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
