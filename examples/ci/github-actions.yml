# Copy to .github/workflows/labels.yml. It expects the images in data/, and a committed baseline:
#   labelfix check data --write-baseline labelfix-baseline.txt
# Set the repository variable LABELFIX_SOURCE to one version of labelfix: a wheel, or a Git URL that
# ends in @COMMIT. The cache is keyed by the pinned libraries, so raising one embeds all again.
name: labels

on:
  pull_request:
  push:
    branches: [main] # pull requests start from the cache that main saved

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    env:
      LABELFIX_SOURCE: ${{ vars.LABELFIX_SOURCE }}
      LABELFIX_CACHE_DIR: .cache/labelfix
      HF_HOME: .cache/huggingface
    steps:
      - uses: actions/checkout@v7
        with:
          lfs: true
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Install
        run: |
          pip install torch==2.16.0 torchvision==0.29.2 --index-url https://download.pytorch.org/whl/cpu
          pip install "$LABELFIX_SOURCE" timm==1.1.0 open-clip-torch==4.3.0 \
            pillow==13.1.0 openvino==2026.5.1 numpy==2.5.5 scipy==1.18.1 faiss-cpu==1.16.1
      # A saved cache never changes, so each run restores the newest and saves under a new key.
      - uses: actions/cache/restore@v6
        with:
          path: .cache
          key: labelfix-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: labelfix-
      - name: Check the labels
        run: >-
          labelfix check data --baseline labelfix-baseline.txt --fail-on leaks,conflicts
          --out labelfix-run --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() }} # the features are as good when the gate fails
        with:
          path: .cache
          key: labelfix-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: labelfix-report
          path: labelfix-run/report.html
