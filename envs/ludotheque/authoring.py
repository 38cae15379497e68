"""All that the author of a game needs, `Game`, `register` and `InputError` included.

Its types and constants are:

- `IntRow`, `ByteRow`, `IndexRow` and `FloatRow`: rows in a state, of 64-bit integers, signed bytes,
  unsigned bytes and floats. Give the length: `Annotated[ByteRow, 42]`.
- `Bytes`: the array that `observe` fills.
- `Paint`: the function that `board_text` is given to colour a text as a player's.
- `NOBODY`: the `winner` of a game without one.
- `NO_CLOCK`: what `moves_left` returns where no counter runs.
- `COUNTER_BITS`: how many entries `write_counter` writes.
- `BOARD_SIZE`: the usual width and height of a `Scene`, in pixels.
"""

from ludotheque.core.chance import draw, scramble
from ludotheque.core.flow import count_legal, is_legal
from ludotheque.core.game import Game, Paint
from ludotheque.core.outcome import award, clear_legal, end_without_winner, truncate, win
from ludotheque.core.planes import PlaneLayout
from ludotheque.core.rules import NO_CLOCK, Rules
from ludotheque.core.symmetry import Symmetry
from ludotheque.drawing import palette
from ludotheque.drawing.scene import (
    BOARD_SIZE,
    LastMove,
    Pen,
    Scene,
    Side,
    Spot,
    arc,
    mix,
    rounded_box,
)
from ludotheque.games import register
from ludotheque.jit.bits import (
    COUNTER_BITS,
    bits_of,
    count_bits,
    has_bit,
    indices_of,
    leading_zeros,
    lowest_bit,
    reverse_bits,
    set_bit,
    without_lowest,
    write_bits,
    write_counter,
)
from ludotheque.jit.compiler import Bytes, large_rule, rule
from ludotheque.jit.fields import NOBODY, ByteRow, Fields, FloatRow, IndexRow, IntRow
from ludotheque.solving.solver import Oracle, Solver
from ludotheque.support import options
from ludotheque.support.errors import InputError, RulesError

__all__ = [
    "BOARD_SIZE",
    "COUNTER_BITS",
    "NOBODY",
    "NO_CLOCK",
    "ByteRow",
    "Bytes",
    "Fields",
    "FloatRow",
    "Game",
    "IndexRow",
    "InputError",
    "IntRow",
    "LastMove",
    "Oracle",
    "Paint",
    "Pen",
    "PlaneLayout",
    "Rules",
    "RulesError",
    "Scene",
    "Side",
    "Solver",
    "Spot",
    "Symmetry",
    "arc",
    "award",
    "bits_of",
    "clear_legal",
    "count_bits",
    "count_legal",
    "draw",
    "end_without_winner",
    "has_bit",
    "indices_of",
    "is_legal",
    "large_rule",
    "leading_zeros",
    "lowest_bit",
    "mix",
    "options",
    "palette",
    "register",
    "reverse_bits",
    "rounded_box",
    "rule",
    "scramble",
    "set_bit",
    "truncate",
    "win",
    "without_lowest",
    "write_bits",
    "write_counter",
]
