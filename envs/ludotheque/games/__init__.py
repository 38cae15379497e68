"""The registry of games."""

from typing import Any

from ludotheque.core.game import Game
from ludotheque.games.cat_and_mouse.game import CatAndMouse
from ludotheque.games.chinese_checkers.game import ChineseCheckers
from ludotheque.games.dames.game import Dames
from ludotheque.games.mouse_race.game import MouseRace
from ludotheque.games.solitaire.game import Solitaire
from ludotheque.support.options import one_of

_BUILT_IN: tuple[type[Game[Any]], ...] = (CatAndMouse, ChineseCheckers, Dames, MouseRace, Solitaire)
GAMES = {kind.name: kind for kind in _BUILT_IN}


def game_class(name: str) -> type[Game[Any]]:
    return GAMES[one_of("game", name, GAMES)]


def make_game(name: str, **options: Any) -> Game[Any]:
    """A game with its options. Nothing is compiled until it is played."""
    return game_class(name)(**options)
