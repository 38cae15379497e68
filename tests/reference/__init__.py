"""A plain reading of the five games' rules, to check the compiled ones against.

It was written from the rules alone, without sight of the product, and prefers being obviously
right to being fast. Keep it so: import nothing from the product here.
"""

from . import cat_and_mouse, chinese_checkers, dames, mouse_race, solitaire

GAMES = {
    "cat_and_mouse": cat_and_mouse.CatAndMouse,
    "chinese_checkers": chinese_checkers.ChineseCheckers,
    "dames": dames.Dames,
    "mouse_race": mouse_race.MouseRace,
    "solitaire": solitaire.Solitaire,
}


def load(name, position, **options):
    """The game at a position. Options that only choose the start are ignored."""
    return GAMES[name](position, **options)


def start(name, **options):
    """The start of a game without chance. A named `mouse_start` or `vacancy` is honoured."""
    return load(name, GAMES[name].start_position(**options), **options)


def perft(game, depth):
    """The number of sequences of `depth` whole moves, for a game without chance."""
    if depth == 1:
        return len(game.moves())
    total = 0
    for move in game.moves():
        after = game.copy()
        after.play(move)
        total += perft(after, depth - 1)
    return total
