"""What the compiler tells the user: a mistake in a rule, or the reason for a wait."""

import dis
import linecache
import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from ludotheque.support.errors import RulesError

_NUMBA, _PACKAGE = Path(numba.__file__).parent, Path(__file__).parent.parent
_LONGEST_CAUSE = 300
_ALLOCATION = "compiled rules cannot make an array, a list or a text; use a row of the state"
# What Numba says, and what an author needs to hear. The first that matches is taken.
_CAUSES = (
    (r"(?s)Untyped global name '(\w+)'.*?<class 'function'>", r"\1 needs the @rule decorator"),
    (
        r"(?s)Untyped global name '(\w+)'.*?<class '([\w.]+)'>",
        r"compiled rules cannot read \1, a \2; use a number, a tuple or a NumPy array",
    ),
    (r"NameError: (name '\w+' is not defined)", r"\1"),
    (r"Unknown attribute '(\w+)' of type State", r"the state has no field '\1'"),
    (r"NRT required but not enabled|Only accept returning of array", _ALLOCATION),
    (r"(?s)No implementation of .*?>>> ([^\n]*)", r"compiled code cannot do \1"),
    (r"(?m)^(?!Failed in )\S.*", r"\g<0>"),
)


class _Failures(event.Listener):  # type: ignore[misc]
    """The functions that failed to compile, innermost first, each with its error."""

    def __init__(self) -> None:
        self.found: list[tuple[Any, BaseException]] = []

    def on_start(self, happening: Any) -> None:
        pass

    def on_end(self, happening: Any) -> None:
        code = happening.data["dispatcher"].py_func.__code__
        # The public `is_failed` is inverted. Without this private one, Numba's report stands.
        details = getattr(happening, "_exc_details", None)
        if not details:  # any earlier failure was a try with other types
            self.found = [each for each in self.found if each[0] is not code]
        elif not Path(code.co_filename).is_relative_to(_NUMBA):
            self.found.append((code, details[1]))


def _cause(error: BaseException) -> str:
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    for pattern, plain in _CAUSES:
        if found := re.search(pattern, text):
            return re.sub(r"State\((\w+)_\w{16}\)", r"\1", found.expand(plain))[:_LONGEST_CAUSE]
    return type(error).__name__


def _misspelt_field(error: BaseException, code: Any) -> tuple[int, str] | None:
    """Numba lets a bare KeyError out for a field that a record lacks."""
    for step in dis.get_instructions(code) if isinstance(error, KeyError) else ():
        if step.opname.endswith("_ATTR") and error.args == (step.argval,) and step.positions:
            return step.positions.lineno or 0, f"the state has no field {step.argval!r}"
    return None


def _line_of(error: BaseException, code: Any) -> int:
    place = getattr(error, "loc", None)
    if getattr(place, "filename", None) == code.co_filename:
        return int(getattr(place, "line", 0))
    named = re.search(rf"{re.escape(code.co_filename)} \((\d+)\)", str(error))
    return int(named[1] if named else code.co_firstlineno)


@contextmanager
def explaining_mistakes() -> Iterator[None]:
    """Turn a failure to compile a user's function into a RulesError. Ours keep Numba's report."""
    failures = _Failures()
    try:
        with event.install_listener("numba:compile", failures):
            yield
    except Exception:
        theirs = [
            (code, error)
            for code, error in failures.found
            if not Path(code.co_filename).is_relative_to(_PACKAGE)
        ]
        if not theirs:
            raise
        code, error = theirs[0]
        line, cause = _misspelt_field(error, code) or (_line_of(error, code), _cause(error))
        source = linecache.getline(code.co_filename, line).strip()
        place = f"{code.co_filename}, line {line}, in {code.co_name}"
        raise RulesError(f"{place}: {cause}" + (f"\n    {source}" if source else "")) from None


_PATIENCE_SECONDS = 2.0
_log = logging.getLogger("ludotheque.compiler")


class _Notice(event.Listener):  # type: ignore[misc]
    """It adds up the time spent on kernels. Numba sends no event for one that is in the cache."""

    waited = since = 0.0

    def on_start(self, _: Any) -> None:
        before, now = self.waited, time.perf_counter()
        self.waited, self.since = before + now - self.since, now
        if before <= _PATIENCE_SECONDS < self.waited:
            _log.warning(
                "ludotheque: compiling code for its first use, which can take half a minute"
            )

    on_end = on_start


_notice = _Notice()


@contextmanager
def announcing_long_waits() -> Iterator[None]:
    """Log a warning, once in a process, when compiling in such blocks has become a wait."""
    _notice.since = time.perf_counter()
    with event.install_listener("numba:compile", _notice):
        yield


_reported: set[str] = set()


def warn_once(problem: str, cause: Exception) -> None:
    """Log a `problem` of the compiler that costs the user time, once in a process."""
    if problem not in _reported:
        _reported.add(problem)
        first_line = str(cause).partition("\n")[0]
        _log.warning("ludotheque: %s (%s: %s)", problem, type(cause).__name__, first_line)
