"""The trained policies that ship with the package."""

from pathlib import Path
from typing import Any

from ludotheque.core.game import Game
from ludotheque.networks.policy import Policy
from ludotheque.support.errors import InputError

FOLDER = Path(__file__).parent.parent / "baselines"


def baseline_for(game: Game[Any]) -> Policy:
    """The policy of the agent `baseline` for `game`."""
    if policy := nearest_policy(FOLDER, game):
        return policy
    raise InputError(f"no baseline is shipped for {game!r}; train one, or use 'heuristic'")


def nearest_policy(folder: Path, game: Game[Any]) -> Policy | None:
    """Of the policies in `folder` that fit the game's shape, the one of the nearest options."""
    fitting = []
    for path in sorted(folder.glob(f"{game.name}*.safetensors")):
        policy = Policy.load(path)
        try:
            policy.check_fits(game, path.stem)
        except InputError:
            continue
        fitting.append(policy)

    def differences(policy: Policy) -> int:
        trained_on = type(game)(**policy.options).options
        return sum(trained_on[name] != value for name, value in game.options.items())

    return min(fitting, key=differences, default=None)
