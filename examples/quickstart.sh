#!/usr/bin/env bash
# Installs labelfix into .venv, mislabels some of scikit-learn's digits, and cleans them.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
echo "Installing labelfix into .venv. The first time, torch takes a few minutes."
.venv/bin/pip install --quiet --no-compile --editable .
work=labelfix-quickstart
.venv/bin/python examples/digits.py write "$work"
.venv/bin/labelfix clean "$work/digits" --effort fast --out "$work/run" "$@"
.venv/bin/python examples/digits.py score "$work"
