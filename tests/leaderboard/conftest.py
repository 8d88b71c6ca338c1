"""A small leaderboard in a temporary directory."""

from pathlib import Path

import pytest

from support import write_file
from vacuabench.leaderboard import definition
from vacuabench.registry import standard
from vacuabench.storage.record import Record

SUITE = """
    description = "A small leaderboard."
    searchers = ["tempering", "metropolis", "random", "swap"]
    seeds = 3
    evals = 100_000
    seconds = 600
    goal = 20
    problems = ["monad"]
    [board]
"""


@pytest.fixture
def leaderboard(monkeypatch):
    directory = Path("boards").absolute()
    readme = (standard.get_leaderboards_directory() / "README.md").read_text()
    write_file(directory / "README.md", readme)
    write_file(directory / "small/suite.toml", SUITE)
    write_file(directory / "entries/labels.toml", "")
    write_file(directory / "censuses.json", "[]")
    monkeypatch.setattr(standard, "get_leaderboards_directory", lambda: directory)
    monkeypatch.setattr(definition, "TRACK_SECONDS", 0.02)
    # CPU contention must not affect the outcome of a test.
    monkeypatch.setattr(Record, "is_contended", False)
    return definition.Leaderboard.load("small")
