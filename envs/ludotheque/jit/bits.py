"""Sets of squares or actions held as the bits of 64-bit integers."""

from collections.abc import Callable, Iterable, MutableSequence, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from ludotheque.jit.compiler import Bytes, rule
from ludotheque.jit.interpreter import intrinsic_or

COUNTER_BITS = 16
# Vector stores then add a plain one, which Numba can check.
_BOUNDS_CHECKED = bool(config.BOUNDSCHECK)
_WORD = ir.IntType(64)
_ZERO_IS_DEFINED = ir.IntType(1)(0)
_NOT_NEGATIVE = 0xFFFF  # an index masked with this spares Numba its test for counting from the end
_ALL_BITS = (1 << 64) - 1
OfWord = Callable[[int], int]


def _compiles_to(emit: Callable[[Any, Any], Any]) -> Callable[[OfWord], OfWord]:
    """Compiled code gets what `emit(builder, word)` builds; notation runs the Python body."""

    def register(function: OfWord) -> OfWord:
        type_callable(function)(lambda context: lambda word: types.int64(types.int64))
        lower_builtin(function, types.int64)(lambda _, builder, __, args: emit(builder, args[0]))
        return function

    return register


@_compiles_to(lambda builder, word: word)
def wrapped(word: int) -> int:
    """`word` as compiled code holds it: its lowest 64 bits, of which the highest is the sign."""
    return ((int(word) + (1 << 63)) & _ALL_BITS) - (1 << 63)


@_compiles_to(lambda builder, word: builder.ctpop(word))
def count_bits(word: int) -> int:
    """Return how many of the 64 bits are set."""
    return (int(word) & _ALL_BITS).bit_count()


@_compiles_to(lambda builder, word: builder.cttz(word, _ZERO_IS_DEFINED))
def lowest_bit(word: int) -> int:
    """Return the index of the lowest set bit, or 64 if there is none."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


@_compiles_to(lambda builder, word: builder.ctlz(word, _ZERO_IS_DEFINED))
def leading_zeros(word: int) -> int:
    """Return how many of the 64 bits lie above the highest set bit."""
    return 64 - (int(word) & _ALL_BITS).bit_length()


@_compiles_to(lambda builder, word: builder.bitreverse(word))
def reverse_bits(word: int) -> int:
    """Return the 64 bits in the opposite order."""
    return wrapped(int(f"{int(word) & _ALL_BITS:064b}"[::-1], 2))


# Numba's own subtraction must not overflow, which `word - 1` does when only the top bit is set.
@_compiles_to(lambda builder, word: builder.and_(word, builder.sub(word, _WORD(1))))
def without_lowest(word: int) -> int:
    """Return the word with its lowest set bit cleared."""
    return wrapped(int(word) & (int(word) - 1))


def _spreader(width: int) -> Callable[[Bytes, int, int], None]:
    """A function that stores `width` bits as as many bytes, in one vector instruction."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out, offset, bits = args
        start = builder.gep(
            context.make_array(signature.args[0])(context, builder, out).data, [offset]
        )
        flags = builder.bitcast(
            builder.trunc(bits, ir.IntType(width)), ir.VectorType(ir.IntType(1), width)
        )
        vector = ir.VectorType(ir.IntType(8), width)
        builder.store(builder.zext(flags, vector), builder.bitcast(start, vector.as_pointer()), 1)

    def typer(typing_context: Any, out: Any, offset: Any, bits: Any) -> Any:
        return types.void(out, types.int64, types.int64), emit

    def in_python(out: Bytes, offset: int, bits: int) -> None:
        for index in range(width):
            out[offset + index] = int(bits) >> index & 1

    return intrinsic_or(in_python, typer)


_spread_8, _spread_16, _spread_32, _spread_64 = map(_spreader, (8, 16, 32, 64))


