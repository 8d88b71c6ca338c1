"""Stores the keys of many runs in a temporary file, so that set operations need little memory."""

import math
import tempfile
from collections.abc import Iterator
from typing import Self

import numpy as np

from vacuabench.utils.arrays import Array, Ints

ROWS_PER_PARTITION = 500_000
_MAX_BYTES_IN_MEMORY = 1 << 24


class KeyPartitions:
    """Rows with a hash in the field `key`, split so that equal keys share a partition.

    Args:
        dtype: The structured type of a row.
        row_count: About how many rows will be added.
    """

    def __init__(self, dtype: np.dtype[np.void], row_count: int) -> None:
        self._dtype = dtype
        self._partition_count = max(1, math.ceil(row_count / ROWS_PER_PARTITION))
        self._boundaries: list[Ints] = []
        """For each run, the row of the file at which each partition starts and the last ends."""

    def __enter__(self) -> Self:
        self._file = tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add_run(self, rows: Array) -> None:
        """Append the rows of the next run."""
        # Use a narrow dtype, for which numpy's stable sort is a radix sort.
        partition_dtype = np.min_scalar_type(self._partition_count)
        partitions = (rows["key"] % self._partition_count).astype(partition_dtype)
        sizes = np.bincount(partitions, minlength=self._partition_count)
        start = self._boundaries[-1][-1] if self._boundaries else 0
        self._boundaries.append(start + np.concatenate([[0], np.cumsum(sizes)]))
        self._file.write(rows[np.argsort(partitions, kind="stable")].tobytes())

    def iterate_partitions(self) -> Iterator[list[Array]]:
        """Yield for each partition its rows of each run."""
        for partition in range(self._partition_count):
            yield [
                self._read_rows(*bounds[partition : partition + 2]) for bounds in self._boundaries
            ]

    def _read_rows(self, start: int, end: int) -> Array:
        self._file.seek(start * self._dtype.itemsize)
        return np.frombuffer(self._file.read((end - start) * self._dtype.itemsize), self._dtype)
