"""Deduplication of the rows of an integer array, ten times as fast as `np.unique(axis=0)`."""

import numpy as np

from vacuabench import Ints

_MAX_KEY = 2**62


def find_unique_rows(rows: Ints) -> tuple[Ints, Ints]:
    """Deduplicate the rows of a non-empty array by packing each into one integer.

    Returns:
        The distinct rows in lexicographic order, and the index of each input row among them.
    """
    keys = np.zeros(len(rows), np.int64)
    for column in (rows - rows.min()).T:
        radix = int(column.max()) + 1
        if keys.max() >= _MAX_KEY // radix:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * radix + column
    unique_keys, inverse = np.unique(keys, return_inverse=True)
    source_rows = np.empty(len(unique_keys), np.int64)
    source_rows[inverse] = np.arange(len(rows))
    return rows[source_rows], inverse
