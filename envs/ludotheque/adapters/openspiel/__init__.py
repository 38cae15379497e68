"""The games behind OpenSpiel's interface. Only this file imports without OpenSpiel."""

from typing import Any

from ludotheque.core.game import Game
from ludotheque.games import make_game
from ludotheque.support.errors import InputError, import_extra


def openspiel(game: Game[Any] | str, *, planes: bool = False, **options: Any) -> Any:
    """Wrap a game, or the game of that name and options, as a `pyspiel.Game`.

    It has the same actions and observations. With `planes`, the observations are laid out as
    `game.planes` gives them. Its method `agent(bot)` turns an OpenSpiel bot or policy into one of
    our agents.
    """
    if not isinstance(game, Game):
        game = make_game(game, **options)
    elif options:
        raise InputError("options go with a game's name; a game that is made already has its own")
    import_extra("pyspiel", "openspiel")
    from ludotheque.adapters.openspiel.game import spiel_game

    return spiel_game(game, planes)
