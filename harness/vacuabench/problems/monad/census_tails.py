"""A hash table of all short sums of line bundles, keyed by their degrees and index."""

from typing import Self

import numpy as np

from vacuabench import Array, Ints, Struct, copy, int64, kernel, mix, stack_array
from vacuabench.problems.monad.census_table import LineBundleTable
from vacuabench.problems.monad.limits import MAX_H

MAX_TAIL_LENGTH = 3
TAG_COLUMN = MAX_TAIL_LENGTH
_KEY_LENGTH = MAX_H + 1
_KEY_RADIX = np.uint64(1021)
_LENGTH_BITS = 2
_TAG_HASH_MASK = 0xFFFF >> _LENGTH_BITS << _LENGTH_BITS


@kernel(inline=True)
def hash_tail(invariants: Ints, h: int, length: int) -> int:
    """Hash the degrees and the index in `invariants`, for a sum of `length` line bundles."""
    packed = (invariants[h] << _LENGTH_BITS) | length
    for factor in range(h):
        packed = int64(np.uint64(packed) * _KEY_RADIX + np.uint64(invariants[factor]))
    return mix(packed)


@kernel(inline=True)
def compute_tag(tail_hash: int, length: int) -> int:
    """Return 16 bits that reject most other entries of a bucket, and all of another `length`."""
    return ((tail_hash >> 48) & _TAG_HASH_MASK) | length


class TailTable(Struct):
    """Within a bucket, the sums of one length are sorted by descending first table row."""

    max_length: int
    bucket_offsets: Array
    entries: Array
    """The table rows of each sum, followed by its tag."""

    @classmethod
    def from_table(cls, table: LineBundleTable, h: int, max_length: int) -> Self:
        """Index the sums of up to `max_length` line bundles of `table`, with a counting sort."""
        sums_by_length = [table.list_sums(length) for length in range(max_length + 1)]
        entry_count = sum(map(len, sums_by_length))
        bucket_offsets = np.zeros((1 << entry_count.bit_length()) + 1, np.uint32)
        entries = np.zeros((entry_count, TAG_COLUMN + 1), np.uint16)
        tails = cls(max_length=max_length, bucket_offsets=bucket_offsets, entries=entries)
        for sums in sums_by_length:
            tails._count_entries(table.invariants, h, sums)
        np.cumsum(bucket_offsets, out=bucket_offsets)
        for sums in sums_by_length:
            tails._insert_entries(table.invariants, h, sums)
        return tails

    @kernel(inline=True)
    def get_bucket(self, tail_hash: int) -> int:
        """Return the index in `bucket_offsets` of the bucket for `tail_hash`."""
        bucket_count = len(self.bucket_offsets) - 1
        return tail_hash & (bucket_count - 1)

    @kernel
    def _count_entries(self, invariants: Ints, h: int, sums: Array) -> None:
        for row in range(len(sums)):
            self.bucket_offsets[self.get_bucket(_hash_sum(invariants, h, sums[row]))] += 1

    @kernel
    def _insert_entries(self, invariants: Ints, h: int, sums: Array) -> None:
        """Fill each bucket from its end, which leaves its offset at its start."""
        for row in range(len(sums)):
            tail_hash = _hash_sum(invariants, h, sums[row])
            bucket = self.get_bucket(tail_hash)
            self.bucket_offsets[bucket] -= 1
            entry = self.entries[self.bucket_offsets[bucket]]
            copy(sums[row], entry)
            entry[TAG_COLUMN] = compute_tag(tail_hash, sums.shape[1])


@kernel(inline=True)
def _hash_sum(invariants: Ints, h: int, table_rows: Array) -> int:
    totals = stack_array(_KEY_LENGTH)
    for table_row in table_rows:
        for column in range(h + 1):
            totals[column] += invariants[table_row, column]
    return hash_tail(totals, h, len(table_rows))
