"""The system's Chromium and Firefox, headless and kept off the network."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from html import escape

import pytest

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
# The width and the height of a window, and the least width of a square board in it.
WINDOWS = [
    (320, 568, 255),
    (360, 740, 320),
    (568, 320, 230),
    (844, 390, 290),
    (760, 900, 360),
    (900, 500, 400),
    (1024, 768, 420),
    (1093, 614, 370),
    (1366, 650, 400),
    (1920, 1080, 600),
]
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


def boards_in_firefox(pages, folder):
    """The width of `#board` in each of the `pages`, for each of the WINDOWS.

    Playwright cannot drive Debian's Firefox, so a page of frames measures itself and prints that.
    """
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on the PATH")
    frames = (
        f'<iframe width={width} height={height} srcdoc="{escape(page)}"></iframe>'
        for page in pages
        for width, height, _ in WINDOWS
    )
    measure = """onload = () => dump(`widths ${JSON.stringify(Array.from(window, (frame) =>
        frame.document.getElementById("board").getBoundingClientRect().width))}\\n`)"""
    harness = folder / "frames.html"
    harness.write_text(f"<meta charset=utf-8>{''.join(frames)}<script>{measure}</script>", "utf-8")
    settings = ("browser.dom.window.dump.enabled", "network.dns.disabled")
    (folder / "user.js").write_text("".join(f'user_pref("{it}", true);\n' for it in settings))
    command = [firefox, "--headless", "--no-remote", "--profile", folder]
    command += ["--screenshot", folder / "shot.png", "--window-size=100,100", harness.as_uri()]
    environment = {**os.environ, "HOME": str(folder)}
    printed = subprocess.run(command, capture_output=True, text=True, timeout=240, env=environment)
    widths = json.loads(re.search(r"widths (.*)", printed.stdout)[1])
    return [widths[at : at + len(WINDOWS)] for at in range(0, len(widths), len(WINDOWS))]
