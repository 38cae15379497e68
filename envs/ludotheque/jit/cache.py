"""Compiled kernels on disk.

Numba's own cache watches only the file of the kernel, shares one index between all games and
trusts what it reads. This one names each file after all that its machine code was made from, checks
it for damage, and replaces it atomically. Any fault costs a compilation and nothing else, and the
user is told if it will do so in every run.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from ludotheque.jit.diagnostics import warn_once
from ludotheque.jit.snapshot import file_digest
from ludotheque.support.files import write_atomically

DIGEST_BYTES = hashlib.sha256().digest_size
_VERSIONS_KEPT = 12  # of one kernel of one game; each edit of the rules makes another
_NOT_CACHED = "compiled code cannot be cached, so every run will compile it again"
# These modules define types, or how they are compiled.
_SHAPE_ALL_CODE = ("fields.py", "lanes.py", "memory.py", "pipelines.py", "vectors.py")


def cache_folder() -> Path:
    """The folder in which machine code and solved tables are kept."""
    # platformdirs does not read XDG_CACHE_HOME on every system.
    if chosen := numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME"):
        return Path(chosen, "ludotheque")
    return platformdirs.user_cache_path("ludotheque", appauthor=False)


class KernelCache:
    """The file of one kernel of one game.

    `sources` is the digest of its sources, or None where that cannot be known.
    """

    def __init__(self, name: str, sources: bytes | None) -> None:
        self._name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[-150:]
        shared = [file_digest(str(Path(__file__).with_name(name))) for name in _SHAPE_ALL_CODE]
        self._sources = f"{sources!r} {shared}" if sources and all(shared) else None

    def _path(self, context: Any) -> Path:
        toolchain = (
            sys.version,
            numba.__version__,
            llvmlite.__version__,
            np.__version__,
            numba.config.BOUNDSCHECK,
            numba.config.OPT,
            context.codegen().magic_tuple(),
        )
        tag = hashlib.sha256(repr(toolchain).encode()).hexdigest()[:16]
        return cache_folder() / tag / f"{self._name}-{self._seal(b'').hex()[:16]}.kernel"

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(f"{self._name} {self._sources}".encode() + payload).digest()

    def load(self, context: Any) -> Any:
        """Return Numba's `CompileResult` of the stored kernel, or None if there is none to use."""
        try:
            stored = self._path(context).read_bytes() if self._sources else b""
            seal, payload = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
            if seal == self._seal(payload):
                from numba.core.compiler import CompileResult
                from numba.core.compiler_lock import global_compiler_lock
                from numba.core.runtime import rtsys

                with global_compiler_lock:
                    rtsys.initialize(context)  # Numba's own cache loads its whole compiler here
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except Exception as error:  # these hooks of Numba are private, and may have changed
            warn_once(_NOT_CACHED, error)
        return None

    def save(self, compiled: Any) -> None:
        """Store Numba's `CompileResult` of the kernel, unless it holds this process's addresses."""
        try:
            from numba.core.serialize import dumps

            if not self._sources or compiled.library.has_dynamic_globals:
                return
            payload = dumps(compiled._reduce())
            path = self._path(compiled.target_context)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self._seal(payload) + payload)
        except Exception as error:
            warn_once(_NOT_CACHED, error)
            return
        with contextlib.suppress(FileNotFoundError):  # another process may be pruning too
            versions = sorted(path.parent.glob(f"{self._name}-*"), key=os.path.getmtime)
            for outdated in versions[:-_VERSIONS_KEPT]:
                outdated.unlink()
