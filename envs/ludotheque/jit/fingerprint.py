"""A digest of all that a function's machine code is made from.

It follows the function's own bytecode to the rules, constants and tables that it reads, wherever
they were defined, a notebook included. Numba freezes those same values when it compiles.
"""

import dis
import hashlib
import weakref
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

RULE_MARK = "compiled_as"  # set on a function whose own body is what gets compiled
# What these define is settled by their versions, which the cache's folder is named after.
_LIBRARIES = ("builtins", "math", "cmath", "operator", "_operator", "numpy", "numba", "llvmlite")
_OUR_PACKAGES = ("ludotheque", "ludotheque_training")
_PLAIN = (int, float, complex, str, bytes, type(None), type(...), slice, np.generic, np.dtype, Enum)

# Numba compiles a rule once in a process, with the values that it read then.
_first_seen: weakref.WeakKeyDictionary[FunctionType, bytes] = weakref.WeakKeyDictionary()


class _UntraceableError(Exception):
    pass


@cache
def _file_digest(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        raise _UntraceableError from None


@cache
def _paths_read(code: CodeType) -> tuple[tuple[str, ...], ...]:
    """Each outer name that the code reads, with the attributes that it takes from it."""
    paths: list[tuple[str, ...]] = []
    is_open = False
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            paths.append((step.argval,))
            is_open = True
        elif is_open and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[-1] += (step.argval,)
        elif step.opname != "EXTENDED_ARG":
            is_open = False
    inner = (_paths_read(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(dict.fromkeys([*paths, *(path for each in inner for path in each)]))


def _values_read(function: FunctionType) -> Iterator[Any]:
    code = function.__code__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    enclosed = {name: cell.cell_contents for name, cell in cells}
    for name, *attributes in _paths_read(code):
        value = enclosed[name] if name in enclosed else function.__globals__.get(name)
        while attributes and isinstance(value, ModuleType):
            value = getattr(value, attributes.pop(0), None)
        yield value


class _Walk:
    def __init__(self) -> None:
        self._digests: dict[FunctionType, bytes] = {}

    def body(self, function: FunctionType) -> bytes:
        if function not in self._digests:
            self._digests[function] = b"itself"
            parts = (
                function.__code__,
                function.__defaults__,
                function.__dict__.get(RULE_MARK),
                tuple(_values_read(function)),
            )
            digest = self._digests[function] = hashlib.sha256(self._value(parts).encode()).digest()
            if _first_seen.setdefault(function, digest) != digest:
                raise _UntraceableError
        return self._digests[function]

    def _value(self, value: Any) -> str:
        if isinstance(value, _PLAIN):
            return f"{type(value).__name__} {value!r}"
        if isinstance(value, tuple):
            return f"{getattr(value, '_fields', '')}({','.join(map(self._value, value))})"
        if isinstance(value, frozenset):
            return str(sorted(map(self._value, value)))
        if isinstance(value, np.ndarray):
            content = hashlib.sha256(value.tobytes()).hexdigest()
            return f"{value.dtype} {value.shape} {value.strides} {content}"
        if isinstance(value, CodeType):
            shape = value.co_argcount, value.co_names, value.co_freevars, value.co_exceptiontable
            return self._value((value.co_code, value.co_consts, shape))
        if isinstance(value, type) and issubclass(value, tuple):
            return f"{value.__name__} {getattr(value, '_fields', '')}"
        if isinstance(value, FunctionType) and RULE_MARK in value.__dict__:
            return self.body(value).hex()
        if isinstance(getattr(value, "py_func", None), FunctionType):  # from numba.njit
            return f"{sorted(value.targetoptions.items())} {self.body(value.py_func).hex()}"
        return self._by_name(getattr(value, "_defn", value))  # an intrinsic has its definition

    def _by_name(self, value: Any) -> str:
        """A library's function, or one of ours that builds its own machine code."""
        module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
        package, name = str(module).partition(".")[0], getattr(value, "__name__", None)
        if callable(value) and package in _LIBRARIES:
            return f"{module}.{name or value}"
        if isinstance(value, FunctionType) and package in _OUR_PACKAGES:
            cells = (cell.cell_contents for cell in value.__closure__ or ())
            settings = tuple(each for each in cells if isinstance(each, _PLAIN))
            source = _file_digest(value.__code__.co_filename)
            return f"{module}.{name} {settings} {source}"
        raise _UntraceableError


def fingerprint(*functions: Any) -> bytes | None:
    """None if the functions read something that cannot be traced, or that has since changed."""
    walk = _Walk()
    try:
        bodies = [walk.body(getattr(each, "py_func", each)) for each in functions]
    except (_UntraceableError, AttributeError, ValueError, TypeError):
        return None
    return hashlib.sha256(b"".join(bodies)).digest()
