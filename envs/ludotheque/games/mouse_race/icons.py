"""The things of the race. Each fills the square from -1 to 1 around its pen's origin."""

from ludotheque.drawing import pieces
from ludotheque.drawing.palette import (
    CREAM,
    DARK_WOOD,
    GOLD,
    INK,
    PLAYERS,
    RED,
    SHADOW,
    WHITE,
    WOOD,
)
from ludotheque.drawing.scene import Colour, Pen, arc, mix, rounded_box, smooth
from ludotheque.games.mouse_race import cards

CARD_BACK = (98, 78, 140)
THATCH = (176, 142, 96)
_GREEN = (34, 132, 84)
_STEEL = (214, 220, 228)
_PIPS = {
    1: [(0, 0)],
    2: [(-1, 1), (1, -1)],
    3: [(-1, 1), (0, 0), (1, -1)],
    4: [(x, y) for x in (-1, 1) for y in (-1, 1)],
    5: [(0, 0), *((x, y) for x in (-1, 1) for y in (-1, 1))],
    6: [(x, y) for x in (-1, 1) for y in (-1, 0, 1)],
}
_CAPTIONS = {
    cards.ADVANCE: "advance",
    cards.PUSH: "push",
    cards.PULL: "pull",
    cards.RUN: "runs 2",
    cards.CAT: "cat",
    cards.DOG: "dog",
    cards.GREEDY: "greedy",
    cards.SWAP: "change",
    cards.AGAIN: "again",
    cards.PLACE_STOP: "place",
    cards.PLACE_TRAP: "place",
}


def house(pen: Pen, roof: Colour = THATCH) -> None:
    pen.polygon(rounded_box((0.5, -0.58), 0.24, 0.5, 0.02), WOOD, INK, 0.05)
    pen.polygon(rounded_box((0, 0.38), 1.44, 0.98, 0.04), WHITE, INK, 0.05)
    pen.polygon([(-0.96, 0), (0, -0.9), (0.96, 0)], roof, INK, 0.06)
    pen.disc((0, -0.3), 0.14, CREAM, INK, 0.04)
    pen.polygon([(-0.5, 0.86), *arc((-0.26, 0.46), 0.24, 0.26, 180, 360), (-0.02, 0.86)], DARK_WOOD)
    pen.polygon(rounded_box((0.36, 0.38), 0.34, 0.34, 0.03), GOLD, INK, 0.04)


def rocket(pen: Pen) -> None:
    pen.polygon(smooth([(-0.3, 0.4), (0.3, 0.4), (0, 1.25)]), (244, 132, 32))
    pen.polygon(smooth([(-0.16, 0.44), (0.16, 0.44), (0, 0.98)]), GOLD)
    for side in pen.both_sides():
        side.polygon([(0.3, 0), (0.64, 0.4), (0.64, 0.74), (0.24, 0.48)], RED, INK, 0.05)
    flank = smooth([(0, -1), (0.4, -0.6), (0.44, 0.1), (0.26, 0.54)], closed=False)
    pen.polygon([*flank, *((-x, y) for x, y in reversed(flank))], _STEEL, INK, 0.05)
    nose = [(x, y) for x, y in flank if y < -0.52]
    pen.polygon([*nose, *((-x, y) for x, y in reversed(nose))], RED, INK, 0.05)
    pen.disc((0, -0.14), 0.18, PLAYERS[3].colour, INK, 0.06)


def flag(pen: Pen) -> None:
    pen.polygon([(-0.5, -0.84), (0.8, -0.4), (-0.5, 0.04)], _GREEN, INK, 0.05)
    pen.line([(-0.5, -0.9), (-0.5, 0.42)], DARK_WOOD, 0.11)
    pen.label("START", (0, 0.76), 0.48, INK)


def stop_sign(pen: Pen) -> None:
    pen.polygon(arc((0, 0), 1, 1, 22.5, 382.5, 8), WHITE, INK, 0.04)
    pen.polygon(arc((0, 0), 0.88, 0.88, 22.5, 382.5, 8), RED)
    pen.label("STOP", (0, 0.03), 0.54, WHITE, max_width=1.5)


