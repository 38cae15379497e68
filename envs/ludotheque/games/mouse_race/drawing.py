"""The race as a picture: the track, and beside it the players, their house cards and the die.

Each icon fills the square from -1 to 1 around its pen's origin.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise

from ludotheque.games.mouse_race import layout, words
from ludotheque.games.mouse_race.fields import Race, house_square
from ludotheque.games.mouse_race.layout import HOUSES
from ludotheque.games.mouse_race.rules import destination
from ludotheque.jit.fields import NOBODY
from ludotheque.render import pieces
from ludotheque.render.palette import (
    CREAM,
    DARK_WOOD,
    GOLD,
    INK,
    LIGHT_WOOD,
    PLAYERS,
    RED,
    SHADOW,
    TRAIL,
    WHITE,
    WOOD,
)
from ludotheque.render.scene import (
    BOARD_SIZE,
    Colour,
    LastMove,
    Pen,
    Point,
    Scene,
    Spot,
    arc,
    mix,
    reuse,
    rounded_box,
    smooth,
)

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
    layout.ADVANCE: "advance",
    layout.PUSH: "push",
    layout.PULL: "pull",
    layout.RUN: "runs 2",
    layout.CAT: "cat",
    layout.DOG: "dog",
    layout.GREEDY: "greedy",
    layout.SWAP: "change",
    layout.AGAIN: "again",
    layout.PLACE_STOP: "place",
    layout.PLACE_TRAP: "place",
}
_FIELD_WIDTH, _PANEL_WIDTH = 680, 200
_PANEL_X = _FIELD_WIDTH + _PANEL_WIDTH / 2
_MARGIN = 12
_CELL = 82, 106  # a square with the gaps around it, before scaling
_TILE = 68, 92
_GRASS = (132, 176, 98)
_ROW_HEIGHT = 98
_PLATE = rounded_box((0, 0), _PANEL_WIDTH - 20, _ROW_HEIGHT - 10, 10)
_LETTERS = 29  # the size of numbers and names, which is still 11 pixels on a phone
_TOKEN_PLACES = (
    [(0, 30)],
    [(-19, 32), (19, 32)],
    [(0, 5), (-20, 35), (20, 35)],
    [(-18, 3), (18, 3), (-18, 36), (18, 36)],
)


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
    kind = layout.kind_of(card)
    pen.polygon(rounded_box((0, 0), 2, 2, 0.2), WHITE, CARD_BACK, 0.05)
    _card_picture(pen.at((0, -0.2), 0.66), kind, layout.number_on(card))
    pen.label(_CAPTIONS[kind], (0, 0.72), 0.38, INK, max_width=1.8)


def _card_picture(pen: Pen, kind: int, number: int) -> None:
    plain = {
        layout.CAT: pieces.cat,
        layout.DOG: pieces.dog,
        layout.GREEDY: cheese,
        layout.PLACE_STOP: stop_sign,
        layout.PLACE_TRAP: trap,
    }
    if kind in plain:
        plain[kind](pen)
    elif kind == layout.ADVANCE:
        pen.label(f"+{number}", (0, 0.1), 1.6, _GREEN)
    elif kind == layout.RUN:
        pieces.mouse(pen.at((0.25, 0), 0.9), PLAYERS[number].colour)
        for y in (-0.1, 0.2, 0.5):
            pen.line([(-1.2, y), (-0.75, y)], INK, 0.08)
    elif kind == layout.SWAP:
        house(pen.at((0, 0), 0.66))
        for side, y in zip(pen.both_sides(), (-0.3, 0.4), strict=True):
            side.arrow([(0.68, y), (1.34, y)], CARD_BACK, 0.17)
    elif kind == layout.AGAIN:
        pen.arrow([*arc((0, 0.05), 0.76, 0.76, -20, 255, 20), (0.5, -0.76)], _GREEN, 0.22)
        die(pen.at((0, 0.08), 0.33), 5)
    else:
        is_push = kind == layout.PUSH
        pieces.mouse(pen.at((-0.66, 0.05), 0.62))
        pen.label(
            f"{'+' if is_push else '–'}{number}", (0.66, 0.1), 1.05, _GREEN if is_push else RED
        )


@cache
def _lay_track(squares: int) -> tuple[list[Point], float]:
    """The centres of a track that winds down the field, and the largest scale that fits."""
    width, height = _FIELD_WIDTH - 2 * _MARGIN, BOARD_SIZE - 2 * _MARGIN

    def scale_for(columns: int) -> float:
        return min(width / columns / _CELL[0], height / math.ceil(squares / columns) / _CELL[1])

    columns = max(range(3, 13), key=scale_for)
    across, down = width / columns, height / math.ceil(squares / columns)
    centres = []
    for square in range(squares):
        row, along = divmod(square, columns)
        column = columns - 1 - along if row % 2 else along
        centres.append((_MARGIN + (column + 0.5) * across, _MARGIN + (row + 0.5) * down))
    return centres, scale_for(columns)


def _field(pen: Pen, squares: int) -> None:
    """The grass with the road on it, and the empty panel."""
    middle = BOARD_SIZE / 2
    pen.polygon(rounded_box((_FIELD_WIDTH / 2, middle), _FIELD_WIDTH, BOARD_SIZE, 0), _GRASS)
    pen.polygon(rounded_box((_PANEL_X, middle), _PANEL_WIDTH, BOARD_SIZE, 0), DARK_WOOD)
    centres, scale = _lay_track(squares)
    pen.line(centres, mix(_GRASS, INK, 0.3), 40 * scale)
    pen.line(centres, LIGHT_WOOD, 36 * scale)
    for (x, y), (next_x, next_y) in pairwise(centres):
        length = math.hypot(next_x - x, next_y - y)
        across, down = (next_x - x) / length, (next_y - y) / length
        chevron = [
            (ahead * across + aside * down, ahead * down + aside * across)
            for ahead, aside in ((-2, -6), (2.5, 0), (-2, 6))
        ]
        pen.at(((x + next_x) / 2, (y + next_y) / 2), scale).line(chevron, WOOD, 2.5)


def _tile(pen: Pen, square: int, is_mine: bool) -> None:
    pen.polygon(rounded_box((1, 2), *_TILE, 9), SHADOW)
    pen.polygon(rounded_box((0, 0), *_TILE, 9), mix(CREAM, GOLD, 0.55) if is_mine else CREAM)
    pen.label(square, (0, -30), _LETTERS, DARK_WOOD)


def _covers(pen: Pen, has_stop: bool, has_trap: bool) -> None:
    pen.polygon(rounded_box((0, 0), 2.1, 2.1, 0.2), (*CREAM, 215))
    if has_trap:
        trap(pen.at((0, 0.1), 1.08))
    if has_stop:
        stop_sign(pen.at((0.4, -0.5), 0.68) if has_trap else pen)


def _square(pen: Pen, race: Race, square: int, shown: Sequence[int]) -> None:
    owner = next((seat for seat in shown if square == house_square(race, seat)), None)
    reuse(pen, _tile, square, owner is not None)
    picture = pen.at((0, 13), 29)
    if race.card_squares >> square & 1:
        if race.face_up >> square & 1:
            reuse(picture, card_face, race.cards[square])
        else:
            reuse(picture, card_back)
    elif square == race.rocket:
        reuse(picture, rocket)
    elif square == 0:
        reuse(picture, flag)
    else:
        reuse(picture, house, THATCH if owner is None else PLAYERS[owner].colour)
    if square in (race.stop, race.trap):
        reuse(picture, _covers, square == race.stop, square == race.trap)


def _token(pen: Pen, colour: Colour) -> None:
    """A mouse stands on a token, or it would pass for the picture on a card."""
    pen.disc((0.08, 0.14), 1.1, SHADOW)
    pen.disc((0, 0), 1.06, INK)
    pen.disc((0, 0), 0.92, WHITE, colour, 0.16)
    pieces.mouse(pen.at((0, 0.02), 0.8), colour)


def _mice(pen: Pen, race: Race, square: int) -> None:
    here = [mouse for mouse in range(race.players) if race.mice[mouse] == square]
    radius = (22, 19, 17, 16)[len(here) - 1]
    for mouse, place in zip(here, _TOKEN_PLACES[len(here) - 1], strict=True):
        reuse(pen.at(place, radius), _token, PLAYERS[mouse].colour)


def _player(pen: Pen, seat: int, is_active: bool, has_dog: int, misses_a_turn: int) -> None:
    pen.polygon(_PLATE, CREAM if is_active else LIGHT_WOOD, GOLD if is_active else None, 4)
    pen.label(PLAYERS[seat].name, (-84, -25), _LETTERS, INK, "left", 98)
    pieces.mouse(pen.at((-58, 16), 24), PLAYERS[seat].colour)
    if has_dog:
        pieces.dog(pen.at((-18, 18), 14))
    if misses_a_turn:
        cheese(pen.at((9, 20), 12))


def _undealt(pen: Pen, number: int) -> None:
    pen.polygon(_PLATE, mix(DARK_WOOD, WOOD, 0.5))
    pen.label("undealt", (-34, -17), _LETTERS, LIGHT_WOOD, max_width=98)
    pen.label(number, (-34, 17), _LETTERS, LIGHT_WOOD)


def _open_card(pen: Pen, roof: Colour, square: int) -> None:
    pen.polygon(rounded_box((0, 0), 2, 2, 0.2), WHITE, CARD_BACK, 0.05)
    house(pen.at((0, -0.44), 0.5), roof)
    pen.label(square, (0, 0.54), _LETTERS / 32, INK)


def _hidden_card(pen: Pen) -> None:
    pen.polygon(rounded_box((0, 0), 2, 2, 0.2), CARD_BACK, INK, 0.04)
    outline = [(-0.5, 0.62), (-0.5, -0.05), (-0.72, -0.05), (0, -0.72)]
    shape = [*outline, *((-x, y) for x, y in reversed(outline))]
    pen.polygon(shape, mix(CARD_BACK, WHITE, 0.45))
    pen.label("?", (0, 0.16), 0.8, CARD_BACK)


def _holder(pen: Pen, race: Race, holder: int, is_shown: bool) -> None:
    """A player with their house card, or an undealt card."""
    if holder < race.players:
        is_active = holder == race.player and bool(race.roll or race.choosing)
        reuse(pen, _player, holder, is_active, race.dogs >> holder & 1, race.misses >> holder & 1)
    else:
        reuse(pen, _undealt, holder - race.players + 1)
    if is_shown:
        roof = PLAYERS[holder].colour if holder < race.players else THATCH
        reuse(pen.at((54, 0), 32), _open_card, roof, house_square(race, holder))
    else:
        reuse(pen.at((54, 0), 32), _hidden_card)


def _question(pen: Pen, race: Race) -> None:
    """The die, or the card that asks for a choice."""
    if race.roll:
        reuse(pen.at((0, -32), 36), die, race.roll)
    elif race.choosing:
        reuse(pen.at((0, -30), 40), card_face, race.cards[race.mice[race.player]])
    else:
        return
    pen.label(PLAYERS[race.player].name, (0, 32), _LETTERS, CREAM)
    pen.label("rolled" if race.roll else "chooses", (0, 63), _LETTERS, CREAM)


def draw(race: Race, viewer: int | None, last: LastMove[Race] | None) -> Scene:
    """Draw the race. Only the viewer's house card is face up, until somebody has won."""
    pen = Pen()
    shown = [seat for seat in range(HOUSES) if seat == viewer or race.winner != NOBODY]
    centres, scale = _lay_track(race.track + 1)
    reuse(pen, _field, race.track + 1)
    for square, centre in enumerate(centres):
        _square(pen.at(centre, scale), race, square, shown[: race.players])
    for mouse in range(race.players):
        if last and last.before.mice[mouse] != race.mice[mouse]:
            for square, width in ((last.before.mice[mouse], 1.5), (race.mice[mouse], 4)):
                pen.at(centres[square], scale).line(rounded_box((0, 0), *_TILE, 9), TRAIL, width)
    for square in sorted(set(race.mice[: race.players])):
        _mice(pen.at(centres[square], scale), race, square)

    tiles = [Spot(centre, _TILE[0] * scale, _TILE[1] * scale, 9 * scale) for centre in centres]
    spots = {f"square {square}": tile for square, tile in enumerate(tiles)}
    for name, distance in (("forward", race.roll), ("back", -race.roll)):
        spots[name] = tiles[destination(race, race.mice[race.player], distance)]
    for holder in range(HOUSES):
        y = 8 + (holder + 0.5) * _ROW_HEIGHT
        _holder(pen.at((_PANEL_X, y)), race, holder, holder in shown)
        spots[f"mouse {holder}"] = Spot((_PANEL_X - 36, y), 104, 82, 9)
        spots[f"house {holder}"] = Spot((_PANEL_X + 54, y), 68, 68, 9)
    _question(pen.at((_PANEL_X, 474)), race)
    return Scene(
        _FIELD_WIDTH + _PANEL_WIDTH,
        BOARD_SIZE,
        pen.shapes,
        PLAYERS[: race.players],
        spots,
        lambda move: [move],
        prompt=words.prompt(race),
        describe=partial(words.describe, race),
        story=words.story(race),
    )
