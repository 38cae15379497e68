"""Trying PPO's league before training begins."""

from typing import Any

from ludotheque.arena.table import Table
from ludotheque.core import arrays
from ludotheque.core.chance import DICE, OPENINGS, generators
from ludotheque.core.game import Game
from ludotheque.evaluation.matches import evaluate
from ludotheque.jit.fields import PLAYING
from ludotheque.support.errors import InputError
from ludotheque_training.run.config import blaming, game_of
from ludotheque_training.run.players import agent_of
from ludotheque_training.run.settings import SELF, Config

_OPENINGS_TRIED = 256


def _check_opening(game: Game[Any], moves: int) -> None:
    if not moves:
        return
    table = Table(game, _OPENINGS_TRIED, [])
    arrays.seed_dice(table.states, generators(0, _OPENINGS_TRIED, DICE))
    table.start(table.rows, game.template)
    table.play_at_random(table.rows, moves, generators(0, _OPENINGS_TRIED, OPENINGS))
    if not (arrays.progress(game, table.states)[0] == PLAYING).any():
        raise InputError(f"random openings of {moves} moves end the game; use fewer")


def rehearse_league(config: Config) -> None:
    """Try the starts and opponents of `config`: one that comes in late would fail only then."""
    for index, start in enumerate(config.starts):
        with blaming(f"starts.{index}"):
            _check_opening(game_of(config, start.options), start.opening_moves)
    game = game_of(config)
    for index, opponent in enumerate(config.opponents):
        if opponent.agent != SELF and not opponent.weight[0]:
            with blaming(f"opponents.{index}"):
                evaluate(game, [agent_of(config, opponent.agent, game)], 1, opening_moves=0)
