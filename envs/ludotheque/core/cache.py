"""Compiled kernels on disk.

Numba's own cache watches only the file of the kernel, shares one index between all games and
trusts what it reads. This one keeps a file for each kernel and game, checks it against the sources
and against damage, and replaces it atomically. Any fault costs a compilation and nothing else.
"""

import contextlib
import hashlib
import os
import pickle
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from ludotheque.core.files import write_atomically

DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR) / "ludotheque"
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(user_cache) / "ludotheque"


@cache
def _folder_digest(folder: Path) -> bytes:
    sources = sorted(folder.glob("*.py"))
    return hashlib.sha256(b"\0".join(source.read_bytes() for source in sources)).digest()


class KernelCache(NullCache):  # type: ignore[misc]
    """One kernel of one game, valid while the sources in the given folders stay the same."""

    def __init__(self, name: str, source_folders: Iterable[Path]) -> None:
        self._name = name
        self._sources = b"".join(_folder_digest(folder) for folder in sorted(set(source_folders)))

    def _path(self, context: Any) -> Path:
        # Installs and machines that share a home folder must not evict each other's kernels.
        toolchain = (
            __file__,
            sys.version,
            numba.__version__,
            np.__version__,
            numba.config.BOUNDSCHECK,
            context.codegen().magic_tuple(),
        )
        tag = hashlib.sha256(repr(toolchain).encode()).hexdigest()[:16]
        return cache_folder() / tag / f"{self._name}.kernel"

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._name.encode() + self._sources + payload).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path(context).read_bytes()
        except OSError:
            return None
        seal, payload = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
        if seal != self._seal(payload):
            return None
        context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        payload = dumps(compiled._reduce())
        path = self._path(compiled.target_context)
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self._seal(payload) + payload)
