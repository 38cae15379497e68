"""Animals and pegs. Each fills the square from -1 to 1 around its pen's origin."""

from ludotheque.render.palette import CREAM, DARK_WOOD, INK, PINK, SHADOW, WHITE
from ludotheque.render.scene import Colour, Pen, arc, mix, smooth

GINGER = (232, 140, 52)
GREY = (160, 164, 176)
_OUTLINE = 0.06


def mouse(pen: Pen, fur: Colour = GREY) -> None:
    """Draw with `pen` a mouse's head, of the colour `fur`."""
    for side in pen.both_sides():
        side.disc((0.55, -0.46), 0.44, fur, INK, _OUTLINE)
        side.disc((0.56, -0.45), 0.28, PINK)
    cheek = [(0.46, -0.5), (0.72, 0.1), (0.34, 0.56), (0.1, 0.86)]
    pen.polygon(smooth([*cheek, *((-x, y) for x, y in reversed(cheek))]), fur, INK, _OUTLINE)
    snout = [(0, 0.02), (0.34, 0.44), (0.08, 0.82), (-0.08, 0.82), (-0.34, 0.44)]
    pen.polygon(smooth(snout), mix(fur, WHITE, 0.6))
    for side in pen.both_sides():
        side.disc((0.25, 0.04), 0.15, WHITE)
        side.disc((0.24, 0.06), 0.11, INK)
        for tip in (0.38, 0.6, 0.82):
            side.line([(0.2, 0.6), (0.86 - abs(tip - 0.6) * 0.3, tip)], INK, 0.03)
    for x in (-0.27, 0.21):
        pen.disc((x, 0.02), 0.035, WHITE)
    pen.disc((0, 0.74), 0.12, PINK, INK, 0.045)


def cat(pen: Pen) -> None:
    """Draw with `pen` a ginger cat's head."""
    stripe = mix(GINGER, DARK_WOOD, 0.55)
    for side in pen.both_sides():
        side.polygon([(0.16, -0.5), (0.76, -0.94), (0.8, -0.1)], GINGER, INK, _OUTLINE)
        side.polygon([(0.38, -0.48), (0.67, -0.72), (0.69, -0.26)], PINK)
    pen.polygon(arc((0, 0.12), 0.86, 0.72), GINGER, INK, _OUTLINE)
    pen.polygon([(-0.07, -0.57), (0.07, -0.57), (0, -0.2)], stripe)
    for side in pen.both_sides():
        side.polygon([(0.16, -0.55), (0.29, -0.52), (0.17, -0.28)], stripe)
        side.polygon([(0.82, 0.0), (0.83, 0.16), (0.62, 0.12)], stripe)
        side.polygon(arc((0.16, 0.48), 0.25, 0.21), CREAM)
        eye = smooth([(0.1, 0.14), (0.26, -0.16), (0.62, -0.14), (0.46, 0.2)])
        side.polygon(eye, (190, 222, 96), INK, 0.045)
        side.polygon(arc((0.35, 0.01), 0.05, 0.13), INK)
    for side in pen.both_sides():
        side.line([(0, 0.38), *arc((0.13, 0.47), 0.13, 0.11, 180, 30, 8)], INK, 0.04)
        for tip in (0.3, 0.5, 0.7):
            side.line([(0.36, 0.33 + tip / 4), (1.0 - abs(tip - 0.4) * 0.3, tip)], INK, 0.03)
    pen.polygon([(-0.1, 0.26), (0.1, 0.26), (0, 0.38)], PINK, INK, 0.04)


def dog(pen: Pen) -> None:
    """Draw with `pen` a dog's head."""
    coat = (208, 160, 104)
    head = [(-0.62, -0.82), (0.62, -0.82), (0.66, 0.4), (0.3, 0.8), (-0.3, 0.8), (-0.66, 0.4)]
    pen.polygon(smooth(head), coat, INK, _OUTLINE)
    pen.polygon(arc((0, 0.68), 0.15, 0.24), PINK, INK, 0.04)
    for side in pen.both_sides():
        ear = [(0.34, -0.8), (0.86, -0.76), (1.06, 0.3), (0.6, 0.44), (0.54, -0.3)]
        side.polygon(smooth(ear), DARK_WOOD, INK, _OUTLINE)
        side.polygon(arc((0.17, 0.4), 0.27, 0.25), CREAM)
        side.line(arc((0.17, 0.4), 0.27, 0.25, 130, 10, 8), INK, 0.04)
        side.disc((0.25, -0.18), 0.1, INK)
    pen.polygon(arc((0, 0.22), 0.19, 0.14), INK)


def hole(pen: Pen, surface: Colour) -> None:
    """Draw with `pen` a hole in a board of the colour `surface`."""
    pen.disc((0, 0.12), 1.04, mix(surface, WHITE, 0.4))
    pen.disc((0, 0), 1, mix(surface, INK, 0.68))
    pen.disc((0, 0.2), 0.76, mix(surface, INK, 0.5))


def peg(pen: Pen, colour: Colour) -> None:
    """Draw with `pen` a round peg of this `colour`."""
    pen.disc((0.1, 0.18), 1.02, SHADOW)
    pen.disc((0, 0), 1, mix(colour, INK, 0.25), mix(colour, INK, 0.75), 0.08)
    pen.disc((-0.05, -0.07), 0.86, colour)
    pen.line(arc((0, 0), 0.72, 0.72, 205, 255, 6), mix(colour, WHITE, 0.65), 0.13)
