# Sourced by the other scripts: makes a virtual environment with the given extras, and enters it.
# Usage: . scripts/setup.sh; set_up FOLDER EXTRAS

set_up() {
    local folder=$1 extras=$2 stamp
    stamp="$folder/installed-$(cat pyproject.toml constraints.txt <(echo "$extras") | cksum | tr ' ' -)"
    if [ ! -e "$stamp" ]; then
        echo "Installing Ludothèque [$extras] into $folder" >&2
        "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
            echo "Python 3.11 or newer is needed; name one with PYTHON=..." >&2
            return 1
        }
        "${PYTHON:-python3}" -m venv "$folder"
        # Torch goes first, or pip may pick a far larger build for whatever depends on it.
        "$folder/bin/python" -m pip install --quiet --constraint constraints.txt torch
        "$folder/bin/python" -m pip install --quiet --constraint constraints.txt --editable ".[$extras]"
        touch "$stamp"
    fi
    . "$folder/bin/activate"
}
