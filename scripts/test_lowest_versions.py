"""Run the tests with the lowest version of each dependency that pyproject.toml allows.

python scripts/test_lowest_versions.py [PYTEST_ARGUMENT...]

Use the lowest Python too: the old releases have no wheels for newer ones.
"""

import subprocess
import sys
import tomllib

from environments import ROOT, python_with

EXTRAS = ("train", "render", "ray", "openspiel", "onnx", "web")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def lowest_pins() -> list[str]:
    extras = [line for extra in EXTRAS for line in PROJECT["optional-dependencies"][extra]]
    requirements = PROJECT["dependencies"] + extras
    if unbounded := [line for line in requirements if ">=" not in line]:
        sys.exit(f"pyproject.toml gives no lowest version of {', '.join(unbounded)}")
    # Torch stays at its pin, which `python_with` installs.
    return [line.replace(">=", "==") for line in requirements if not line.startswith("torch>")]


def main() -> int:
    pins = lowest_pins()
    print(*pins, flush=True)
    python = python_with("lowest", [*pins, *PROJECT["optional-dependencies"]["dev"]])
    # Old releases use what the newest releases of their own dependencies deprecate.
    pytest = [python, "-m", "pytest", "-W", "ignore::DeprecationWarning", *sys.argv[1:]]
    return subprocess.run(pytest, cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
