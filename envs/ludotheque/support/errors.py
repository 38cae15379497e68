"""The errors that bad input raises, and the wording that they share."""

import difflib
import importlib
import inspect
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE = Path(__file__).parent.parent
_command_flags: frozenset[str] | None = None  # of the running command, or None in a user's program


class InputError(ValueError):
    """An argument, option, position, move or file cannot be used. Nothing was changed."""


class IllegalActionError(InputError):
    """The rules forbid this action or move in this position."""


class RulesError(InputError):
    """A mistake in the code of a game. The message says where it is."""


class GaveUpError(RuntimeError):
    """A solver reached its limit of work without an answer."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


@dataclass(frozen=True)
class Setting:
    """A setting that a message names: a keyword in Python, and a flag on the command line.

    Its text is what the user would type. `Setting("encoding", "cp1250")` reads `--encoding cp1250`
    in a command, and `encoding='cp1250'` in Python. Without a `value`, it is the bare name.
    """

    name: str
    value: object = None

    @property
    def flag(self) -> str:
        """Its flag, such as `--max-moves`, or `--no-sample` for the value False."""
        return f"--{'no-' if self.value is False else ''}{self.name.replace('_', '-')}"

    @property
    def is_offered(self) -> bool:
        """Whether the user can give it: false in a command that lacks its flag."""
        return _command_flags is None or self.flag in _command_flags

    def __str__(self) -> str:
        if _command_flags is None or not self.is_offered:
            return self.name if self.value is None else f"{self.name}={self.value!r}"
        is_bare = self.value is None or isinstance(self.value, bool)
        return self.flag if is_bare else f"{self.flag} {self.value}"


def advice(text: str, setting: Setting) -> str:
    """The end of a message: "; " and `text`, with `setting` in place of its `{}`.

    It is empty in a command that does not take the setting.
    """
    return f"; {text.format(setting)}" if setting.is_offered else ""


@contextmanager
def command_with(flags: Iterable[str]) -> Iterator[None]:
    """Within the block, in every thread, settings are named as for a command with these `flags`."""
    global _command_flags
    before, _command_flags = _command_flags, frozenset(flags)
    try:
        yield
    finally:
        _command_flags = before


def shorten(value: object, limit: int = 200) -> str:
    """Quote a value for a message, with control characters escaped."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[:limit]}…"


def place_of(definition: Any) -> str:
    """The file and line of a class or function, as far as they are known."""
    if code := getattr(getattr(definition, "py_func", definition), "__code__", None):
        return f"{code.co_filename}, line {code.co_firstlineno}"
    try:
        return f"{inspect.getfile(definition)}, line {inspect.getsourcelines(definition)[1]}"
    except (OSError, TypeError):
        return f"in {getattr(definition, '__module__', 'a game')}"


def users_line(error: BaseException) -> str:
    """The start of a message: the last place in a user's own files that `error` came through."""
    libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(_PACKAGE) and "<frozen" not in frame.filename
    ]
    own = [each for each in frames if not any(map(Path(each.filename).is_relative_to, libraries))]
    last = (own or frames)[-1:]  # a packaged game lies among the libraries
    return "".join(f"{each.filename}, line {each.lineno}, in {each.name}: " for each in last)


def unknown(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """The error for a name that is not among the valid ones."""
    choices = [str(choice) for choice in valid]
    nearest = difflib.get_close_matches(str(name)[:100], choices, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return InputError(f"unknown {kind} {shorten(name)}{hint}; choose from: {', '.join(choices)}")


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a missing module in the block into an error that says which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the {extra!r} extra ({error.name} is not installed); "
            f'in a clone of Ludothèque, run: pip install ".[{extra}]"'
        ) from error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that needs an extra, or say how to install it."""
    with needing_extra(extra):
        return importlib.import_module(module)
