"""Random numbers (SplitMix64), whose whole generator is one integer kept beside the game."""

import hashlib
import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ludotheque.jit.bits import wrapped
from ludotheque.jit.compiler import Floats, Ints, Kernels, rule
from ludotheque.jit.fields import Fields
from ludotheque.support.options import whole_number

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER, _SECOND_MIXER = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)

FRACTION_BITS = 53
UNSETTLED = 1 << 62

# One seed gives unrelated generators for these purposes, so that agents never disturb the dice.
DICE, CHOICES, OPENINGS = range(3)


@rule
def _mix(word):  # type: ignore[no-untyped-def]  # a uint64, or an array of them
    word = (word ^ (word >> np.uint64(30))) * _FIRST_MIXER
    word = (word ^ (word >> np.uint64(27))) * _SECOND_MIXER
    return word ^ (word >> np.uint64(31))


@rule
def scramble(value: int) -> int:
    """Hash an integer, so that each bit of the result depends on all of its bits."""
    return wrapped(_mix(np.uint64(np.int64(wrapped(value)))))  # type: ignore[no-untyped-call]


@rule
def _advance(generator: int) -> int:
    return wrapped(np.uint64(np.int64(generator)) + _GOLDEN)  # type: ignore[arg-type]


@rule
def _below(generator: int, limit: int) -> int:
    return ((scramble(generator) & 0xFFFFFFFF) * limit) >> 32


@rule
def draw(state: Fields, limit: int) -> int:
    """Return a random number from 0 to `limit` - 1. All chance in a game must come from this."""
    state.dice = _advance(state.dice)
    return _below(state.dice, limit)


@rule
def draw_weighted(state: Fields, outcomes: int) -> int:
    """Begin to draw one of some `outcomes` whose probabilities differ.

    In play it returns a fraction from 0 to 1, as minus one less its first FRACTION_BITS bits. When
    outcomes are being listed, it returns the index of one, or UNSETTLED if the rules should stop.
    The caller then gives the probability of that outcome to `weigh_outcome`.
    """
    state.dice = _advance(state.dice)
    return -1 - (scramble(state.dice) & ((1 << FRACTION_BITS) - 1))


@rule
def weigh_outcome(state: Fields, outcomes: int, probability: float) -> None:
    """Report the probability of what `draw_weighted` chose. Only exact methods listen."""


@rule
def draw_from(rngs: Ints, index: int, limit: int) -> int:
    """A number from 0 to `limit` - 1, from a generator outside the game."""
    rngs[index] = _advance(rngs[index])
    return _below(rngs[index], limit)


@rule
def split(rngs: Ints, index: int) -> int:
    """A new generator, drawn from this one."""
    rngs[index] = _advance(rngs[index])
    return scramble(rngs[index])


def split_each(rngs: Ints) -> Ints:
    """For Python: a new generator from each of these."""
    generators = rngs.view(np.uint64)
    generators += _GOLDEN
    mixed: Ints = _mix(generators).view(np.int64)  # type: ignore[no-untyped-call]
    return mixed


def fractions(rngs: Ints, rows: Ints) -> Floats:
    """For Python: a number strictly between 0 and 1 from each of these generators."""
    generators = rngs.view(np.uint64)
    generators[rows] += _GOLDEN
    drawn: Floats = ((_mix(generators[rows]) >> np.uint64(32)) + 0.5) / 2**32  # type: ignore[no-untyped-call]
    return drawn


def weighted_choice(weights: NDArray[Any], uniforms: Floats) -> Ints:
    """An index for each of `uniforms`, with chances in proportion to its row of `weights`.

    The `uniforms` come from `fractions`. A single row of `weights` serves them all.
    """
    running = weights.cumsum(axis=-1)
    drawn: Ints = (running < uniforms[:, None] * running[..., -1:]).sum(axis=1)
    return drawn


def hashed_seed(text: object) -> int:
    """A seed below 2**48, far from those of neighbouring texts."""
    return int.from_bytes(hashlib.sha256(str(text).encode()).digest()[:6])


def check_seed(seed: object) -> int:
    """The seed as an integer; a fresh one for None."""
    return secrets.randbits(63) if seed is None else whole_number("seed", seed, 0, None)


@rule
def _seeded(seed, purpose):  # type: ignore[no-untyped-def]  # as for _mix
    return _mix(_mix(seed + _GOLDEN) + np.uint64(purpose))  # type: ignore[no-untyped-call]


def generators(seed: object, count: int, purpose: int) -> Ints:
    """The generators of seeds `seed`, `seed` + 1, and so on."""
    seeds = np.arange(count, dtype=np.uint64) + np.uint64(check_seed(seed) % 2**64)
    mixed: Ints = _seeded(seeds, purpose)  # type: ignore[no-untyped-call]
    return mixed.view(np.int64)


def _one_generator(high: int, low: int) -> int:
    seed = np.uint64(high) << np.uint64(32) | np.uint64(low)
    return np.int64(_seeded(seed, DICE))  # type: ignore[return-value,no-untyped-call]


def dice_for(kernels: Kernels, seed: object) -> int:
    """The dice of one game: `generators(seed, 1, DICE)[0]`, without NumPy's overhead."""
    dice: int = kernels[_one_generator](*divmod(check_seed(seed) % 2**64, 2**32))
    return dice
