"""The disk cache of censuses and count estimates, complete or partial."""

import datetime
import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.registry.versions import ComponentVersion
from vacuabench.utils.arrays import Array
from vacuabench.utils.digests import compute_digest
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import atomic_file, get_cache_directory

SECONDS_BETWEEN_SAVES = 2.0
"""How often a computation stores its partial results."""
_READ_ERRORS = (
    OSError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    KeyError,
    ValueError,
    RuntimeError,
)


class CacheEntry(NamedTuple):
    arrays: list[Array]
    metadata: dict[str, Any]
    time: datetime.datetime
    """When it was computed."""


class ProblemCache:
    """Named entries for one version of one problem. Damaged or outdated entries are ignored.

    Args:
        problem: The problem.
        kind: The directory in the cache, such as "censuses".
        format_version: Increment it when entries of this kind change their layout or their meaning.
    """

    def __init__(self, problem: Problem, kind: str, format_version: int) -> None:
        self._version = ComponentVersion(problem)
        digest = compute_digest(problem.spec, self._version.version, format_version)
        self._directory = get_cache_directory(kind) / digest

    def save(self, name: str, arrays: Sequence[Array], metadata: Mapping[str, Any]) -> bool:
        """Store an entry, and return whether that worked. A name may be "group/member"."""
        header = {
            "metadata": metadata,
            "time": datetime.datetime.now().astimezone().isoformat(),
            "observations": self._version.compute_observations(),
        }
        try:
            with atomic_file(self._get_path(name)) as file:
                np.savez(file, *arrays, header=json.dumps(header))
        except InputError:  # a cache that cannot be written costs time, not correctness
            return False
        return True

    def load(self, name: str) -> CacheEntry | None:
        """Return the entry called `name`, or None."""
        return self._read(self._get_path(name))

    def load_group(self, group: str) -> Iterator[CacheEntry]:
        """Yield the entries of a group, in the order of their names."""
        paths = sorted((self._directory / group).glob("*.npz"))
        return filter(None, map(self._read, paths))

    def has_entries(self, group: str = "") -> bool:
        """Return whether a group, or by default the whole cache of this problem, has an entry."""
        return any((self._directory / group).rglob("*.npz"))

    def delete_group(self, group: str) -> None:
        """Delete the entries of a group."""
        shutil.rmtree(self._directory / group, ignore_errors=True)

    def _get_path(self, name: str) -> Path:
        return self._directory / f"{name}.npz"

    def _read(self, path: Path) -> CacheEntry | None:
        try:
            with zipfile.ZipFile(path) as archive:
                if archive.testzip():
                    return None
            with np.load(path, allow_pickle=False) as archive:
                header = json.loads(str(archive["header"]))
                arrays = [archive[f"arr_{index}"] for index in range(len(archive) - 1)]
            entry = CacheEntry(
                arrays, header["metadata"], datetime.datetime.fromisoformat(header["time"])
            )
            observations = header["observations"]
        except _READ_ERRORS:
            return None
        return entry if self._version.matches_observations(observations) else None
