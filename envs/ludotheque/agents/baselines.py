"""The trained policies that ship with the package."""

from pathlib import Path
from typing import Any

from ludotheque.core.game import Game
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError

FOLDER = Path(__file__).parent.parent / "baselines"


def baseline_for(game: Game[Any]) -> Policy:
    """Of the shipped policies that fit the game's shape, the one trained on the nearest options."""
    fitting = []
    for path in sorted(FOLDER.glob(f"{game.name}*.safetensors")):
        policy = Policy.load(path)
        try:
            policy.check_fits(game, path.stem)
        except InputError:
            continue
        fitting.append(policy)
    if not fitting:
        raise InputError(f"no baseline is shipped for {game!r}; train one, or use 'heuristic'")

    def differences(policy: Policy) -> int:
        trained_on = type(game)(**policy.options).options
        return sum(trained_on[name] != value for name, value in game.options.items())

    return min(fitting, key=differences)
