"""Where the cache lies."""

from pathlib import Path

import numba
import platformdirs
import pytest
from platformdirs.macos import MacOS

from ludotheque.jit.cache import cache_folder


@pytest.mark.parametrize(
    ("numba_folder", "xdg_folder", "expected"),
    [
        ("", "", Path.home() / "Library/Caches/ludotheque"),
        ("", "/xdg", Path("/xdg/ludotheque")),
        ("/numba", "/xdg", Path("/numba/ludotheque")),
    ],
)
def test_the_variables_come_before_the_platforms_custom(
    monkeypatch, numba_folder, xdg_folder, expected
):
    monkeypatch.setattr(platformdirs, "PlatformDirs", MacOS)
    monkeypatch.setattr(numba.config, "CACHE_DIR", numba_folder)
    monkeypatch.setenv("XDG_CACHE_HOME", xdg_folder)
    assert cache_folder() == expected
