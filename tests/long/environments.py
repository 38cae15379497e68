"""Virtual environments for the tests that cannot share the developer's."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(os.environ.get("LUDOTHEQUE_VENVS", ROOT / ".venvs"))
TORCH = next(pin for pin in (ROOT / "constraints.txt").read_text().split() if "torch==" in pin)


def python_with(name: str, requirements: Sequence[str]) -> Path:
    """The interpreter of an environment that has this clone and these packages. It is kept."""
    folder = FOLDER / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    # In one command, so that pip finds versions that suit us both, or fails.
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, TORCH, "--editable", ROOT, *requirements], check=True)
    return python
