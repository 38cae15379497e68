"""This module has all that you need to write a game, including `Game`, `register` and `InputError`.

It also has these types and constants:

- `IntRow`, `ByteRow`, `IndexRow` and `FloatRow` declare an array in a state, of 64-bit integers,
  signed bytes, unsigned bytes or floats. Give its length, as in `Annotated[ByteRow, 42]`.
- `Bytes` is the type of the array that `observe` fills, and `Observation` is its type where the
  rules have `real_observations`.
- `Paint` is the type of the function with which `board_text` gives a text a player's colour.
- `NOBODY` is the `winner` of a game that has none.
- `NO_CLOCK` is what `moves_left` returns when no move counter is running.
- `COUNTER_BITS` is the number of entries that `write_counter` writes.
- `BOARD_SIZE` is the usual width and height of a `Scene`, in pixels.
"""

from ludotheque.core.boards import PlaneLayout, Symmetry
from ludotheque.core.chance import draw, scramble
from ludotheque.core.flow import (
    award,
    clear_legal,
    count_legal,
    end_without_winner,
    is_legal,
    truncate,
    win,
)
from ludotheque.core.game import Game, Paint
from ludotheque.core.rules import NO_CLOCK, Rules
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
from ludotheque.jit.compiler import Bytes, Observation, large_rule, rule
from ludotheque.jit.fields import NOBODY, ByteRow, Fields, FloatRow, IndexRow, IntRow
from ludotheque.render import palette
from ludotheque.render.scene import (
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
    "Observation",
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
