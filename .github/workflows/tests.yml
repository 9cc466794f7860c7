name: tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - name: Keep the fixtures' line ends
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install the CPU build of the newest torch
        if: runner.os == 'Linux' # elsewhere it is the usual one
        run: pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
      - run: pip install --editable ".[dev,heic]"
      - run: pytest -q
      - name: Lint and check the types
        if: runner.os == 'Linux'
        run: |
          ruff check .
          ruff format --check .
          mypy
