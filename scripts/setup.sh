# Sourced by the other scripts: makes a virtual environment with the given extras, and enters it.
# Usage: . scripts/setup.sh; set_up FOLDER EXTRAS
# With LUDOTHEQUE_PINNED=1, it fails where it would fall back from the pins to the ranges.

install_into() {
    local python=$1 pip
    shift
    pip=("$python" -m pip install --quiet)
    # Wheels only: a pin with no wheel must fail at once, not after compiling LLVM.
    # rlcard has none, and is plain Python.
    "${pip[@]}" --only-binary :all: --no-binary rlcard --constraint constraints.txt "$@" && return
    [ -z "${LUDOTHEQUE_PINNED:-}" ] || return 1
    echo "The tested versions in constraints.txt cannot be installed with this Python on this" \
        "system. Falling back to the ranges in pyproject.toml." >&2
    "${pip[@]}" --prefer-binary "$@" || {
        echo "The ranges cannot be installed either; see docs/installing.md." >&2
        return 1
    }
}

programs_of() {
    if [ -d "$1/Scripts" ]; then echo "$1/Scripts"; else echo "$1/bin"; fi
}

set_up() {
    local folder=$1 extras=$2 stamp
    stamp="$folder/installed-$(cat pyproject.toml constraints.txt <(echo "$extras") | cksum | tr ' ' -)"
    if [ ! -e "$stamp" ]; then
        echo "Installing Ludothèque [$extras] into $folder" >&2
        "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
            echo "Python 3.11 or newer is needed; name one with PYTHON=..." >&2
            return 1
        }
        "${PYTHON:-python3}" -m venv "$folder" || return 1
        # Torch goes first, or pip may pick a far larger build for whatever depends on it.
        if [[ ,$extras, == *,train,* ]]; then
            install_into "$(programs_of "$folder")/python" torch || return 1
        fi
        install_into "$(programs_of "$folder")/python" --editable ".[$extras]" || return 1
        touch "$stamp"
    fi
    . "$(programs_of "$folder")/activate"
}
