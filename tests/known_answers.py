"""Facts about the games, as plain data."""

import json
from pathlib import Path

# Positions that each test one rule, with every legal move and the position after it.
POSITIONS = json.loads((Path(__file__).parent / "data" / "positions.json").read_text("utf-8"))

_CHECKERS_TO_DEPTH_8 = [7, 49, 302, 1469, 7361, 36768, 179740, 845931]

# (game, options, sequences of whole moves from the start at depth 1, 2, 3, ...). A huff is one
# move; no draw rule, cap or resignation applies. Rows without a source come from a separate
# implementation of the rules.
PERFT = [
    # Published: checkers perft.
    ("dames", {"rules": "american"}, [*_CHECKERS_TO_DEPTH_8, 3963680, 18391564]),
    # Published: rhalbersma/dctl.
    ("dames", {"rules": "czech"}, [*_CHECKERS_TO_DEPTH_8, 3963671]),
    ("dames", {"huffing": False}, [*_CHECKERS_TO_DEPTH_8, 3963671, 18372666]),
    ("dames", {}, [7, 49, 379, 2949, 25534, 218661, 1968811, 17714645]),
    ("cat_and_mouse", {"mouse_start": 30}, [2, 14, 56, 344, 903, 5481, 21835, 132167]),
    ("cat_and_mouse", {"mouse_start": 29}, [1, 7, 28, 172, 387, 2349, 9361, 56712]),
    ("chinese_checkers", {"players": 2}, [14, 196, 4760, 115600]),
    ("chinese_checkers", {"players": 3}, [14, 196, 2744, 66640]),
    ("chinese_checkers", {"players": 4}, [14, 199, 2786, 39601]),
    ("chinese_checkers", {"players": 5}, [14, 199, 2828, 40189]),
    ("chinese_checkers", {"players": 6}, [14, 199, 2828, 40189]),
    # Published: OEIS A350561.
    ("solitaire", {}, [4, 12, 60, 400, 2960, 24600, 221072, 2076744]),
]

# From each of the four starts, when the winner hurries and the loser delays.
CATS_WIN_IN_MOVES = 44
CAT_AND_MOUSE_POSITIONS_FROM_30 = 782_998  # finished ones included

# From the standard start.
SOLITAIRE_LAST_HOLES = {"d4", "d1", "a4", "g4", "d7"}
SOLITAIRE_WAYS_TO_END_ON_CENTRE = 40_861_647_040_079_968
SOLITAIRE_POSITIONS_UP_TO_SYMMETRY = 23_475_688
SOLITAIRE_CENTRE_WINNABLE_UP_TO_SYMMETRY = 1_679_072
SOLITAIRE_MEAN_PEGS_AFTER_RANDOM_PLAY = 7.64

# Two players who choose uniformly among the legal moves.
RACE_GAMES_MEASURED = 200_000
RACE_MEAN_STEPS = 34.5
RACE_STEPS_SD = 17.7
RACE_MEAN_TURNS = 23.6  # missed ones included
RACE_FIRST_PLAYER_SHARE = 0.513

# Dames endings, with no draw rule. Chinook's numbers of positions for one side to move, by pieces;
# they include those where one side has none.
DAMES_POSITIONS = {2: 6_972, 3: 261_224, 4: 7_092_774, 5: 148_688_232}
# (rules, the mover's men and kings and the other's, wins, draws, losses, longest win), from
# separate implementations. The American results agree with GuiNN's table of two against two.
DAMES_ENDINGS = [
    ("american", (0, 1, 0, 1), 230, 654, 108, 11),
    ("american", (0, 2, 0, 1), 14_846, 34, 0, 33),
    ("american", (0, 2, 0, 2), 58_361, 153_456, 3_943, 49),
    ("american", (2, 0, 2, 0), 26_945, 95_631, 3_088, 109),
    ("czech", (0, 1, 0, 1), 194, 796, 2, 3),
    ("czech", (0, 2, 0, 1), 5_628, 9_252, 0, 7),
    ("czech", (0, 1, 0, 2), 754, 13_852, 274, 3),
]
# American wins for the side to move, with their distances. The first is the study First Position.
DAMES_STUDIES = {"W:WK19,K23:B12,K28": 61, "B:W29,30:B4,24": 109}
