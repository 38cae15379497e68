"""Writing an `.npz` file whose arrays need not fit in memory."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_BYTES_AT_ONCE = 1 << 20


class GrowingArrays:
    """Arrays that grow along their first axis, each in its own file in the `scratch` folder."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._blanks: dict[str, NDArray[Any]] = {}  # each has its array's type, and no rows
        self.lengths: dict[str, int] = {}

    def append(self, parts: Mapping[str, NDArray[Any]]) -> None:
        """Add each of `parts` to the array of its name. If it is interrupted, none of it counts."""
        for name, part in parts.items():
            self._blanks.setdefault(name, part[:0].copy())
            with (self._scratch / name).open("ab") as file:
                file.write(part.tobytes())
        self.lengths = {name: self.lengths.get(name, 0) + len(part) for name, part in parts.items()}

    def save(self, file: IO[bytes], others: Mapping[str, NDArray[Any]]) -> None:
        """Write these arrays and some small `others` to `file`, as `numpy.load` reads them."""
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in self.lengths:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    self._copy(name, entry)
            for name, array in others.items():
                with archive.open(f"{name}.npy", "w") as entry:
                    np.save(entry, array, allow_pickle=False)

    def _copy(self, name: str, entry: IO[bytes]) -> None:
        blank = self._blanks[name]
        shape = (self.lengths[name], *blank.shape[1:])
        header = {"descr": blank.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(entry, header)
        size = int(np.prod(shape)) * blank.itemsize
        with (self._scratch / name).open("rb") as source:
            for done in range(0, size, _BYTES_AT_ONCE):
                entry.write(source.read(min(_BYTES_AT_ONCE, size - done)))
