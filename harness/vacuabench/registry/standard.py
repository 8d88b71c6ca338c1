"""The standard suites and recorded censuses that come with the package."""

import functools
import json
from pathlib import Path
from typing import NamedTuple


class RecordedCensus(NamedTuple):
    """The counts and the digest of a census, with the command that computes it."""

    problem: str
    classes: int
    states: int
    digest: str
    command: str


@functools.cache
def get_leaderboards_directory() -> Path:
    """Return `leaderboards/` of a checkout, or its renamed copy in an installed wheel."""
    package_directory = Path(__file__).parents[1]
    wheel_directory = package_directory.with_name("vacuabench_leaderboards")
    if wheel_directory.is_dir():
        return wheel_directory
    return package_directory.parents[1] / "leaderboards"


def list_standard_suites() -> dict[str, Path]:
    """Return the suite file of each leaderboard, by its name."""
    return {
        path.parent.name: path for path in sorted(get_leaderboards_directory().glob("*/suite.toml"))
    }


def read_recorded_censuses() -> dict[str, RecordedCensus]:
    """Return the recorded censuses, by the spec of their problem."""
    entries = json.loads((get_leaderboards_directory() / "censuses.json").read_text())
    return {entry["problem"]: RecordedCensus(**entry) for entry in entries}
