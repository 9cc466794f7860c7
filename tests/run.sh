#!/usr/bin/env bash
# Installs labelfix and its test tools into .venv, and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --no-compile --editable '.[dev,heic]'
PATH="$PWD/.venv/bin:$PATH" exec pytest -q "$@"