def cheese(pen: Pen) -> None:
    pen.polygon([(-0.9, -0.05), (0.4, -0.7), (0.9, -0.05)], mix(GOLD, WHITE, 0.4), INK, 0.06)
    pen.polygon([(-0.9, -0.05), (0.9, -0.05), (0.9, 0.66), (-0.9, 0.66)], GOLD, INK, 0.06)
    for x, y, radius in ((-0.5, 0.3, 0.16), (0.06, 0.2, 0.11), (0.5, 0.38, 0.17)):
        pen.disc((x, y), radius, mix(GOLD, WOOD, 0.6))


def trap(pen: Pen) -> None:
    pen.polygon(rounded_box((0, 0), 1.9, 1.36, 0.1), (206, 150, 88), INK, 0.06)
    for colour, width in ((INK, 0.16), (_STEEL, 0.08)):
        pen.line([(-0.06, -0.48), (-0.76, -0.48), (-0.76, 0.48), (-0.06, 0.48)], colour, width)
        pen.line([(-0.86, 0), (0.2, 0)], colour, width * 0.7)
    for coil in range(-3, 4):
        pen.polygon(rounded_box((-0.06, coil * 0.15), 0.3, 0.14, 0.06), _STEEL, INK, 0.035)
    cheese(pen.at((0.52, 0), 0.36))


def die(pen: Pen, roll: int) -> None:
    pen.polygon(rounded_box((0.06, 0.12), 2, 2, 0.36), SHADOW)
    pen.polygon(rounded_box((0, 0), 2, 2, 0.36), WHITE, INK, 0.06)
    for x, y in _PIPS[roll]:
        pen.disc((x * 0.52, y * 0.52), 0.18, INK)


def card_back(pen: Pen) -> None:
    pattern = mix(CARD_BACK, WHITE, 0.45)
    pen.polygon(rounded_box((0, 0), 2, 2, 0.2), CARD_BACK, mix(CARD_BACK, INK, 0.5), 0.04)
    pen.line(rounded_box((0, 0), 1.68, 1.68, 0.12), pattern, 0.04)
    pen.label("?", (0, 0.05), 1.05, pattern)


def card_face(pen: Pen, card: int) -> None:
    kind = cards.kind_of(card)
    pen.polygon(rounded_box((0, 0), 2, 2, 0.2), WHITE, CARD_BACK, 0.05)
    _card_picture(pen.at((0, -0.2), 0.66), kind, cards.number_on(card))
    pen.label(_CAPTIONS[kind], (0, 0.72), 0.38, INK, max_width=1.8)


def _card_picture(pen: Pen, kind: int, number: int) -> None:
    plain = {
        cards.CAT: pieces.cat,
        cards.DOG: pieces.dog,
        cards.GREEDY: cheese,
        cards.PLACE_STOP: stop_sign,
        cards.PLACE_TRAP: trap,
    }
    if kind in plain:
        plain[kind](pen)
    elif kind == cards.ADVANCE:
        pen.label(f"+{number}", (0, 0.1), 1.6, _GREEN)
    elif kind == cards.RUN:
        pieces.mouse(pen.at((0.25, 0), 0.9), PLAYERS[number].colour)
        for y in (-0.1, 0.2, 0.5):
            pen.line([(-1.2, y), (-0.75, y)], INK, 0.08)
    elif kind == cards.SWAP:
        house(pen.at((0, 0), 0.66))
        for side, y in zip(pen.both_sides(), (-0.3, 0.4), strict=True):
            side.arrow([(0.68, y), (1.34, y)], CARD_BACK, 0.17)
    elif kind == cards.AGAIN:
        pen.arrow([*arc((0, 0.05), 0.76, 0.76, -20, 255, 20), (0.5, -0.76)], _GREEN, 0.22)
        die(pen.at((0, 0.08), 0.33), 5)
    else:
        is_push = kind == cards.PUSH
        pieces.mouse(pen.at((-0.66, 0.05), 0.62))
        pen.label(
            f"{'+' if is_push else '–'}{number}", (0.66, 0.1), 1.05, _GREEN if is_push else RED
        )
