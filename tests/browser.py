"""The system's Chromium, headless and kept off the network."""

import importlib.util
import os
import shutil
from contextlib import contextmanager

import pytest

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def chromium_path():
    return os.environ.get("LUDOTHEQUE_BROWSER") or next(
        filter(None, map(shutil.which, _NAMES)), None
    )


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_OFFLINE)
        try:
            yield browser
        finally:
            browser.close()


def require_browser():
    """Skip the test if no browser can be driven, or fail it if one was required."""
    give_up = pytest.fail if os.environ.get("LUDOTHEQUE_REQUIRE_BROWSER") else pytest.skip
    if not chromium_path():
        give_up("Chromium is not on the PATH")
    if not importlib.util.find_spec("playwright"):
        give_up("playwright is not installed")
