"""The file of one run: a zip of `run.json` and .npy arrays. See docs/file-formats.md."""

import functools
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vacuabench.core.space import Space
from vacuabench.engine.curves import Curve
from vacuabench.engine.solutions import Solutions
from vacuabench.storage.record import Record
from vacuabench.utils.arrays import Array, State
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import atomic_file, translate_read_errors

FORMAT_VERSION = 2
"""Format 2 adds int16 entries. Runs with int8 entries stay in format 1, for older releases."""
_INT8_FORMAT_VERSION = 1
_SOLUTION_ARRAYS = ("stamps", "keys", "hits", "class_keys", "frames", "flips")
_OPTIONAL_ARRAYS = ("best_state", "training_hits")
_SMALL_FILE_BYTES = 1 << 15
_ZIP64_THRESHOLD_BYTES = 1 << 30
_LOCAL_HEADER_BYTES = 30
"""The size of a zip member's header, without its name."""
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    RuntimeError,
)


class Contents(NamedTuple):
    """The arrays of a run."""

    found: Solutions
    curves: Mapping[str, Curve]
    best: Curve | None = None
    """The highest value so far. It is absent from runs of release 0.1 and from imported ones."""
    best_state: State | None = None
    """The first state with the highest value. It is absent from runs before release 0.3."""
    training_hits: Array | None = None
    """The hits, at `run.begin_sampling()`, of each solution that had been found by then."""


class _Archive(zipfile.ZipFile):
    """A zip archive that is read in one call if small, since a report may open 10,000 of them."""

    def __init__(self, path: Path) -> None:
        self.fp = None  # closing needs this, even if the file cannot be read
        with path.open("rb", buffering=0) as file:
            self._prefix = file.read(_SMALL_FILE_BYTES)
        is_small = len(self._prefix) < _SMALL_FILE_BYTES
        super().__init__(io.BytesIO(self._prefix) if is_small else path)

    def read_member(self, member: zipfile.ZipInfo) -> bytes:
        """Return a member's bytes, sliced from the start of the file if their CRC then matches."""
        offset = member.header_offset + _LOCAL_HEADER_BYTES + len(member.filename)
        data = self._prefix[offset : offset + member.file_size]
        is_intact = len(data) == member.file_size and zlib.crc32(data) == member.CRC
        return data if is_intact else self.read(member)

    def read_array(self, name: str) -> Array:
        """Return the array in the member `name`.npy. Nothing is unpickled."""
        member = self.getinfo(f"{name}.npy")
        if member.file_size < _SMALL_FILE_BYTES:
            header, newline, data = self.read_member(member).partition(b"\n")
            dtype, shape, order = _parse_array_header(header + newline)
            return np.ndarray(shape, dtype, data, order=order)
        with self.open(member) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    def read_curve(self, name: str) -> Curve:
        """Return the curve whose members start with `name`."""
        return Curve(*(self.read_array(f"{name}_{column}") for column in Curve._fields))


def write_run(record: Record, contents: Contents, path: Path) -> None:
    """Write a run file atomically. Raises `InputError` if `path` cannot be written."""
    space = contents.found.space
    header = {
        "format": _INT8_FORMAT_VERSION if space.dtype == np.int8 else FORMAT_VERSION,
        "record": record.model_dump(mode="json"),
        "space": {"dimension": space.dimension, "step": space.step},
        "curves": list(contents.curves),
    }
    with atomic_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("run.json", json.dumps(header))
        for name, array in _list_arrays(contents).items():
            needs_zip64 = array.nbytes > _ZIP64_THRESHOLD_BYTES
            with archive.open(f"{name}.npy", "w", force_zip64=needs_zip64) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_record(path: Path) -> tuple[Record, Contents | None]:
    """Return the record of a run, and also its arrays if the file is small.

    Raises:
        InputError: If any part of the file is damaged.
    """
    with _open_archive(path) as (archive, header):
        record = Record.model_validate(header["record"])
        if archive.start_dir < _SMALL_FILE_BYTES:
            return record, _read_arrays(archive, header)
        required_members = {f"{name}.npy" for name in (*_SOLUTION_ARRAYS, "low", "high")}
        if unreadable_members := archive.testzip() or required_members - set(archive.namelist()):
            raise ValueError(f"{unreadable_members} cannot be read")
        return record, None


def read_contents(path: Path) -> Contents:
    """Return the arrays of a run. Raises `InputError` if the file is damaged."""
    with _open_archive(path) as (archive, header):
        return _read_arrays(archive, header)


def _list_arrays(contents: Contents) -> dict[str, Array]:
    space = contents.found.space
    arrays = {name: getattr(contents.found, name) for name in _SOLUTION_ARRAYS}
    for name, bound in zip(("low", "high"), space.bounds, strict=True):
        arrays[name] = bound.astype(space.dtype)
    for name in _OPTIONAL_ARRAYS:
        if (array := getattr(contents, name)) is not None:
            arrays[name] = array
    curves = {f"curve{index}": curve for index, curve in enumerate(contents.curves.values())}
    if contents.best:
        curves["best"] = contents.best
    for name, curve in curves.items():
        for column, values in curve._asdict().items():
            arrays[f"{name}_{column}"] = values
    return arrays


def _read_arrays(archive: _Archive, header: Any) -> Contents:
    low = archive.read_array("low")
    high = archive.read_array("high")
    space = _create_space(low.tobytes(), high.tobytes(), low.dtype, **header["space"])
    solutions = Solutions(space, *map(archive.read_array, _SOLUTION_ARRAYS))
    solutions.check()
    curves = {
        name: archive.read_curve(f"curve{index}") for index, name in enumerate(header["curves"])
    }
    member_names = archive.namelist()
    optional_arrays = {
        name: archive.read_array(name) for name in _OPTIONAL_ARRAYS if f"{name}.npy" in member_names
    }
    return Contents(
        found=solutions,
        curves=curves,
        best=archive.read_curve("best") if "best_values.npy" in member_names else None,
        **optional_arrays,
    )


@functools.lru_cache(maxsize=16)
def _create_space(
    low: bytes, high: bytes, dtype: np.dtype[Any], dimension: int, step: int
) -> Space:
    return Space(dimension, np.frombuffer(low, dtype), np.frombuffer(high, dtype), step)


@functools.lru_cache(maxsize=4096)
def _parse_array_header(header: bytes) -> tuple[Any, tuple[int, ...], Any]:
    """Return the dtype, shape and order. Parsing dominates for small arrays, and headers recur."""
    stream = io.BytesIO(header)
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.hasobject:
        raise ValueError("it holds Python objects")
    return dtype, shape, "F" if is_fortran else "C"


@contextmanager
def _open_archive(path: Path) -> Iterator[tuple[_Archive, Any]]:
    with translate_read_errors(path):
        try:
            with _Archive(path) as archive:
                header = json.loads(archive.read_member(archive.getinfo("run.json")))
                if header["format"] > FORMAT_VERSION:
                    raise InputError(f"{path} is in format {header['format']}. Upgrade vacuabench.")
                yield archive, header
        except InputError:
            raise
        except _CORRUPTION_ERRORS as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path} is cut short, damaged or not a run file ({cause}).") from None