@rule
def write_bits(out: Bytes, offset: int, bits: int, count: int) -> int:
    """Write the lowest `count` bits (1 to 64) as zeros and ones, from `out[offset]` on.

    It returns the offset that follows them.
    """
    if _BOUNDS_CHECKED:
        out[offset + count - 1] = 0
    if count == 64:
        _spread_64(out, offset, bits)
    elif count >= 32:
        _spread_32(out, offset, bits)
        _spread_32(out, offset + count - 32, bits >> (count - 32))
    elif count >= 16:
        _spread_16(out, offset, bits)
        _spread_16(out, offset + count - 16, bits >> (count - 16))
    elif count >= 8:
        _spread_8(out, offset, bits)
        _spread_8(out, offset + count - 8, bits >> (count - 8))
    else:
        for index in range(count):
            out[offset + index] = (bits >> index) & 1
    return offset + count


@rule
def write_plane(out: Bytes, offset: int, bits: int, count: int) -> int:
    """A quicker `write_bits` for a count that varies. It writes 64 entries, so more must follow."""
    if _BOUNDS_CHECKED:
        out[offset + 63] = 0
    _spread_64(out, offset, bits)
    return offset + count


@rule
def write_counter(out: Bytes, offset: int, value: int) -> int:
    """Write a number as 16 binary digits, lowest first, from `out[offset]` on.

    A number above 65,535 is written as 65,535. It returns the offset that follows the digits.
    """
    return write_bits(out, offset, min(value, (1 << COUNTER_BITS) - 1), COUNTER_BITS)


def _nth_bit_anywhere(bits: int, rank: int) -> int:
    """The index of the set bit of `bits` that has `rank` set bits below it."""
    index = 0
    for halving in range(6):
        width = 32 >> halving
        below = count_bits((bits >> index) & ((1 << width) - 1))
        beyond = rank >= below
        index += width * beyond
        rank -= below * beyond
    return index


def _nth_bit(typing_context: Any, bits: Any, rank: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if "+bmi2" not in context.codegen().magic_tuple()[2]:
            return context.compile_internal(builder, _nth_bit_anywhere, signature, args)
        kind = ir.FunctionType(_WORD, [_WORD, _WORD])
        deposit = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pdep.64")
        bit = builder.call(deposit, [builder.shl(_WORD(1), args[1]), args[0]])
        return builder.cttz(bit, _ZERO_IS_DEFINED)

    return types.int64(types.int64, types.int64), emit


nth_bit = intrinsic_or(_nth_bit_anywhere, _nth_bit)  # recent x86 has an instruction for it


def _bytes_equal_in_python(row: Sequence[int], offset: int, value: int) -> int:
    return wrapped(bits_of(index for index in range(64) if row[offset + index] == value))


def _bytes_equal(typing_context: Any, row: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, first = ir.VectorType(ir.IntType(8), 64), ir.IntType(32)(0)
        start = builder.gep(context.make_array(row)(context, builder, args[0]).data, [args[1]])
        loaded = builder.load(builder.bitcast(start, vector.as_pointer()), align=1)
        byte = builder.insert_element(vector(None), builder.trunc(args[2], vector.element), first)
        wanted = builder.shuffle_vector(byte, byte, ir.VectorType(first.type, 64)(None))
        return builder.bitcast(builder.icmp_signed("==", loaded, wanted), _WORD)

    return types.int64(row, types.int64, types.int64), emit


# A bit for each of the 64 bytes from `row[offset]` on that equals `value`.
bytes_equal = intrinsic_or(_bytes_equal_in_python, _bytes_equal)


@rule
def has_bit(words: MutableSequence[int], index: int) -> bool:
    """Return whether a bit is set in a row of 64-bit words, such as `state.legal`."""
    index = wrapped(index)
    return (words[index >> 6 & _NOT_NEGATIVE] >> (index & 63)) & 1 != 0


@rule
def set_bit(words: MutableSequence[int], index: int) -> None:
    """Set a bit in a row of 64-bit words, such as `state.legal`."""
    index = wrapped(index)
    words[index >> 6] |= wrapped(1 << (index & 63))


def bits_of(indices: Iterable[int]) -> int:
    """Return the integer in which these bits are set. Compiled rules cannot call this."""
    return sum(1 << index for index in set(indices))


def indices_of(bits: int) -> list[int]:
    """Return the indices of an integer's set bits. Compiled rules cannot call this.

    A negative number is read as 64-bit two's complement.
    """
    return [index for index in range(64 if bits < 0 else bits.bit_length()) if bits >> index & 1]
