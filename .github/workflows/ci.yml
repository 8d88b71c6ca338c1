name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the baseline's history
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: mamba-org/setup-micromamba@v3
      - name: Lint, tests and the gate
        run: GATE_FLAGS="--summary $GITHUB_STEP_SUMMARY" .ci/run
      - name: Benchmarks
        run: make bench BENCH_FLAGS=--benchmark-json=benchmarks.json
      - uses: actions/upload-artifact@v7
        with:
          name: benchmarks
          path: benchmarks.json
