"""The usual tests, with the lowest version of each dependency that pyproject.toml allows.

Use the lowest Python too, since old releases have no wheels for newer ones. LUDOTHEQUE_TESTS may
hold other arguments for that pytest, such as "-m 'not slow'".
"""

import os
import shlex
import subprocess
import tomllib

import pytest

from tests.long.environments import ROOT, python_with

EXTRAS = ("train", "render", "ray", "openspiel", "onnx", "web", "pandas")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


@pytest.mark.timeout(7200)
def test_the_lowest_versions_work():
    extras = PROJECT["optional-dependencies"]
    requirements = PROJECT["dependencies"] + [line for name in EXTRAS for line in extras[name]]
    assert [line for line in requirements if ">=" not in line] == []
    # Torch stays at its pin, which `python_with` installs.
    pins = [line.replace(">=", "==") for line in requirements if not line.startswith("torch>")]
    python = python_with("lowest", [*pins, *extras["dev"]])
    # Old releases use what the newest releases of their own dependencies deprecate.
    command = [python, "-m", "pytest", "-W", "ignore::DeprecationWarning"]
    arguments = shlex.split(os.environ.get("LUDOTHEQUE_TESTS", ""))
    assert subprocess.run([*command, *arguments], cwd=ROOT).returncode == 0
