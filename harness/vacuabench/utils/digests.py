"""SHA-256 digests of values and of files."""

import functools
import hashlib
import os
import time
from pathlib import Path

MISSING_FILE_DIGEST = "absent"
"""The digest of a file that cannot be read."""
_DIGEST_LENGTH = 16
_TIMESTAMP_RESOLUTION_NS = 2 * 10**9
"""The coarsest timestamp resolution of common file systems."""


def compute_digest(*parts: object) -> str:
    """Return 16 hex digits that depend on the `repr` of each part."""
    encoded = repr(parts).encode(errors="backslashreplace")
    return hashlib.sha256(encoded).hexdigest()[:_DIGEST_LENGTH]


def compute_file_digest(path: str | Path) -> str:
    """Return the SHA-256 of a file's current contents, or `MISSING_FILE_DIGEST`."""
    try:
        status = Path(path).stat()
        # Two edits can have the same timestamp, so a recently written file bypasses the cache.
        if time.time_ns() - status.st_ctime_ns < _TIMESTAMP_RESOLUTION_NS:
            return _hash_file.__wrapped__(os.fspath(path), ())
        file_version = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
        return _hash_file(os.fspath(path), file_version)
    except OSError:
        return MISSING_FILE_DIGEST


@functools.lru_cache(maxsize=1 << 16)
def _hash_file(path: str, _file_version: tuple[int, ...]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
