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
from ludotheque.jit.compiler import Floats, States
from ludotheque.jit.fields import PLAYING
from ludotheque.solving import answers
from ludotheque.solving.solver import Oracle
from ludotheque.support.errors import InputError
from ludotheque.support.interrupts import check_interrupt

PLAY, UNIFORM = "play", "uniform"
_GAMES_AT_ONCE, _DRAWS_AT_ONCE = 256, 1024
_NOISE = 0.1  # the share of random actions in sensible play
_LONGEST_GAME = 400  # actions
_TRIES_IN_A_GAME = 8
_FRUITLESS_ROUNDS = 3  # in a row, after which a game is taken to have no more positions


def chance_of_right(solver: Oracle, states: States) -> Floats:
    """For each of `states`: how often random actions make a move that keeps its result."""
    rows, actions = solver.legal_pairs(states)
    codes = solver.codes_after(states[rows], actions)
    best = np.full(len(states), -1)
    np.maximum.at(best, rows, answers.outcomes(codes))
    right = (answers.outcomes(codes) == best[rows]).astype(np.float64)
    after = solver.after(states[rows], actions)
    goes_on = (solver.fields(after)["mid_move"] != 0) & (right > 0)
    if goes_on.any():
        right[goes_on] = chance_of_right(solver, after[goes_on])
    return np.bincount(rows, right, len(states)) / np.bincount(rows, minlength=len(states))


def _where_choice_matters(solver: Oracle, states: States) -> Any:
    rows = np.flatnonzero(solver.codes(states) >= answers.DRAW)
    return rows[chance_of_right(solver, states[rows]) < 1] if len(rows) else rows


def _from_play(solver: Oracle, seed: int) -> States:
    """At most one position from each of some games, so that the positions are independent."""
    game = solver.game
    player = make_agent("alphabeta:2" if game.type.is_duel else "heuristic", game)
    chance = make_agent("random", game)
    table = Table(game, _GAMES_AT_ONCE, [])
    rngs, lots = (generators(seed, _GAMES_AT_ONCE, purpose) for purpose in (CHOICES, OPENINGS))
    arrays.seed_dice(table.states, generators(seed, _GAMES_AT_ONCE, DICE))
    table.start(table.rows, game.template)
    table.play_at_random(table.rows, game.opening_moves, lots)

    # Each game keeps the positions that drew the highest lots: a uniform sample of them all.
    kept = game.allocate(_GAMES_AT_ONCE * _TRIES_IN_A_GAME).reshape(_GAMES_AT_ONCE, -1)
    kept_lots = np.zeros(kept.shape)
    fields, actions = solver.fields(table.states), np.zeros(_GAMES_AT_ONCE, np.int64)
    for _ in range(_LONGEST_GAME):
        rows = np.flatnonzero(fields["status"] == PLAYING)
        if not len(rows):
            break
        seen = rows[(fields["mid_move"][rows] == 0) & solver.is_examined(table.states[rows])]
        lot, place = fractions(lots, seen), kept_lots[seen].argmin(axis=1)
        higher = lot > kept_lots[seen, place]
        at = seen[higher], place[higher]
        kept[at], kept_lots[at] = table.states[seen[higher]], lot[higher]
        is_random = fractions(lots, rows) < _NOISE
        chance.choose(table.states, rows[is_random], rngs, actions)
        player.choose(table.states, rows[~is_random], rngs, actions)
        table.play(rows, actions)

    games, places = np.nonzero(kept_lots)
    useful = _where_choice_matters(solver, kept[games, places])
    useful = useful[np.argsort(-kept_lots[games, places][useful], kind="stable")]
    chosen = useful[np.unique(games[useful], return_index=True)[1]]
    found: States = kept[games[chosen], places[chosen]]
    return found


def _from_uniform(solver: Oracle, seed: int) -> States:
    rng, drawn = Random(seed), [solver.game.allocate(0)]
    for _ in range(_DRAWS_AT_ONCE):
        text = solver.random_position(rng)
        with contextlib.suppress(InputError):
            if text and not (state := solver.game.parse(text)).is_over:
                drawn.append(state.data)
    states = np.concatenate(drawn)
    found: States = states[_where_choice_matters(solver, states)]
    return found


def _distinct_texts(solver: Oracle, kind: str, seed: int) -> Iterator[str]:
    game, seen, fruitless = solver.game, set(), 0
    source = _from_play if kind == PLAY else _from_uniform
    for turn in count_up():
        check_interrupt()
        states = source(solver, hashed_seed(f"exam {kind} {seed} {turn}"))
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
    texts = _distinct_texts(solver_for(maker(**dict(options)), "an exam"), kind, seed)
    return tuple(text for _, text in zip(range(count), texts, strict=False))


def exam_positions(game: Game[Any], kind: str, count: int, seed: int) -> tuple[str, ...]:
    """Up to `count` distinct positions of `game`, of the `kind` PLAY or UNIFORM, from a `seed`.

    Each has a move that keeps its result and one that does not. A longer list begins with a
    shorter one. Options that only choose the start make no difference.
    """
    starts = ("position", *game.start_options)
    options = tuple(pair for pair in game.options.items() if pair[0] not in starts)
    return _positions(type(game), options, kind, count, seed)
