"""The flat block of memory that holds one game, described by a class of annotations."""

import ctypes
import hashlib
from collections.abc import Callable, MutableSequence
from functools import cache
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numpy as np
from numba import from_dtype, types
from numba.extending import models, register_model
from numpy.typing import NDArray

from ludotheque.support.errors import RulesError, place_of

MAX_PLAYERS = 6
NOBODY = -1

# Values of `status`.
PLAYING, TERMINATED, FORFEITED, TRUNCATED = range(4)

# Rows inside a state. The length comes last: `Annotated[IntRow, 4]`.
IntRow = Annotated[MutableSequence[int], ctypes.c_int64]
ByteRow = Annotated[MutableSequence[int], ctypes.c_int8]
IndexRow = Annotated[MutableSequence[int], ctypes.c_uint8]  # Numba need not test these for < 0
FloatRow = Annotated[MutableSequence[float], ctypes.c_double]


class Fields:
    """The base class of a game's state. Declare your own fields in a subclass.

    A field is a 64-bit `int` or `float`, or an array such as `Annotated[ByteRow, 42]`. Store the
    options that the rules need as fields too. The rules may read `players`. They set `player`, who
    is to act; `legal`, which has a bit for each action; and `mid_move`, while a move is unfinished.
    """

    dice: int  # the generator behind all chance; first, so that fingerprints can skip it
    players: int
    player: int  # who is to act
    status: int
    winner: int
    mid_move: int  # the last action began a move without finishing it
    preset: int  # the start is a given position, which `deal` must leave alone
    rewards: Annotated[FloatRow, MAX_PLAYERS]  # for the last action
    returns: Annotated[FloatRow, MAX_PLAYERS]
    legal: Annotated[IntRow, 2]  # a bit for each action; redeclare it for more than 128


F = TypeVar("F", bound=Fields)
T = TypeVar("T")


class StateType(types.Record):  # type: ignore[misc]
    """Numba's type for one game's state.

    A plain record is named in machine code by a counter of the compiling process. Two games
    cached by different processes could then share a symbol, and one would run the other's rules.
    """

    def __init__(self, owner: str, record: Any) -> None:
        self.owner = owner
        members = [
            (name, {"type": field.type, "offset": field.offset})
            for name, field in record.fields.items()
        ]
        super().__init__(members, record.size, aligned=True)
        self.name = f"State({owner})"

    def __repr__(self) -> str:  # Numba asks often, and would list every field
        return str(self.name)

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.owner, ()


register_model(StateType)(models.RecordModel)


class Bundle(types.NamedTuple):  # type: ignore[misc]
    """The type of a named tuple of arguments, which is passed whole and not field by field."""


@register_model(Bundle)
class _BundleModel(models.TupleModel):  # type: ignore[misc]
    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


def _once_for_each_class(function: Callable[[type], T]) -> Callable[[type], T]:
    return cache(function)  # typed anew, since mypy doubts that a class is hashable


@_once_for_each_class
def structure(fields: type) -> Any:
    """The ctypes class through which Python reads and writes these `fields`."""
    members: list[tuple[str, Any]] = []
    for name, hint in get_type_hints(fields, include_extras=True).items():
        match getattr(hint, "__metadata__", None):
            case None if hint in (int, float):
                members.append((name, ctypes.c_int64 if hint is int else ctypes.c_double))
            case (type() as item, int(length)) if length > 0:
                members.append((name, cast(Any, item) * length))
            case _:
                raise RulesError(
                    f"{place_of(fields)}: the field {name!r} of {fields.__name__} must be an int, "
                    "a float, or a row with its length, such as Annotated[ByteRow, 42]"
                )
    # With no slots, a misspelt field is an error rather than a new attribute.
    return type(fields.__name__, (ctypes.Structure,), {"_fields_": members, "__slots__": ()})


@_once_for_each_class
def layout(fields: type) -> np.dtype[np.void]:
    """Each field's name, kind and place."""
    described: np.dtype[np.void] = np.dtype(structure(fields))
    return described


def state_type(fields: type, owner: str) -> StateType:
    """The type of these fields under the rules that `owner` names."""
    return StateType(owner, from_dtype(layout(fields)))


def array_type(record: type) -> Any:
    """The type of a kernel's array of these records. Their annotations name their fields."""
    digest = hashlib.sha256(str(layout(record)).encode()).hexdigest()
    return types.Array(state_type(record, f"{record.__name__}_{digest[:16]}"), 1, "C")


def new_records(record: type, count: int, make: Callable[..., Any] = np.empty) -> Any:
    """An array of the type `array_type(record)`. By default, its fields are not yet set."""
    return make(count, layout(record))


def allocate(fields: type[Fields], count: int) -> NDArray[np.void]:
    """Zeroed states. They are opaque bytes to NumPy, which copies and pickles those fastest."""
    return np.zeros(count, dtype=f"V{ctypes.sizeof(structure(fields))}")


def view(fields: type[F], states: NDArray[np.void]) -> F:
    """Read and write the first state of an array from Python, by field name."""
    return cast(F, structure(fields).from_buffer(states.view(np.uint8).data))
