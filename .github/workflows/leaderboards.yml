name: Leaderboards

# A pull request's entry is code from outside, so this job has no secrets and cannot write.
on:
  pull_request:
    paths: ["leaderboards/**"]

permissions:
  contents: read

jobs:
  replay:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: pip install --constraint constraints.txt --editable . --requirement leaderboards/entries/requirements.txt
      - name: Replay the entries that are new or have changed
        run: vacuabench leaderboard --verify --since "$BASE"
