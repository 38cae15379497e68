"""A round of self-play: some games go on for a while, and the searches become examples."""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ludotheque.agents.live_games import LiveGames
from ludotheque.core import arrays
from ludotheque.core.chance import fractions, weighted_choice
from ludotheque.core.flow import NO_ACTION
from ludotheque.core.game import Game
from ludotheque.jit.compiler import Float32Table, Ints
from ludotheque.jit.fields import NOBODY
from ludotheque.searches.alphabeta import DeepeningSearch
from ludotheque.searches.base import Search, value_columns
from ludotheque_training.alphazero.games import Games, Starts, advance
from ludotheque_training.alphazero.opponents import Opponents
from ludotheque_training.alphazero.replay import Examples
from ludotheque_training.run.alphazero_settings import AlphaZero

_FORCED_SHARE = 8  # with chance, a forced action is valued too, by this much smaller a search


class Played(NamedTuple):
    """A round's `examples`, game by game; the `games` after it; the `lengths` of those ended."""

    examples: Examples
    games: Games
    lengths: Ints


class _Step(NamedTuple):
    """One action in each game. Stacked, each has the game first and the time second."""

    observations: NDArray[np.uint8]  # packed
    afterwards: NDArray[np.uint8]  # for one-sided values: what the mover saw next
    weights: NDArray[np.uint8]
    movers: Ints
    values: Float32Table  # by seat
    is_learners: NDArray[np.bool_]  # the mover was no fixed opponent
    has_choice: NDArray[np.bool_]  # and had more than one legal action
    strayed: NDArray[np.bool_]  # the action was random, so what followed says nothing of the values
    rewards: Float32Table  # by seat; NaN if the game was given up
    ended: Ints
    moves: Ints


def lambda_returns(
    values: Float32Table, known: NDArray[np.bool_], steps: _Step, discount: float, td_lambda: float
) -> tuple[Float32Table, Float32Table]:
    """The λ-return before each action and after it, as [game, time, seat].

    It is NaN where there is none yet. The searches' `values` count where they are `known`, and the
    `discount` is for one whole move.
    """
    before, after = np.empty_like(values), np.empty_like(values)
    following = np.full_like(values[:, 0], np.nan)
    for time in reversed(range(values.shape[1])):
        after[:, time] = np.where(steps.ended[:, time, None] > 0, 0, following)
        following = steps.rewards[:, time] + after[:, time]
        is_cut = np.isnan(following) | steps.strayed[:, time, None]
        mixed = np.where(
            is_cut, values[:, time], (1 - td_lambda) * values[:, time] + td_lambda * following
        )
        following = np.where(known[:, time], mixed, following)
        following = before[:, time] = following * discount ** steps.moves[:, time, None]
    return before, after


