"""The games, by name."""

from ludotheque.games.cat_and_mouse.game import CatAndMouse
from ludotheque.games.chinese_checkers.game import ChineseCheckers
from ludotheque.games.dames.game import Dames
from ludotheque.games.mouse_race.game import MouseRace
from ludotheque.games.registry import (
    GAMES,
    GameSpec,
    game_class,
    importable_name,
    load_installed,
    make_game,
    register,
    registered_class,
)
from ludotheque.games.solitaire.game import Solitaire

__all__ = [
    "GAMES",
    "GameSpec",
    "game_class",
    "importable_name",
    "load_installed",
    "make_game",
    "register",
    "registered_class",
]

for _kind in (CatAndMouse, ChineseCheckers, Dames, MouseRace, Solitaire):
    register(_kind)
