"""Scenes as pixels, and recorded games as animated GIFs. It needs no display."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pygame
from numpy.typing import NDArray
from PIL import Image

from ludotheque.render.frames import frame
from ludotheque.render.scene import Bitmap, Colour, Disc, Label, Point, Polygon, Scene, Stroke
from ludotheque.support.errors import InputError

if TYPE_CHECKING:
    from ludotheque.core.record import Record

_OVERSAMPLING = 3  # pygame fills shapes with hard edges, which shrinking smooths
_FONT_POINTS = 1.45  # pygame's own font is that much smaller than the size asked for
MAX_MOVES = 2_000  # in a GIF, since Pillow keeps every frame in memory
_COLOURS = 127  # and one more for what a frame leaves unchanged
_FIRST_MS, _MOVE_MS, _LAST_MS = 1000, 600, 3000


def _stroke(surface: pygame.Surface, points: Sequence[Point], colour: Colour, half: float) -> None:
    for (x, y), (to_x, to_y) in pairwise(points):
        if length := math.hypot(to_x - x, to_y - y):
            dx, dy = (to_y - y) / length * half, (x - to_x) / length * half
            corners = (x + dx, y + dy), (to_x + dx, to_y + dy), (to_x - dx, to_y - dy)
            pygame.draw.polygon(surface, colour, [*corners, (x - dx, y - dy)])
    for point in points:
        pygame.draw.circle(surface, colour, point, half)


class _Canvas:
    def __init__(self, size: tuple[int, int], zoom: float) -> None:
        pygame.font.init()
        self.surface = pygame.Surface(size, depth=32)
        self._zoom = zoom
        self._fonts: dict[int, pygame.font.Font] = {}  # not kept, as pygame.quit() spoils them

    def figure(self, shape: Disc | Polygon | Stroke) -> None:
        zoom = self._zoom
        given = [shape.centre] if isinstance(shape, Disc) else shape.points
        points = [(x * zoom, y * zoom) for x, y in given]
        reach = 0.0
        if not isinstance(shape, Polygon):
            reach = zoom * (shape.radius if isinstance(shape, Disc) else shape.width / 2)
        target, left, top = self.surface, 0, 0
        if len(shape.colour) > 3:  # pygame blends only when it copies a surface
            across, down = zip(*points, strict=True)
            left, top = int(min(across) - reach) - 1, int(min(down) - reach) - 1
            size = max(across) + reach - left + 2, max(down) + reach - top + 2
            target = pygame.Surface(size, pygame.SRCALPHA)
            points = [(x - left, y - top) for x, y in points]
        if isinstance(shape, Polygon):
            pygame.draw.polygon(target, shape.colour, points)
        else:
            _stroke(target, points, shape.colour, reach)
        if target is not self.surface:
            self.surface.blit(target, (left, top))

    def label(self, label: Label) -> None:
        size = label.size * self._zoom * _FONT_POINTS
        width = self._font(size).size(label.text)[0]
        if not (width and label.text.strip()):
            return
        font = self._font(size * min(1, label.max_width * self._zoom / width))
        image = font.render(label.text, True, label.colour)
        x, y = (coordinate * self._zoom for coordinate in label.at)
        left = x if label.align == "left" else x - image.get_width() / 2
        self.surface.blit(image, (left, y - image.get_height() / 2))

    def bitmap(self, bitmap: Bitmap) -> None:
        size = round(bitmap.width * self._zoom), round(bitmap.height * self._zoom)
        image = Image.open(io.BytesIO(bitmap.webp)).convert("RGB").resize(size)
        corner = bitmap.at[0] * self._zoom, bitmap.at[1] * self._zoom
        self.surface.blit(pygame.image.frombytes(image.tobytes(), size, "RGB"), corner)

    def _font(self, size: float) -> pygame.font.Font:
        points = max(int(size), 2)
        if points not in self._fonts:
            self._fonts[points] = pygame.font.Font(None, points)
        return self._fonts[points]


def paint(scene: Scene, scale: float = 1) -> pygame.Surface:
    """Paint a scene at `scale` times its size."""
    width, height = round(scene.width * scale), round(scene.height * scale)
    canvas = _Canvas((width * _OVERSAMPLING, height * _OVERSAMPLING), scale * _OVERSAMPLING)
    for shape in scene.shapes:
        if isinstance(shape, Label):
            canvas.label(shape)
        elif isinstance(shape, Bitmap):
            canvas.bitmap(shape)
        else:
            canvas.figure(shape)
    return pygame.transform.smoothscale(canvas.surface, (width, height))


def pixels(scene: Scene, scale: float = 1) -> NDArray[np.uint8]:
    """Paint a scene at `scale` times its size, and return it as an RGB array."""
    surface = paint(scene, scale)
    flat = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
    return flat.reshape(surface.get_height(), surface.get_width(), 3).copy()


def animate(record: Record, viewer: int | None = None, scale: float = 0.75) -> bytes:
    """Return a GIF of a game, as the seat `viewer` saw it, or by default an onlooker."""
    if len(record.moves) > MAX_MOVES:
        raise InputError(
            f"a GIF holds at most {MAX_MOVES:,} moves, and this game has {len(record.moves):,}"
        )
    positions = list(record.positions())

    def picture(index: int) -> Image.Image:
        state, last = positions[index]
        return Image.fromarray(pixels(frame(state, viewer, last), scale))

    # With one palette for the whole game, a frame stores only the pixels that change.
    samples = sorted({(len(positions) - 1) * eighth // 8 for eighth in range(9)})
    sheet = Image.fromarray(np.vstack([np.asarray(picture(index)) for index in samples]))
    palette = sheet.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    frames = (
        picture(index).quantize(palette=palette, dither=Image.Dither.NONE)
        for index in range(len(positions))
    )
    durations = [_FIRST_MS] + [_MOVE_MS] * len(record.moves)
    durations[-1] = _LAST_MS
    out = io.BytesIO()
    next(frames).save(
        out, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, optimize=True
    )
    return out.getvalue()
