"""The searchers in the leaderboards' `entries` directory, and the labels of entries in tables."""

import functools
import tomllib
from pathlib import Path

from vacuabench.engine.searcher import Searcher
from vacuabench.registry import components, standard
from vacuabench.utils.files import read_text

LABELS_FILE_NAME = "labels.toml"


def get_entries_directory() -> Path:
    """Return the directory of the entries that are not installed as packages."""
    return standard.get_leaderboards_directory() / "entries"


def create_searcher(searcher: str | Searcher | type[Searcher]) -> Searcher:
    """Create a searcher as `vb.searcher` does, or from a file in the `entries` directory."""
    if isinstance(searcher, str):
        name, colon, parameters = searcher.partition(":")
        entry_files = {path.stem: path for path in get_entries_directory().glob("*.py")}
        if name in entry_files and not components.get_registry().searchers.find_key(name):
            searcher = f"{entry_files[name]}{colon}{parameters}"
    return components.searcher(searcher)


def get_label(spec: str) -> str:
    """Return the name under which tables show a searcher."""
    return _read_labels(get_entries_directory() / LABELS_FILE_NAME).get(spec, spec)


@functools.cache
def _read_labels(path: Path) -> dict[str, str]:
    return tomllib.loads(read_text(path))
