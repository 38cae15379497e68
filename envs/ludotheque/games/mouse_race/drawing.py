"""The race as a picture: the track, and beside it the players, their house cards and the die."""

import math
from itertools import pairwise

from ludotheque.drawing import pieces
from ludotheque.drawing.palette import (
    CREAM,
    DARK_WOOD,
    GOLD,
    INK,
    LIGHT_WOOD,
    PLAYERS,
    SHADOW,
    TRAIL,
    WHITE,
    WOOD,
)
from ludotheque.drawing.scene import (
    BOARD_SIZE,
    LastMove,
    Pen,
    Point,
    Scene,
    Spot,
    mix,
    rounded_box,
)
from ludotheque.games.mouse_race import icons
from ludotheque.games.mouse_race.fields import Race, house_square
from ludotheque.games.mouse_race.layout import HOUSES
from ludotheque.games.mouse_race.rules import destination

_FIELD_WIDTH, _PANEL_WIDTH = 680, 200
_MARGIN = 12
_CELL = 82, 106  # a square with the gaps around it, before scaling
_TILE = 68, 92
_GRASS = (132, 176, 98)
_ROW_HEIGHT = 98
_TOKEN_PLACES = (
    [(0, 31)],
    [(-19, 31), (19, 31)],
    [(0, 8), (-20, 34), (20, 34)],
    [(-18, 2), (18, 2), (-18, 35), (18, 35)],
)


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


def _road(pen: Pen, centres: list[Point], scale: float) -> None:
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


def _square(pen: Pen, race: Race, square: int, viewer: int | None) -> None:
    is_mine = viewer is not None and square == house_square(race, viewer)
    pen.polygon(rounded_box((1, 2), *_TILE, 9), SHADOW)
    pen.polygon(rounded_box((0, 0), *_TILE, 9), mix(CREAM, GOLD, 0.55) if is_mine else CREAM)
    picture = pen.at((0, -12), 29)
    if race.card_squares >> square & 1:
        if race.face_up >> square & 1:
            icons.card_face(picture, race.cards[square])
        else:
            icons.card_back(picture)
    elif square == race.rocket:
        icons.rocket(picture)
    elif square == 0:
        icons.flag(picture)
    else:
        icons.house(picture, PLAYERS[viewer or 0].colour if is_mine else icons.THATCH)
    if square in (race.stop, race.trap):
        picture.polygon(rounded_box((0, 0), 2.1, 2.1, 0.2), (*CREAM, 215))
    if square == race.trap:
        icons.trap(picture.at((0, 0.1), 1.08))
    if square == race.stop:
        icons.stop_sign(picture.at((0.4, -0.5), 0.68) if square == race.trap else picture)
    pen.label(square, (0, 32), 15, WOOD)


def _mice(pen: Pen, race: Race, square: int) -> None:
    here = [mouse for mouse in range(race.players) if race.mice[mouse] == square]
    radius = (23, 20, 18, 17)[len(here) - 1]
    for mouse, place in zip(here, _TOKEN_PLACES[len(here) - 1], strict=True):
        # On a token, or it would pass for the picture on a card.
        token, colour = pen.at(place, radius), PLAYERS[mouse].colour
        token.disc((0.08, 0.14), 1.1, SHADOW)
        token.disc((0, 0), 1.06, INK)
        token.disc((0, 0), 0.92, WHITE, colour, 0.16)
        pieces.mouse(token.at((0, 0.02), 0.8), colour)
    pen.disc((-28, -42), 9, CREAM, WOOD, 1)  # the tokens hide the square's number
    pen.label(square, (-28, -41.5), 10, DARK_WOOD)


def _holder(pen: Pen, race: Race, holder: int, viewer: int | None) -> None:
    """A player with their house card, or an undealt card."""
    is_active = holder == race.player and bool(race.roll or race.choosing)
    plate = rounded_box((0, 0), _PANEL_WIDTH - 20, _ROW_HEIGHT - 10, 10)
    if holder < race.players:
        pen.polygon(plate, CREAM if is_active else LIGHT_WOOD, GOLD if is_active else None, 4)
        pieces.mouse(pen.at((-54, -9), 27), PLAYERS[holder].colour)
        pen.label(f"player_{holder}", (-52, 30), 13, INK)
        if race.dogs >> holder & 1:
            pieces.dog(pen.at((-2, -20), 15))
        if race.misses >> holder & 1:
            icons.cheese(pen.at((-2, 14), 14))
    else:
        pen.polygon(plate, mix(DARK_WOOD, WOOD, 0.5))
        pen.label("undealt", (-40, 0), 14, LIGHT_WOOD)
    card = pen.at((50, 0), 30)
    if holder == viewer:
        card.polygon(rounded_box((0, 0), 2, 2, 0.2), WHITE, icons.CARD_BACK, 0.05)
        icons.house(card.at((0, -0.28), 0.62), PLAYERS[holder].colour)
        card.label(house_square(race, holder), (0, 0.66), 0.55, INK)
    else:
        card.polygon(rounded_box((0, 0), 2, 2, 0.2), icons.CARD_BACK, INK, 0.04)
        outline = [(-0.5, 0.62), (-0.5, -0.05), (-0.72, -0.05), (0, -0.72)]
        shape = [*outline, *((-x, y) for x, y in reversed(outline))]
        card.polygon(shape, mix(icons.CARD_BACK, WHITE, 0.45))
        card.label("?", (0, 0.16), 0.8, icons.CARD_BACK)


def _question(pen: Pen, race: Race) -> None:
    """The die, or the card that asks for a choice."""
    if race.roll:
        icons.die(pen.at((0, -8), 38), race.roll)
    elif race.choosing:
        icons.card_face(pen.at((0, -8), 42), race.cards[race.mice[race.player]])
    else:
        return
    verb = "rolled" if race.roll else "chooses"
    pen.label(f"{PLAYERS[race.player].name} {verb}", (0, 54), 15, CREAM)


def draw(race: Race, viewer: int | None, last: LastMove[Race] | None) -> Scene:
    """The `race` after the move `last`, with no house card but that of the seat `viewer`."""
    pen = Pen()
    panel_x, middle = _FIELD_WIDTH + _PANEL_WIDTH / 2, BOARD_SIZE / 2
    pen.polygon(rounded_box((_FIELD_WIDTH / 2, middle), _FIELD_WIDTH, BOARD_SIZE, 0), _GRASS)
    pen.polygon(rounded_box((panel_x, middle), _PANEL_WIDTH, BOARD_SIZE, 0), DARK_WOOD)
    centres, scale = _lay_track(race.track + 1)
    _road(pen, centres, scale)
    for square, centre in enumerate(centres):
        _square(pen.at(centre, scale), race, square, viewer)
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
        _holder(pen.at((panel_x, y)), race, holder, viewer)
        spots[f"mouse {holder}"] = Spot((panel_x - 52, y), 70, 82, 9)
        spots[f"house {holder}"] = Spot((panel_x + 50, y), 68, 68, 9)
    _question(pen.at((panel_x, 474)), race)
    sides = PLAYERS[: race.players]
    return Scene(_FIELD_WIDTH + _PANEL_WIDTH, BOARD_SIZE, pen.shapes, sides, spots, _route)


def _route(move: str) -> list[str]:
    return [move]
