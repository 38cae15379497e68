"""The games of self-play: playing their actions, and starting new ones where they end."""

from typing import Any, NamedTuple, Self

import numpy as np

from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import CHOICES, DICE, draw_from, generators
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Float32Table, Floats, Ints, States, rule
from ludotheque.jit.fields import PLAYING, Fields
from ludotheque.search.leaves import leaf_value
from ludotheque.search.simulation import apply_action

_LONGEST_GAME = 3000  # choices; a game with no cap of its own is given up then
_MOST_UNCHOSEN = 2000  # actions in a row that the learner does not choose
_LOTS = 1 << 30


class Starts(NamedTuple):
    """The curriculum as it stands: a row for each way to start."""

    templates: States
    running_chances: Floats
    opening_moves: Ints


class Games(NamedTuple):
    """Games in progress. Each has its own lots, so it plays the same on any thread or machine."""

    states: States
    rngs: Ints
    lengths: Ints  # choices so far; _LONGEST_GAME before the first start
    stalls: Ints  # actions since the draw clock was last reset; negative if it never was

    @classmethod
    def unstarted(cls, game: Game[Any], count: int, seed: int) -> Self:
        """`count` games, which the first `advance` starts."""
        states = game.allocate(count)
        arrays.seed_dice(states, generators(seed, count, DICE))
        lengths, stalls = (np.full(count, each, np.int64) for each in (_LONGEST_GAME, -1))
        return cls(states, generators(seed, count, CHOICES), lengths, stalls)


@rule
def _is_given_up(games: Games, row: int, patience: int) -> bool:
    """Shuffling until the draw would be half of all the positions, and teaches little."""
    is_stalled = 0 < patience <= games.stalls[row] and not draw_from(games.rngs, row, patience)
    return bool(is_stalled or games.lengths[row] >= _LONGEST_GAME)


@rule
def _start(state: Fields, starts: Starts, rngs: Ints, row: int) -> int:
    """Gives how many random moves are to follow."""
    lot, index = draw_from(rngs, row, _LOTS) / _LOTS, 0
    while index + 1 < len(starts.templates) and lot >= starts.running_chances[index]:
        index += 1
    flow.start(state, starts.templates[index])
    return int(starts.opening_moves[index])


def advance(
    games: Games,
    starts: Starts,
    actions: Ints,
    skips_forced: bool,
    patience: int,
    results: Float32Table,
    ended: Ints,
    moves: Ints,
) -> None:
    """Play an action in each game, or none for NO_ACTION, and go on to the next choice.

    Where a game ends, `ended` gets its length and `results` its worth for each seat, or NaN if
    it was given up. `moves` counts
    the whole moves that the game went on for.
    """
    for row in range(len(actions)):
        state, action = games.states[row], actions[row]
        games.lengths[row] += action != flow.NO_ACTION
        is_same_game, opening, unchosen = action != flow.NO_ACTION, 0, 0
        while True:
            if action != flow.NO_ACTION:
                clock = rules.moves_left(state)
                apply_action(state, action)
                if rules.moves_left(state) > clock:
                    games.stalls[row] = 0
                games.stalls[row] += games.stalls[row] >= 0 and rules.moves_left(state) < clock
                moves[row] += is_same_game and not state.mid_move
                opening -= not state.mid_move
            unchosen += 1
            if state.status != PLAYING or _is_given_up(games, row, patience):
                if is_same_game:
                    ended[row] = games.lengths[row]
                    for seat in range(state.players):
                        results[row, seat] = (
                            np.nan if state.status == PLAYING else leaf_value(state, seat, False)
                        )
                is_same_game, games.lengths[row], games.stalls[row] = False, 0, -1
                opening = _start(state, starts, games.rngs, row)
            is_forced = skips_forced and flow.count_legal(state) == 1
            if state.status != PLAYING:
                action = flow.NO_ACTION
            elif unchosen < _MOST_UNCHOSEN and (opening > 0 or is_forced):
                action = flow.random_action(state, games.rngs, row)
            else:
                break
