# Copy to .github/workflows/labels.yml. It expects the images in data/, and a committed baseline:
#   labelfix check data --write-baseline labelfix-baseline.txt
# Set the repository variable LABELFIX_SOURCE to where pip finds labelfix: a Git URL or a wheel.
name: labels

on:
  pull_request:
  push:
    branches: [main] # pull requests start from the cache that main saved

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      LABELFIX_SOURCE: ${{ vars.LABELFIX_SOURCE }}
      LABELFIX_CACHE_DIR: .cache/labelfix
      HF_HOME: .cache/huggingface
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
          pip install "$LABELFIX_SOURCE"
      # A saved cache never changes, so each run restores the newest and saves under a new key.
      - uses: actions/cache/restore@v4
        with:
          path: .cache
          key: labelfix-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: labelfix-
      - name: Check the labels
        run: >-
          labelfix check data --baseline labelfix-baseline.txt --fail-on leaks,conflicts
          --out labelfix-run --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }} # the features are as good when the gate fails
        with:
          path: .cache
          key: labelfix-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: labelfix-report
          path: labelfix-run/report.html
