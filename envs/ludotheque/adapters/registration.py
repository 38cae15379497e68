"""The environment ids. Importing this gives them to every game, as it is registered."""

import warnings

import gymnasium
import pettingzoo

from ludotheque.core.game import env_id
from ludotheque.games import registry


def _register_ids(identifier: str, game: str, solo: bool) -> None:
    with warnings.catch_warnings(action="ignore"):  # that an id is replaced, as in a notebook
        gymnasium.register(
            identifier,
            entry_point="ludotheque.adapters.gym:SeatEnv",
            vector_entry_point="ludotheque.adapters.vector:SeatVectorEnv",
            kwargs={"game": game},
        )
        # Some trainers pin a PettingZoo from before it had a registry.
        if not solo and hasattr(pettingzoo, "register"):
            pettingzoo.register(
                "aec", identifier, "ludotheque.adapters.aec:BoardGameEnv", kwargs={"game": game}
            )


def register(kind: registry.GameClass) -> None:
    """Give Gymnasium and PettingZoo the id of the game `kind`."""
    name = registry.importable_name(kind)
    # A name alone would come to mean another class, if an earlier version were registered.
    is_ambiguous = ":" not in name and kind.version > 0
    _register_ids(
        kind.env_id(), f"{kind.name}-v{kind.version}" if is_ambiguous else name, kind.solo
    )


# A packaged game is not imported until it is asked for, since its module imports this package.
for _entry in registry.installed_entry_points():
    _name, _version = registry.split_version(_entry.name)
    if _name.isidentifier():
        _register_ids(env_id(_name, _version or 0), _entry.name, solo=False)
registry.on_register(register)
