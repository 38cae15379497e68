"""The positions of an exam. They depend on the rules, the count and the seed, never on an agent."""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import count as count_up
from random import Random
from typing import Any

import numpy as np

from ludotheque.agents import make_agent
from ludotheque.agents.perfect import solver_for
from ludotheque.arena.table import Table
from ludotheque.core import arrays
from ludotheque.core.chance import CHOICES, DICE, OPENINGS, fractions, generators, hashed_seed
from ludotheque.core.game import Game
from ludotheque.jit.compiler import States
from ludotheque.jit.fields import PLAYING
from ludotheque.solving import answers
from ludotheque.solving.grading import Grader
from ludotheque.support.errors import InputError
from ludotheque.support.interrupts import check_interrupt

PLAY, UNIFORM = "play", "uniform"
_GAMES_AT_ONCE, _DRAWS_AT_ONCE = 256, 1024
_NOISE = 0.1  # the share of random actions in sensible play
_LONGEST_GAME = 400  # actions
_TRIES_IN_A_GAME = 8
_FRUITLESS_ROUNDS = 3  # in a row, after which a game is taken to have no more positions


def _where_choice_matters(grader: Grader, states: States) -> Any:
    rows = np.flatnonzero(grader.codes(states) >= answers.DRAW)
    return rows[grader.chance_of_no_loss(states[rows]) < 1] if len(rows) else rows


def _from_play(grader: Grader, seed: int) -> States:
    """Take at most one position from each of some games, so that the positions are independent."""
    game = grader.game
    player = make_agent("alphabeta:2" if game.type.is_duel else "heuristic", game)
    chance = make_agent("random", game)
    table = Table(game, _GAMES_AT_ONCE, [])
    rngs, sampling = (generators(seed, _GAMES_AT_ONCE, purpose) for purpose in (CHOICES, OPENINGS))
    arrays.seed_dice(table.states, generators(seed, _GAMES_AT_ONCE, DICE))
    table.start(table.rows, game.template)
    table.play_at_random(table.rows, game.opening_moves, sampling)

    # Each game keeps the positions with the highest random keys, which is a uniform sample.
    kept = game.allocate(_GAMES_AT_ONCE * _TRIES_IN_A_GAME).reshape(_GAMES_AT_ONCE, -1)
    kept_keys = np.zeros(kept.shape)
    fields, actions = grader.fields(table.states), np.zeros(_GAMES_AT_ONCE, np.int64)
    for _ in range(_LONGEST_GAME):
        rows = np.flatnonzero(fields["status"] == PLAYING)
        if not len(rows):
            break
        seen = rows[(fields["mid_move"][rows] == 0) & grader.solver.is_examined(table.states[rows])]
        key, place = fractions(sampling, seen), kept_keys[seen].argmin(axis=1)
        higher = key > kept_keys[seen, place]
        at = seen[higher], place[higher]
        kept[at], kept_keys[at] = table.states[seen[higher]], key[higher]
        is_random = fractions(sampling, rows) < _NOISE
        chance.choose(table.states, rows[is_random], rngs, actions)
        player.choose(table.states, rows[~is_random], rngs, actions)
        table.play(rows, actions)

    games, places = np.nonzero(kept_keys)
    useful = _where_choice_matters(grader, kept[games, places])
    useful = useful[np.argsort(-kept_keys[games, places][useful], kind="stable")]
    chosen = useful[np.unique(games[useful], return_index=True)[1]]
    found: States = kept[games[chosen], places[chosen]]
    return found


def _from_uniform(grader: Grader, seed: int) -> States:
    rng, drawn = Random(seed), [grader.game.allocate(0)]
    for _ in range(_DRAWS_AT_ONCE):
        text = grader.solver.random_position(rng)
        with contextlib.suppress(InputError):
            if text and not (state := grader.game.parse(text)).is_over:
                drawn.append(state.data)
    states = np.concatenate(drawn)
    found: States = states[_where_choice_matters(grader, states)]
    return found


def _distinct_texts(grader: Grader, kind: str, seed: int) -> Iterator[str]:
    game, seen, fruitless = grader.game, set(), 0
    source = _from_play if kind == PLAY else _from_uniform
    for turn in count_up():
        check_interrupt()
        states = source(grader, hashed_seed(f"exam {kind} {seed} {turn}"))
        fruitless += 1
        for row in range(len(states)):
            text = game.write_position(game.view(states[row : row + 1]))
            if text not in seen:
                seen.add(text)
                fruitless = 0
                yield text
        if fruitless == _FRUITLESS_ROUNDS:
            return


@lru_cache(maxsize=16)
def _positions(
    maker: type[Game[Any]], options: tuple[Any, ...], kind: str, count: int, seed: int
) -> tuple[str, ...]:
    game = maker(**dict(options))
    texts = _distinct_texts(Grader(game, solver_for(game, "an exam")), kind, seed)
    return tuple(text for _, text in zip(range(count), texts, strict=False))


def exam_positions(game: Game[Any], kind: str, count: int, seed: int) -> tuple[str, ...]:
    """Up to `count` distinct positions of `game`, of the `kind` PLAY or UNIFORM, from a `seed`.

    Each has a move that keeps its result and one that does not. A longer list begins with a
    shorter one. Options that only choose the start make no difference.
    """
    starts = ("position", *game.start_options)
    options = tuple(pair for pair in game.options.items() if pair[0] not in starts)
    return _positions(type(game), options, kind, count, seed)
