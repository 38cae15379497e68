#!/usr/bin/env bash
# Installs into .venv, trains a Dames policy and prints how it fares against a random player.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/setup.sh
set_up .venv train,render,openspiel
ludotheque train configs/quickstart.yaml "$@"
