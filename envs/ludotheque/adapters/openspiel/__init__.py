"""The games behind OpenSpiel's interface. Only this file imports without OpenSpiel."""

from typing import Any

from ludotheque.games import GameSpec, make_game
from ludotheque.support.errors import needing_extra


def openspiel(game: GameSpec, *, planes: bool = False, **options: Any) -> Any:
    """Return a game, with these options, as a `pyspiel.Game`.

    It has the same actions and observations. With `planes`, the observations are laid out as
    `game.planes` gives them. Its method `agent(bot)` turns an OpenSpiel bot or policy into one of
    our agents.

    For one of OpenSpiel's own games, this returns the original. Its bots and policies are agents as
    they are.
    """
    with needing_extra("openspiel"):
        from ludotheque.adapters.openspiel.game import spiel_game
        from ludotheque.agents.openspiel import original_game

    made = make_game(game, **options)
    if (original := original_game(made)) is not None:
        return original
    made.require_copies("ludotheque.openspiel")
    return spiel_game(made, planes)
