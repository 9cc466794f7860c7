#!/usr/bin/env bash
# Installs labelfix and its test tools into .venv, and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --no-compile --editable '.[dev,heic]'
# Two processes of one thread each are quicker than one of two, on inputs this small.
PATH="$PWD/.venv/bin:$PATH" OMP_NUM_THREADS=1 exec pytest -q -n 2 "$@"
