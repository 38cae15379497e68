"""Environment ids, and their entries in Gymnasium's and PettingZoo's registries."""

import re
import warnings
from importlib import metadata

import gymnasium
import pettingzoo

ENTRY_POINT_GROUP = "ludotheque.games"
# Whether each shipped game is for one player. With this, they have ids before they are imported.
_SHIPPED = {
    "cat_and_mouse": False,
    "chinese_checkers": False,
    "dames": False,
    "mouse_race": False,
    "solitaire": True,
}


def env_id(name: str, version: int) -> str:
    """The environment id of the game of this `name` and `version`."""
    return f"ludotheque/{name.title().replace('_', '')}-v{version}"


def split_version(text: str) -> tuple[str, int | None]:
    """The name and the version, if any, of a `text` such as `dames-v0` or an environment id."""
    name = text.strip().removeprefix("ludotheque/")
    versioned = re.fullmatch(r"(.*)-[vV]([0-9]{1,9})", name)
    return (versioned[1], int(versioned[2])) if versioned else (name, None)


def installed_entry_points() -> metadata.EntryPoints:
    """The games that installed packages declare. Listing them imports nothing."""
    return metadata.entry_points(group=ENTRY_POINT_GROUP)


def register_id(identifier: str, game: str, solo: bool) -> None:
    """Let Gymnasium and PettingZoo make the `game` of that name from this `identifier`."""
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


def register_known_ids() -> None:
    """Give ids to the games of installed packages and to ours, without importing any of them."""
    for entry in installed_entry_points():
        name, version = split_version(entry.name)
        if name.isidentifier():
            register_id(env_id(name, version or 0), entry.name, solo=False)
    for name, solo in _SHIPPED.items():
        register_id(env_id(name, 0), name, solo)
