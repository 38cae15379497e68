"""A function frozen together with all that its machine code is made from.

A snapshot follows the function's bytecode to the rules, constants and tables that it reads,
wherever they were defined, a notebook included. Numba then compiles a copy that reads the frozen
values and has their digest in its name. So a digest always stands for the same machine code, even
if a constant changes later, or two helpers from different processes have the same name.
"""

import dis
import hashlib
import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

RULE_MARK = "compiled_with"  # the flags of a function whose own body is what gets compiled
# What these define is settled by their versions, which the cache's folder is named after.
_LIBRARIES = ("builtins", "math", "cmath", "operator", "_operator", "numpy", "numba", "llvmlite")
_OUR_PACKAGES = ("ludotheque", "ludotheque_training")
_PLAIN = (int, float, complex, str, bytes, type(None), type(...), slice, np.generic, np.dtype)
_IMPORTED_AT = time.time()

Reading = tuple[str, ...]  # an outer name, then the attributes taken from it

# Numba compiles each function object once, so equal snapshots share one.
_copies: dict[tuple[bytes, str, int], Any] = {}


class _UntraceableError(Exception):
    pass


@dataclass(frozen=True)
class Snapshot:
    """`digest` is random unless the snapshot `is_traced`, all the way down."""

    original: FunctionType
    values: dict[Reading, Any]
    jit_options: dict[str, Any] | None  # if it came from `numba.njit`
    digest: bytes
    is_traced: bool

    def function(self) -> FunctionType:
        """A plain function that reads the frozen values."""
        original, code = self.original, self.original.__code__
        # It belongs to this module, because loading machine code imports its function's module.
        names: dict[str, Any] = {"__name__": __name__}
        for (*modules, name), value in self.values.items():
            scope = names
            for module in modules:
                scope = vars(scope.setdefault(module, ModuleType(module)))
            scope[name] = value.callee() if isinstance(value, Snapshot) else value
        cells = tuple(CellType(names.get(name)) for name in code.co_freevars)
        copy = FunctionType(code, names, original.__name__, original.__defaults__, cells)
        copy.__qualname__ = f"{original.__name__}_{self.digest.hex()[:16]}"
        return copy

    def callee(self) -> Any:
        """The same, in the form that other compiled code can call."""
        code = self.original.__code__
        key = self.digest, code.co_filename, code.co_firstlineno
        if key not in _copies:
            flags = self.original.__dict__.get(RULE_MARK, {})
            jit = numba.jit(**self.jit_options) if self.jit_options else register_jitable(**flags)
            _copies[key] = jit(self.function())
        return _copies[key]


@cache
def file_digest(path: str) -> str | None:
    """The digest of a source file of ours; None if it may no longer be what was imported."""
    try:
        if _IMPORTED_AT < os.path.getmtime(path) <= time.time():
            return None
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return None


