"""The environment ids."""

from typing import Any

import gymnasium
import pettingzoo

from ludotheque.core.game import Game


def register(kind: type[Game[Any]]) -> None:
    gymnasium.register(
        kind.env_id(),
        entry_point="ludotheque.adapters.gym:SeatEnv",
        vector_entry_point="ludotheque.adapters.vector:SeatVectorEnv",
        kwargs={"game": kind.name},
    )
    # Some trainers pin a PettingZoo from before it had a registry.
    if not kind.solo and hasattr(pettingzoo, "register"):
        pettingzoo.register(
            "aec", kind.env_id(), "ludotheque.adapters.aec:BoardGameEnv", kwargs={"game": kind.name}
        )
