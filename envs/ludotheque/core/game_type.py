"""The facts about a game that searches, learners and reports act on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ludotheque.core import flow, rules
from ludotheque.core.chance import CHOICES, draw, generators, split
from ludotheque.core.flow import award
from ludotheque.jit.compiler import FloatTable, Ints, States
from ludotheque.jit.fields import NOBODY, PLAYING
from ludotheque.jit.interpreter import IS_INTERPRETED

_SAMPLE_GAMES = 20_000
_SAMPLE_ACTIONS = 20_000 if IS_INTERPRETED else 400_000


@dataclass(frozen=True)
class GameType:
    """What kind of game this is, under its options. Get it from `Game.type`."""

    players: int
    """The number of players."""
    has_chance: bool
    """Whether there are dice after the start, or a random deal that some player cannot see."""
    has_secrets: bool
    """Whether the position holds something that a player cannot see."""
    has_payoffs: bool
    """Whether the result is an amount that `award` pays, and not only a win, a draw or a loss."""
    has_shaping: bool
    """Whether the options add rewards that guide learning, and are no part of the result."""
    is_zero_sum: bool
    """Whether the players' returns always add up to zero, shaping aside."""
    is_long: bool
    """Whether random play hardly ever ends a game."""
    min_return: float
    """The least that a game can pay a player, shaping aside. It is minus infinity if unknown."""
    max_return: float
    """The most that a game can pay a player, shaping aside. It is infinity if unknown."""
    return_scale: float
    """The largest stated or observed gain or loss, which gives the payoffs a unit. It is 1 without
    payoffs."""
    can_search: bool = True
    """Whether a search can try out actions without seeing hidden information or future chance."""
    can_enumerate: bool = True
    """Whether the outcomes of chance can be listed, as the exact methods require."""

    @property
    def has_chance_or_secrets(self) -> bool:
        """Whether the game has chance or hidden information."""
        return self.has_chance or self.has_secrets

    @property
    def is_duel(self) -> bool:
        """Whether it has two players, no chance and no hidden information, as minimax requires."""
        return self.players == 2 and not self.has_chance_or_secrets


def win_loss_bounds(players: int) -> tuple[float, float]:
    """The least and the most that a game pays if its result is only a win, a draw or a loss."""
    return (-1.0 / (players - 1) if players > 1 else 0.0), 1.0


def largest_return(returns: ArrayLike) -> float:
    """The largest finite gain or loss among these returns, or 1 if there is none."""
    sizes = np.abs(returns)
    return float(sizes[np.isfinite(sizes)].max(initial=0.0)) or 1.0


def type_of(game: Any, start: States) -> GameType:
    """Read the type of a `game` from its class and its rules. `start` is its usual template."""
    has_secrets = game.rules.gives("resample")
    returns = _payoffs_in_random_games(game, start)
    if returns is None:
        lowest, highest = win_loss_bounds(game.players)
        is_zero_sum, scale = game.players > 1, 1.0
    else:
        lowest, highest = game.return_bounds or (-math.inf, math.inf)
        scale = largest_return(game.return_bounds or returns)
        is_zero_sum = game.players > 1 and np.allclose(returns.sum(axis=1) / scale, 0)
    return GameType(
        players=game.players,
        has_chance=_has_chance(game, start, has_secrets),
        has_secrets=has_secrets,
        has_payoffs=returns is not None,
        has_shaping=game.has_shaping,
        is_zero_sum=is_zero_sum,
        is_long=game.is_long,
        min_return=float(lowest),
        max_return=float(highest),
        return_scale=scale,
    )


def _has_chance(game: Any, start: States, has_secrets: bool) -> bool:
    if game.has_chance is not None:
        return bool(game.has_chance)
    hidden_deal = ["deal"] if has_secrets else []
    if game.kernels.rules_call(draw, "begin", "apply", *hidden_deal):
        return True
    # Rules that cannot be traced may reach `draw` in a way that their bytecode does not show.
    return game.kernels.digest is None and game.kernels[_draws_in_random_play](
        start, start.copy(), generators(0, 1, CHOICES), _SAMPLE_ACTIONS
    )


def _draws_in_random_play(start: States, scratch: States, rngs: Ints, actions: int) -> bool:
    state = scratch[0]
    flow.start(state, start[0])
    for _ in range(actions):
        if not flow.has_legal(state):
            flow.start(state, start[0])
            continue
        dice = state.dice
        rules.apply(state, flow.random_action(state, rngs, 0))
        if state.dice != dice:
            return True
    return False


def _payoffs_in_random_games(game: Any, start: States) -> FloatTable | None:
    """The returns of some seeded games, as [game, seat]; None if the game has no payoffs."""
    may_pay = game.has_payoffs
    if may_pay is None:
        may_pay = game.kernels.rules_call(award, "deal", "begin", "apply")
    if game.has_shaping or not may_pay:
        return None
    returns, winners = np.zeros((_SAMPLE_GAMES, game.players)), np.zeros(_SAMPLE_GAMES, np.int64)
    count = game.kernels[_play_random_games](
        start, start.copy(), generators(0, 1, CHOICES), returns, winners, _SAMPLE_ACTIONS
    )
    returns, winners = returns[:count], winners[:count, None]
    if game.has_payoffs is None and "reward" in game.options:
        # Its rules may call `award` only under the options that add shaping.
        for_result = np.where(winners == range(game.players), 1, -1 / max(game.players - 1, 1))
        if np.allclose(returns, np.where(winners == NOBODY, 0, for_result)):
            return None
    return returns


def _play_random_games(
    start: States, scratch: States, rngs: Ints, returns: FloatTable, winners: Ints, actions: int
) -> int:
    """Play random games for up to `actions` actions in all, and return how many ended."""
    state = scratch[0]
    state.dice = split(rngs, 0)
    for row in range(len(returns)):
        flow.start(state, start[0])
        while state.status == PLAYING and flow.count_legal(state) and actions:
            rules.apply(state, flow.random_action(state, rngs, 0))
            actions -= 1
        if row and not actions:
            return row
        winners[row] = state.winner
        for seat in range(state.players):
            returns[row, seat] = state.returns[seat]
    return len(returns)
