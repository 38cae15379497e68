"""The games of self-play: playing their actions, and starting new ones where they end."""

from typing import Any, NamedTuple, Self

import numpy as np

from ludotheque.core import arrays, flow, rules
from ludotheque.core.chance import CHOICES, DICE, draw_from, generators
from ludotheque.core.flow import utility
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Float32s, Float32Table, Floats, Ints, States, rule
from ludotheque.jit.fields import NOBODY, PLAYING, Fields
from ludotheque.searches.base import leaf_value
from ludotheque.searches.gumbel import apply_action

_LONGEST_GAME = 3000  # choices; a game with no cap of its own is given up then
_MOST_UNCHOSEN = 2000  # actions in a row that the learner does not choose
_UNIFORM_STEPS = 1 << 30


class Starts(NamedTuple):
    """The curriculum as it stands. All but `templates` have an entry for each way to start."""

    templates: States
    firsts: Ints  # where its templates begin; one more entry says where the last ones end
    running_chances: Floats
    opening_moves: Ints


class Games(NamedTuple):
    """Games in progress. Each has its own generator, so it plays the same wherever it runs."""

    states: States
    rngs: Ints
    lengths: Ints  # choices so far; _LONGEST_GAME before the first start
    stalls: Ints  # actions since the draw clock was last reset; negative if it never was
    opponents: Ints  # which fixed opponent each game has, or NOBODY
    learner_seats: Ints  # in a game that has one

    @classmethod
    def unstarted(cls, game: Game[Any], count: int, seed: int) -> Self:
        """`count` games, which the first `advance` starts."""
        states = game.allocate(count)
        arrays.seed_dice(states, generators(seed, count, DICE))
        lengths, stalls = (np.full(count, each, np.int64) for each in (_LONGEST_GAME, -1))
        opponents, seats = np.full((2, count), NOBODY, np.int64)
        return cls(states, generators(seed, count, CHOICES), lengths, stalls, opponents, seats)


@rule
def _is_given_up(games: Games, row: int, patience: int) -> bool:
    """Shuffling until the draw would be half of all the positions, and teaches little."""
    is_stalled = 0 < patience <= games.stalls[row] and not draw_from(games.rngs, row, patience)
    return bool(is_stalled or games.lengths[row] >= _LONGEST_GAME)


@rule
def _start(state: Fields, starts: Starts, rngs: Ints, row: int) -> int:
    """Draw a start from the curriculum. Give how many random moves are to follow it."""
    uniform, index = draw_from(rngs, row, _UNIFORM_STEPS) / _UNIFORM_STEPS, 0
    while index + 1 < len(starts.running_chances) and uniform >= starts.running_chances[index]:
        index += 1
    first, count = starts.firsts[index], starts.firsts[index + 1] - starts.firsts[index]
    flow.start(state, starts.templates[first + (draw_from(rngs, row, count) if count > 1 else 0)])
    return int(starts.opening_moves[index])


@rule
def _play(state: Fields, action: int, has_payoffs: bool, rewards: Float32s, counts: bool) -> None:
    """Play an action and, if it `counts`, add what it pays each seat to `rewards`."""
    for seat in range(state.players if counts else 0):
        rewards[seat] -= utility(state, seat, has_payoffs)
    apply_action(state, action)
    for seat in range(state.players if counts else 0):
        rewards[seat] += utility(state, seat, has_payoffs)


@rule
def _note_the_end(state: Fields, rewards: Float32s) -> None:
    if len(rewards) > state.players:  # the graded value of a puzzle
        rewards[1] = leaf_value(state, 0, False)
    for column in range(len(rewards) if state.status == PLAYING else 0):
        rewards[column] = np.nan


def advance(
    games: Games,
    starts: Starts,
    actions: Ints,
    skips_forced: bool,
    patience: int,
    has_payoffs: bool,
    rewards: Float32Table,
    ended: Ints,
    moves: Ints,
) -> None:
    """Play an action in each game, or none for NO_ACTION, and go on to the next choice.

    `rewards` gets what each seat was paid meanwhile, or NaN if the game was given up, and `moves`
    how many whole moves were made. Where a game ends, `ended` gets its length.
    """
    for row in range(len(actions)):
        state, action = games.states[row], actions[row]
        games.lengths[row] += action != flow.NO_ACTION
        is_same_game, opening, unchosen = action != flow.NO_ACTION, 0, 0
        while True:
            if action != flow.NO_ACTION:
                clock = rules.moves_left(state)
                _play(state, action, has_payoffs, rewards[row], is_same_game)
                if rules.moves_left(state) > clock:
                    games.stalls[row] = 0
                games.stalls[row] += games.stalls[row] >= 0 and rules.moves_left(state) < clock
                moves[row] += is_same_game and not state.mid_move
                opening -= not state.mid_move
            unchosen += 1
            if state.status != PLAYING or _is_given_up(games, row, patience):
                if is_same_game:
                    ended[row] = games.lengths[row]
                    _note_the_end(state, rewards[row])
                is_same_game, games.lengths[row], games.stalls[row] = False, 0, -1
                opening = _start(state, starts, games.rngs, row)
            is_forced = skips_forced and flow.count_legal(state) == 1
            if state.status != PLAYING:
                action = flow.NO_ACTION
            elif unchosen < _MOST_UNCHOSEN and (opening > 0 or is_forced):
                action = flow.random_action(state, games.rngs, row)
            else:
                break