@cache
def _readings(code: CodeType) -> tuple[Reading, ...]:
    readings: list[Reading] = []
    is_open = False
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            readings.append((step.argval,))
            is_open = True
        elif is_open and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            readings[-1] += (step.argval,)
        elif step.opname != "EXTENDED_ARG":
            is_open = False
    inner = (_readings(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(dict.fromkeys([*readings, *(reading for each in inner for reading in each)]))


def _is_library(name: object) -> bool:
    return str(name).partition(".")[0] in _LIBRARIES


def _enclosed(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    empty = CellType()
    return {name: cell.cell_contents for name, cell in cells if cell != empty}


def _values_read(function: FunctionType) -> Iterator[tuple[Reading, Any]]:
    enclosed = _enclosed(function)
    for name, *attributes in _readings(function.__code__):
        scope = enclosed if name in enclosed else function.__globals__
        if name not in scope:  # a built-in, or a mistake for Numba to report
            continue
        reading, value = [name], scope[name]
        while isinstance(value, ModuleType) and not _is_library(value.__name__):
            if not attributes or not hasattr(value, attributes[0]):
                break
            reading.append(attributes.pop(0))
            value = getattr(value, reading[-1])
        yield tuple(reading), value


def _describe(value: Any) -> str:
    if isinstance(value, Snapshot) and value.is_traced:
        return value.digest.hex()
    if isinstance(value, Enum):
        return f"{value!r} {_describe(type(value))}"
    if isinstance(value, _PLAIN):
        return f"{type(value).__name__} {value!r}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({','.join(map(_describe, value))})"
    if isinstance(value, frozenset):
        return str(sorted(map(_describe, value)))
    if isinstance(value, np.ndarray):
        content = hashlib.sha256(value.tobytes()).hexdigest()
        return f"{value.dtype} {value.shape} {value.strides} {content}"
    if isinstance(value, CodeType):
        arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
        names = value.co_names, value.co_freevars, value.co_cellvars
        return _describe(
            (value.co_code, value.co_consts, value.co_exceptiontable, arguments, names)
        )
    if isinstance(value, type) and issubclass(value, Enum):
        return f"{value.__name__} {issubclass(value, int)} {dict(value.__members__)}"
    if isinstance(value, type) and issubclass(value, tuple):
        return f"{value.__name__} {getattr(value, '_fields', '')} {value.__new__.__defaults__}"
    if isinstance(value, ModuleType) and _is_library(value.__name__):
        return value.__name__
    return _describe_by_name(getattr(value, "_defn", value))  # an intrinsic has its definition


def _describe_by_name(value: Any) -> str:
    """A library's function, or one of ours that builds its own machine code."""
    if hasattr(value, "py_func"):  # Numba's, in a place where it cannot be copied
        raise _UntraceableError
    if isinstance(value, numba.types.Type):
        return str(value)
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    name = getattr(value, "__name__", None)
    if callable(value) and _is_library(module) and name:
        return f"{module}.{name}"
    is_ours = isinstance(value, FunctionType) and str(module).partition(".")[0] in _OUR_PACKAGES
    source = is_ours and RULE_MARK not in vars(value) and file_digest(value.__code__.co_filename)
    if not source:
        raise _UntraceableError
    return f"{module}.{name} {_describe_setting([*_enclosed(value).values()])} {source}"


def _describe_setting(value: Any) -> str:
    """What a generator of machine code was made with. Its own functions are in its file."""
    value = getattr(value, "_defn", value)
    if isinstance(value, FunctionType):
        others = [each for each in _enclosed(value).values() if not callable(each)]
        return f"{value.__qualname__} {_describe_setting(others)}"
    if isinstance(value, list | tuple):
        return str([*map(_describe_setting, value)])
    is_plain = _is_library(type(value).__module__) and not isinstance(value, np.ndarray)
    return str(value) if is_plain else _describe(value)


def _is_compiled_from_its_body(value: Any) -> bool:
    if isinstance(value, FunctionType):
        return RULE_MARK in vars(value)
    # From `numba.njit`, with no types of its own.
    is_open = getattr(value, "_can_compile", False) and not getattr(value, "locals", True)
    return is_open and isinstance(getattr(value, "py_func", None), FunctionType)


def take_snapshots(
    *functions: Callable[..., Any], substitutes: Mapping[Any, Any] | None = None
) -> list[Snapshot]:
    """Freeze these functions, which may be plain, rules, or from `numba.njit`.

    Where they call a rule that is a key of `substitutes`, the frozen ones call its value.
    """
    taken: dict[Any, Snapshot | None] = {}

    def freeze(value: Any) -> Any:
        if _is_compiled_from_its_body(value):
            value = (substitutes or {}).get(value, value)
            return take(value) or value  # None while it is being taken, if it recurses
        return value.copy(order="K") if isinstance(value, np.ndarray) else value

    def take(given: Any) -> Any:
        if given not in taken:
            taken[given] = None
            function = getattr(given, "py_func", given)
            options = dict(given.targetoptions) if given is not function else None
            values = {reading: freeze(value) for reading, value in _values_read(function)}
            flags = str([options, vars(function).get(RULE_MARK), function.__kwdefaults__])
            parts = function.__code__, function.__defaults__, flags, tuple(values.items())
            try:
                digest, is_traced = hashlib.sha256(_describe(parts).encode()).digest(), True
            except _UntraceableError:
                digest, is_traced = secrets.token_bytes(), False
            taken[given] = Snapshot(function, values, options, digest, is_traced)
        return taken[given]

    return [take(function) for function in functions]