@dataclass(frozen=True)
class Round:
    """All that a thread or a worker needs to play its share of the games."""

    searches: list[Search]  # one; or one for each opponent, in which it plays the other seats
    nodes: int
    value_count: int
    is_one_sided: bool  # as in `ValueMeaning`
    settings: AlphaZero
    starts: Starts
    opponents: Opponents | None

    @property
    def game(self) -> Game[Any]:
        """The game that is played."""
        return self.searches[0].game

    def play(self, games: Games) -> Played:
        """Play `horizon` actions in copies of these `games`."""
        games = Games._make(column.copy() for column in games)
        self._advance(games, np.full(len(games.states), NO_ACTION, np.int64))
        live = LiveGames(self.game, games.states, games.rngs)
        each = [self._step(games, live) for _ in range(self.settings.horizon)]
        steps = _Step._make(np.stack(column, axis=1) for column in zip(*each, strict=True))
        return Played(self._examples(steps), games, steps.ended[steps.ended > 0])

    def _advance(self, games: Games, actions: Ints) -> tuple[Float32Table, Ints, Ints]:
        game = self.game
        rewards = np.zeros((len(actions), value_columns(game)), np.float32)
        ended, moves = np.zeros((2, len(actions)), np.int64)
        game.kernels[advance](
            games,
            self.starts,
            actions,
            not game.type.has_chance_or_secrets,
            self.settings.patience,
            game.type.has_payoffs,
            rewards,
            ended,
            moves,
        )
        games.opponents[ended > 0] = NOBODY
        return rewards, ended, moves

    def _step(self, games: Games, live: LiveGames) -> _Step:
        game, (states, rngs, *_) = self.game, games
        rows = np.arange(len(states), dtype=np.int64)
        observations, masks = arrays.observe(game, states, rows)
        movers = arrays.progress(game, states)[1]
        actions, weights = np.empty_like(rows), np.zeros(masks.shape, np.float32)
        values = np.zeros((len(rows), value_columns(game)), np.float32)
        is_learners = np.ones(len(rows), np.bool_)
        if self.opponents:
            self.opponents.seat(games)
            is_learners = movers == games.learner_seats
            self.opponents.write_actions(games, live, rows[~is_learners], actions)
        has_choice = is_learners & (np.count_nonzero(masks, axis=1) > 1)
        budgets = (has_choice, self.nodes), (is_learners & ~has_choice, self.nodes // _FORCED_SHARE)
        for (index, search), (is_due, nodes) in product(enumerate(self.searches), budgets):
            if len(chosen := rows[is_due & (np.maximum(games.opponents, 0) == index)]):
                output = search.run(states, chosen, rngs, max(nodes, 1))
                actions[chosen], weights[chosen], values[chosen] = output[:3]

        uniforms = fractions(rngs, rows)
        strayed = fractions(rngs, rows) < self.settings.exploration
        if isinstance(self.searches[0], DeepeningSearch):  # Gumbel's action is a sample already
            unsure = np.flatnonzero(weights[rows, actions] < 1)
            actions[unsure] = weighted_choice(weights[unsure], uniforms[unsure])
        strayed &= has_choice
        actions[strayed] = weighted_choice(masks[strayed], uniforms[strayed])
        outcome = _, ended, _ = self._advance(games, actions)
        live.clear_slots(rows[ended > 0])
        later = arrays.observe(game, states, rows, movers)[0] if self.is_one_sided else masks[:, :0]
        before, after = (np.packbits(each, axis=1) for each in (observations, later))
        targets = Examples.encode_weights(weights, masks)
        return _Step(
            before, after, targets, movers, values, is_learners, has_choice, strayed, *outcome
        )

    def _examples(self, steps: _Step) -> Examples:
        game, settings = self.game, self.settings
        movers, columns = steps.movers[..., None], np.arange(value_columns(game))
        # In a puzzle, a network with only one value must learn the graded one to make any progress.
        learnt = columns[-self.value_count :] if game.solo else columns[: self.value_count]
        seats = (movers + learnt) % len(columns)
        known = (movers == columns % game.players) | (not self.is_one_sided)
        known &= steps.is_learners[..., None]
        discount = settings.discount ** (1 / game.players)
        before, after = (
            np.take_along_axis(returns, seats, axis=2)
            for returns in lambda_returns(steps.values, known, steps, discount, settings.td_lambda)
        )
        if not self.is_one_sided:
            parts = steps.observations, steps.weights, before
            return Examples._make(part.reshape(-1, part.shape[-1]) for part in parts)
        # A search values what follows its action from the searcher's view, so teach that too.
        is_leaf = steps.is_learners & (steps.ended == 0) & (steps.moves > 0)
        is_leaf &= ~np.isnan(after[..., 0])
        kept = np.hstack([steps.has_choice, is_leaf])
        return Examples(
            np.hstack([steps.observations, steps.afterwards])[kept],
            np.hstack([steps.weights, np.zeros_like(steps.weights)])[kept],
            np.hstack([before, after])[kept],
        )
