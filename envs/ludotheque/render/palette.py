"""The built-in games' colours, for your own drawings.

`TRAIL` marks the last move, `WEIGHT` an agent's weights and `BETTER` a better move. `PLAYERS` has
a `Side` for each seat.
"""

from ludotheque.render.scene import Side

INK = (43, 36, 38)
WHITE = (255, 255, 255)
CREAM = (252, 246, 230)
PINK = (240, 158, 165)
GOLD = (247, 196, 58)
RED = (204, 44, 40)
SHADOW = (30, 16, 6, 70)
FELT = (44, 84, 78)
LIGHT_WOOD = (233, 208, 163)
WOOD = (150, 103, 66)
DARK_WOOD = (88, 56, 38)
TRAIL = (23, 105, 160)  # the last move
WEIGHT = (112, 52, 190)  # what an agent thinks of playing
BETTER = (0, 140, 84)  # what a judge would have played

# They differ in lightness as well as in hue, for colour-blind people.
PLAYERS = (
    Side("Red", (213, 76, 10)),
    Side("Blue", (10, 88, 178)),
    Side("Yellow", (246, 222, 60)),
    Side("Sky", (116, 198, 240)),
    Side("Black", (48, 46, 54)),
    Side("White", (250, 250, 250)),
)
