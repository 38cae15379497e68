"""The past of one game, and how much of it each seat may know."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import Any

from ludotheque.core.chance import hashed_seed
from ludotheque.core.game import Game
from ludotheque.core.record import Played
from ludotheque.core.state import State

HIDDEN_MOVE = "?"
_OTHER_DEALS = 4  # tried besides the true one, in which the mover may have had no other move
_NO_GAMES_SEED = hashed_seed("starting_state")  # a game's own seed could give the same deal again


def seen_move(played: Played, seat: int | None) -> str:
    """The text of a move if `seat` may know it, and else HIDDEN_MOVE. None is an onlooker.

    A seat knows another's move if its observation tells that move from the others that could have
    been made, in the true position and in some that it cannot tell from the true one.
    """
    before, game = played.before, played.before.game
    if seat == played.player or not game.type.has_secrets:
        return played.move
    if seat is None:
        is_public = all(seen_move(played, each) == played.move for each in range(game.players))
        return played.move if is_public else HIDDEN_MOVE
    seen = after_actions(before, played.actions).knowledge_key(seat)
    worlds = [before]
    if game.type.can_search:
        worlds += [before.resample_hidden(seat, seed) for seed in range(_OTHER_DEALS)]
    elif len(before.legal_actions()) == 1:  # with no other move to compare, assume the worst
        return HIDDEN_MOVE
    for world in worlds:
        outcomes = {
            move: after_actions(world, actions) for move, actions in world.move_actions().items()
        }
        own = outcomes.pop(played.move, None)
        for other in outcomes.values():
            # Two ways to the very same position hide nothing.
            if other.knowledge_key(seat) == seen and not (own and own.key() == other.key()):
                return HIDDEN_MOVE
    return played.move


def after_actions(state: State, actions: Sequence[int]) -> State:
    """Return a copy of `state` in which these `actions` have been played."""
    after = state.clone()
    for action in actions:
        after.apply(action)
    return after


@dataclass
class History:
    """The bytes of the true state that a game of `game` began in, and its `actions` since."""

    game: Game[Any]
    first_state: bytes
    actions: list[int] = field(default_factory=list)
    was_read: bool = False  # whether an agent has asked about it
    # The whole moves that have been worked out so far, the position after them, and their actions.
    _replayed: tuple[list[Played], State, int] | None = None
    _seen: dict[int, list[str]] = field(default_factory=dict)  # by seat, the moves so far

    def start(self) -> State:
        """The first position."""
        data = self.game.allocate(1)
        data[0] = self.first_state
        return State(self.game, data)

    def played(self) -> list[Played]:
        """The whole moves that the actions make."""
        moves, before, used = self._replayed or ([], self.start(), 0)
        after = before.clone()
        for end in range(used + 1, len(self.actions) + 1):
            after.apply(self.actions[end - 1])
            if not after.mid_move:
                actions = self.actions[used:end]
                moves.append(Played(before, self.game.move_text(before.fields, actions), actions))
                before, used = after.clone(), end
        self._replayed = moves, before, used
        return moves

    def start_seen_by(self, seat: int) -> State:
        """The first position, with all that `seat` cannot see drawn afresh."""
        self.was_read = True
        return self.start().resample_hidden(seat, _NO_GAMES_SEED)

    def moves_seen_by(self, seat: int, actions: int) -> list[str]:
        """The whole moves that the first so many `actions` make, as far as `seat` knows them."""
        self.was_read = True
        played, seen = self.played(), self._seen.setdefault(seat, [])
        seen += [seen_move(each, seat) for each in played[len(seen) :]]
        count = len(played)
        if actions < len(self.actions):
            count = bisect_right(list(accumulate(len(each.actions) for each in played)), actions)
        if HIDDEN_MOVE not in seen:
            return seen[:count]
        # How many hidden moves a player made in a row is hidden too.
        moves = []
        for (move, _), run in groupby(range(count), lambda at: (seen[at], played[at].player)):
            moves += [move] if move == HIDDEN_MOVE else [move for _ in run]
        return moves
