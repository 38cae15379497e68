"""Defaults that suit a kind of game, so that `game` and `algorithm` are a whole config."""

from typing import Any

from ludotheque.core.game import Game
from ludotheque_training.run.settings import Config, merged

# Luck drowns what a choice is worth: learn from the searches, slowly, and keep trying everything.
_WITH_DICE: dict[str, Any] = {
    "alphazero": {
        "nodes": [24, 40],
        "prior_weight": 0.7,
        "exploration": 0.1,
        "heuristic_games": 100_000,
        "games": 512,
        "horizon": 32,
        "discount": 1.0,
        "td_lambda": 0.3,
        "buffer": 600_000,
        "reuse": 1.5,
        "batch_size": 2048,
        "learning_rate": [3e-3, 1e-3, 0.0],
        "weight_decay": 0.05,
        "value_weight": 10,
        "sparsity": 0.01,
        "trunk": [192],
    },
    "starts": [{}],
    "evaluation": {"games": 2000, "times": 4},
}
# Where random play never ends, games are long and moves many. Many games that look one move ahead
# teach more than few that look further, and a network needs its search to be worth measuring.
_LONG: dict[str, Any] = {
    "alphazero": {
        "teacher": "alphabeta",
        "nodes": 200,
        "depth": 1,
        "margin": 0.01,
        "exploration": 0.005,
        "heuristic_games": 1000,
        "games": 128,
        "horizon": 64,
        "discount": 0.99,
        "td_lambda": 0.75,
        "buffer": 600_000,
        "reuse": 2,
        "learning_rate": [4e-3, 1.5e-3, 0.0],
        "weight_decay": 0.05,
        "value_weight": 25,
        "sparsity": 0.04,
        "trunk": [256],
    },
    "evaluation": {
        "against": [{"agent": "heuristic", "search": 200}],
        "times": 4,
        "final_games": 400,
        "rating": {"search": 200},
    },
}
# Both players' actions count towards a return, so it must reach back over more of them.
_LONG_FOR_TWO: dict[str, Any] = merged(
    _LONG, {"alphazero": {"td_lambda": 0.92, "heuristic_games": 3000, "value_weight": 15}}
)


def defaults_for(game: Game[Any], config: Config) -> dict[str, Any]:
    """The keys whose defaults differ for this `game`, among those that `config` has a use for."""
    if game.type.has_chance_or_secrets:
        recipe = _WITH_DICE
    elif game.type.is_long and not (game.solo or config.network.module):
        recipe = _LONG_FOR_TWO if game.players == 2 else _LONG
    else:
        return {}
    own = recipe["alphazero"]
    return recipe | {"alphazero": {key: own[key] for key in own if config.uses(f"alphazero.{key}")}}
