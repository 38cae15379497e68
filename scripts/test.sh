#!/usr/bin/env bash
# Installs into .venv (or $VENV) and runs the tests. Arguments go to pytest, in place of them all.
# With --quick, it runs only those that are not marked slow.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/setup.sh
if ! set_up "${VENV:-.venv}" train,render,ray,openspiel,onnx,web,dev; then
    [ -z "${LUDOTHEQUE_PINNED:-}" ] || exit 1
    echo "Trying without Ray, which is late to new Pythons. Sweeps will not be tested." >&2
    set_up "${VENV:-.venv}" train,render,openspiel,onnx,web,dev
    export PYTEST_ADDOPTS="--ignore tests/test_sweep.py ${PYTEST_ADDOPTS:-}"
fi
[ "${1:-}" != --quick ] || exec pytest --quiet --numprocesses 2 -m "not slow" "${@:2}"
[ $# -eq 0 ] || exec pytest "$@"

# Compiled code checks no index, so the tests that feed it damaged input run with checks on.
NUMBA_BOUNDSCHECK=1 pytest --quiet --numprocesses 2 tests/test_properties.py
pytest --quiet --numprocesses 2 --dist worksteal --ignore tests/test_properties.py
