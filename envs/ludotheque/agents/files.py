"""Agents in Python files, such as `bob.py` or `bob.py:Bot`, each with its own helper modules."""

import importlib
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from ludotheque.support.errors import InputError, users_line
from ludotheque.support.files import read_bytes

_MOST_BYTES = 100_000_000
_IMPORTS = threading.RLock()  # `sys.modules` belongs to one file at a time


class AgentFile:
    """The Python file at `path`, and the `attribute` that was named in it, if any."""

    def __init__(self, path: Path, attribute: str | None = None) -> None:
        self.path, self.attribute = path, attribute
        self._folder = path.parent
        self._modules: dict[str, ModuleType] = {}  # its own, while they are out of `sys.modules`
        self._neighbours: set[str] = set()  # the modules that lie beside it

    @classmethod
    def named(cls, spec: object) -> "AgentFile | None":
        """The file that an agent's `spec` names, or None if it names no Python file."""
        text = os.fspath(spec) if isinstance(spec, str | os.PathLike) else ""
        parts = re.fullmatch(r"(.+\.py)(?::(\w+))?", text, re.IGNORECASE | re.DOTALL)
        return parts and cls(Path(os.path.abspath(os.path.expanduser(parts[1]))), parts[2])

    def __reduce__(self) -> tuple[Any, ...]:
        return AgentFile, (self.path, self.attribute)

    def __str__(self) -> str:
        return f"{self.path}:{self.attribute}" if self.attribute else str(self.path)

    def source(self) -> bytes:
        """The file's content."""
        return read_bytes(self.path, _MOST_BYTES)

    def load(self) -> ModuleType:
        """Run the file as a new module."""
        source, module = self.source(), ModuleType(f"_agent_file_{self.path.stem}")
        module.__file__, self._modules = str(self.path), {module.__name__: module}
        beside = {each.name.removesuffix(".py") for each in self._folder.iterdir()}
        self._neighbours = beside - sys.stdlib_module_names | {module.__name__}
        importlib.invalidate_caches()
        try:
            with self.imports():
                exec(compile(source, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            cause = f"{users_line(error)}{type(error).__name__}: {error}"
            raise InputError(f"cannot load {self.path}: {cause}") from error
        return module

    def helpers(self) -> list[Path]:
        """The other files of its folder that it has imported."""
        files = {getattr(module, "__file__", None) for module in self._modules.values()}
        return sorted({Path(file) for file in files if file} - {self.path})

    @contextmanager
    def imports(self) -> Iterator[None]:
        """Within the block, `import` looks beside the file first, as it does for a script.

        What it finds there is put away afterwards, so another file's helper may have the same name.
        """
        with _IMPORTS:
            loaded = self._neighbours & sys.modules.keys()
            hidden = _take_modules({name for name in loaded if self._is_hidden_by_own(name)})
            shared = self._neighbours & sys.modules.keys()
            sys.modules.update(self._modules)
            sys.path.insert(0, str(self._folder))
            try:
                yield
            finally:
                sys.path.remove(str(self._folder))
                new = self._neighbours & sys.modules.keys() - shared
                self._modules = _take_modules(set(filter(self._lies_beside, new)))
                sys.modules.update(hidden)

    def _lies_beside(self, name: str) -> bool:
        module = sys.modules[name]
        places = [*getattr(module, "__path__", ()), getattr(module, "__file__", None) or ""]
        return any(Path(place).parent == self._folder for place in places)

    def _is_hidden_by_own(self, name: str) -> bool:
        own = self._folder / f"{name}.py", self._folder / name / "__init__.py"
        is_ours = name.startswith("ludotheque")
        return not (is_ours or self._lies_beside(name)) and any(map(Path.exists, own))


def _take_modules(names: set[str]) -> dict[str, ModuleType]:
    """Remove these modules from `sys.modules`, with the modules inside them, and return them."""
    packages = tuple(f"{name}." for name in names if hasattr(sys.modules[name], "__path__"))
    inside = [name for name in list(sys.modules) if name.startswith(packages)] if packages else []
    return {name: sys.modules.pop(name) for name in (*names, *inside)}
