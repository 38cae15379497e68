"""A recorded game as an animated GIF."""

import io

import numpy as np
from PIL import Image

from ludotheque.core.record import Record
from ludotheque.display.frames import frame
from ludotheque.support.errors import InputError
from ludotheque.viewer.painter import pixels

MAX_MOVES = 2_000  # Pillow keeps every frame in memory
_COLOURS = 127  # and one more for what a frame leaves unchanged
_FIRST_MS, _MOVE_MS, _LAST_MS = 1000, 600, 3000


def animate(record: Record, viewer: int | None = None, scale: float = 0.75) -> bytes:
    """A GIF of a `record` for the seat `viewer`, or an onlooker, at `scale` times its size."""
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
