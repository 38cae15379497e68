"""Trying PPO's league before training begins."""

import warnings
from typing import Any

from ludotheque.agents import make_agent
from ludotheque.arena.table import Table
from ludotheque.core import arrays
from ludotheque.core.chance import DICE, OPENINGS, generators
from ludotheque.core.game import Game
from ludotheque.evaluation.matches import evaluate
from ludotheque.jit.fields import PLAYING
from ludotheque.support.errors import InputError
from ludotheque_training.run.config import game_of
from ludotheque_training.run.config_errors import blaming
from ludotheque_training.run.players import agent_of
from ludotheque_training.run.settings import SELF, Config

_GAMES_TRIED = 256


def _opened(game: Game[Any], moves: int) -> Table:
    """Some games between random players, each after an opening of so many random `moves`."""
    table = Table(game, _GAMES_TRIED, [make_agent("random", game)])
    arrays.seed_dice(table.states, generators(0, _GAMES_TRIED, DICE))
    table.rngs = generators(0, _GAMES_TRIED, OPENINGS)
    table.start(table.rows, game.template)
    table.play_at_random(table.rows, moves, table.rngs)
    if moves and not (arrays.progress(game, table.states)[0] == PLAYING).any():
        raise InputError(f"random openings of {moves} moves end the game; use fewer")
    return table


def _pays_anything(table: Table) -> bool:
    table.let_agents_play()
    return bool(table.earned.any())


def _warn_of_no_reward(game: Game[Any]) -> None:
    remedies = []
    if option := game.known_options().get("reward"):
        shaped = [f"reward={kind}" for kind in option.accepts.split(", ") if kind != "sparse"]
        remedies.append(f"Set the option {' or '.join(shaped)}, which rewards each step.")
    if game.truncation_advice:
        remedies.append(f"Also, {game.truncation_advice}.")
    otherwise = "Set imitation.share in the config, or start near a win with the option position."
    warnings.warn(
        f"PPO will probably learn nothing: in {_GAMES_TRIED} random games of {game.name}, "
        f"no player got any reward. {' '.join(remedies) or otherwise}",
        stacklevel=2,
    )


def try_league(config: Config, is_resumed: bool = False) -> None:
    """Try the starts and opponents of `config`: one that comes in late would fail only then.

    Warn if no reward is within reach of a new network. That of a run which `is_resumed` is not new.
    """
    game, tables = game_of(config), []
    for index, start in enumerate(config.starts):
        with blaming(f"starts.{index}"):
            tables.append(_opened(game_of(config, start.options), start.opening_moves))
    starts_at_random = not (is_resumed or config.init or config.imitation.share)
    if starts_at_random and not game.has_shaping and not any(map(_pays_anything, tables)):
        _warn_of_no_reward(game)
    for index, opponent in enumerate(config.opponents):
        if opponent.agent != SELF and not opponent.weight[0]:
            with blaming(f"opponents.{index}"):
                evaluate(game, [agent_of(config, opponent.agent, game)], 1, opening_moves=0)
