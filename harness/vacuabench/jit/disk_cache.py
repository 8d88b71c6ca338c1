"""The disk cache of compiled kernels: one atomically written file for each key.

numba's own cache misses edits to a callee in another file and to any global value, and two
processes that compile concurrently can mix up its numbered entries.
"""

import contextlib
import functools
import hashlib
from pathlib import Path

from vacuabench.utils.digests import compute_digest, compute_file_digest
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import atomic_file, get_cache_directory

_CHECKSUM_BYTES = 32


def read_entry(key: object) -> bytes | None:
    """Return the payload that is stored under `key`, or None if it is missing or corrupt."""
    try:
        contents = _get_entry_path(key).read_bytes()
    except OSError:
        return None
    payload = contents[_CHECKSUM_BYTES:]
    return payload if contents[:_CHECKSUM_BYTES] == _compute_checksum(key, payload) else None


def write_entry(key: object, payload: bytes) -> None:
    """Store `payload` under `key`. An unwritable cache is ignored, since that only costs time."""
    with contextlib.suppress(InputError), atomic_file(_get_entry_path(key)) as file:
        file.write(_compute_checksum(key, payload) + payload)


def _compute_checksum(key: object, payload: bytes) -> bytes:
    return hashlib.sha256(compute_digest(key).encode() + payload).digest()


def _get_entry_path(key: object) -> Path:
    directory = get_cache_directory("kernels") / _compute_package_digest()
    return directory / f"{compute_digest(key)}.kernel"


@functools.cache
def _compute_package_digest() -> str:
    """Hash the files of this package, since they determine the machine code of every kernel."""
    paths = sorted(Path(__file__).parent.glob("*.py"))
    return compute_digest([compute_file_digest(path) for path in paths])
