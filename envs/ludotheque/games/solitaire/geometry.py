"""The 33-hole cross and its 76 jumps. Holes are numbered in reading order."""

import numpy as np

PLACES = [
    (row, column) for row in range(7) for column in range(7) if 2 <= row <= 4 or 2 <= column <= 4
]
HOLE_AT = {place: hole for hole, place in enumerate(PLACES)}
NAMES = [f"{'abcdefg'[column]}{row + 1}" for row, column in PLACES]
HOLES = len(PLACES)
FULL = (1 << HOLES) - 1
CENTRE = HOLE_AT[3, 3]

# An action is a row of this table: the hole left, the hole jumped and the hole reached.
ORIGIN, OVER, TARGET = range(3)
JUMPS = np.array(
    [
        [HOLE_AT[row + down * reach, column + across * reach] for reach in range(3)]
        for row, column in PLACES
        for down, across in ((-1, 0), (0, -1), (0, 1), (1, 0))
        if (row + 2 * down, column + 2 * across) in HOLE_AT
    ]
)
JUMP_WORDS = 2

# For each hole and role, the set of jumps in which the hole has that role.
JUMPS_THROUGH = np.zeros((HOLES, 3 * JUMP_WORDS), np.int64)
for _jump, _holes in enumerate(JUMPS):
    for _role, _hole in enumerate(_holes):
        JUMPS_THROUGH[_hole, _role * JUMP_WORDS + _jump // 64] |= np.int64(1) << (_jump % 64)

# A jump keeps a position's class (the rule of three), so only these vacancies can end on d4.
CENTRE_VACANCIES = np.array(
    [HOLE_AT[place] for place in PLACES if place[0] % 3 == place[1] % 3 == 0]
)

# The image of each hole under the eight symmetries of the board.
SYMMETRIES = np.array(
    [
        [
            HOLE_AT[(6 - a if flip_rows else a), (6 - b if flip_columns else b)]
            for a, b in ((place[::-1] if transpose else place) for place in PLACES)
        ]
        for transpose in (False, True)
        for flip_rows in (False, True)
        for flip_columns in (False, True)
    ]
)
