"""The terms `bundle` and `splits` of `degeneracy.py`, computed for all columns of f at once.

A *gap* word belongs to one line bundle c of C and one factor. Its byte i is 128 + c - b_i, so the
top bit of the byte is set if c ≥ b_i, and a move updates the word with one addition.
"""

from typing import Self

import numpy as np

from vacuabench import Const, Ints, Struct, kernel, popcount, stack_array
from vacuabench.problems.monad.degeneracy import (
    compute_expected_dimension,
    compute_stratum_dimension,
)
from vacuabench.problems.monad.limits import MAX_BOUND, MAX_H
from vacuabench.problems.monad.sections import MonadGeometry
from vacuabench.problems.monad.summand_cache import HASH_MULTIPLIER, get_degree

MAX_ROWS = 3
_MAX_COLUMNS = 7
GAP_COUNT = MAX_ROWS * MAX_H
BYTE_ONES = 0x01_01_01_01_01_01_01
_BYTE_TOP_BITS = 0x80 * BYTE_ONES
_SLOT_BITS = 15

# The key of a stratum is one word. It has a byte for each column, with the factor mask in the low
# five bits and the row mask in the top three, and then the support. A cache slot also holds the
# stratum's dimension + 1, above the key.
_FACTOR_MASK = (1 << MAX_H) - 1
_SUPPORT_SHIFT = 8 * _MAX_COLUMNS
_DIMENSION_SHIFT = _SUPPORT_SHIFT + MAX_ROWS
_KEY_MASK = (1 << _DIMENSION_SHIFT) - 1


class PackedDegeneracy(Struct):
    """Evaluates both terms from the gap words, with a direct-mapped cache of strata."""

    geometry: MonadGeometry
    h: Const[int]
    rank_b: Const[int]
    rank_c: Const[int]
    stratum_cache: Ints

    @classmethod
    def create(cls, geometry: MonadGeometry, rank_b: int, rank_c: int) -> Self:
        """Allocate an empty cache."""
        return cls(
            geometry=geometry,
            h=geometry.h,
            rank_b=rank_b,
            rank_c=rank_c,
            stratum_cache=np.zeros(1 << _SLOT_BITS, np.int64),
        )

    @kernel(inline=True)
    def write_gaps(self, keys: Ints, gaps: Ints) -> None:
        """Write the gap words of the monad whose line bundles have these `keys`."""
        for factor in range(self.h):
            b_degrees = 0
            for i in range(self.rank_b):
                b_degrees += get_degree(keys[i], factor) << (8 * i)
            for a in range(self.rank_c):
                # Clamping affects only degrees far outside the box, and changes no comparison.
                c_degree = get_degree(keys[self.rank_b + a], factor)
                c_degree = min(max(c_degree, -MAX_BOUND - 1), MAX_BOUND + 1)
                gaps[a * self.h + factor] = _BYTE_TOP_BITS + c_degree * BYTE_ONES - b_degrees

    @kernel(inline=True)
    def compute_penalty(self, gaps: Ints) -> int:
        """Return d_deg + 1, plus the number of splits."""
        nonzero_flags = stack_array(MAX_ROWS)  # The top bit of each byte where f_ai is not 0.
        row_keys = stack_array(MAX_ROWS)  # Each row's part of the key of a stratum.
        for a in range(self.rank_c):
            nonzero = _BYTE_TOP_BITS >> (8 * (_MAX_COLUMNS - self.rank_b))
            factor_masks = 0
            for factor in range(self.h):
                gap = gaps[a * self.h + factor]
                nonzero &= gap
                factor_masks |= ((gap - BYTE_ONES) & _BYTE_TOP_BITS) >> (7 - factor)
            nonzero_bytes = nonzero - (nonzero >> 7)
            nonzero_flags[a] = nonzero
            row_keys[a] = (factor_masks & nonzero_bytes) | (nonzero >> (7 - MAX_H - a))
        bundle_penalty = 0
        for support in range(1, 1 << self.rank_c):
            columns = 0
            key = support << _SUPPORT_SHIFT
            for a in range(self.rank_c):
                if (support >> a) & 1:
                    columns |= nonzero_flags[a]
                    key |= row_keys[a]
            # Most strata have a negative expected dimension. They get the key 0, without a branch.
            empty_mask = compute_expected_dimension(popcount(support), popcount(columns)) >> 63
            bundle_penalty = max(bundle_penalty, self._get_stratum_penalty(key & ~empty_mask))
        return bundle_penalty + self._count_splits(nonzero_flags)

    @kernel(inline=True)
    def _count_splits(self, nonzero_flags: Ints) -> int:
        first = nonzero_flags[0]
        second = nonzero_flags[1]
        third = nonzero_flags[2]
        edge_count = ((first & second) != 0) + ((first & third) != 0) + ((second & third) != 0)
        row_component_count = self.rank_c - min(edge_count, MAX_ROWS - 1)
        zero_column_count = self.rank_b - popcount(first | second | third)
        return row_component_count + zero_column_count - 1

    @kernel(inline=True)
    def _get_stratum_penalty(self, key: int) -> int:
        slot = (np.uint64(key) * HASH_MULTIPLIER) >> np.uint64(64 - _SLOT_BITS)
        entry = self.stratum_cache[slot]
        if (entry & _KEY_MASK) != key:
            entry = key | (self._compute_stratum_penalty(key) << _DIMENSION_SHIFT)
            self.stratum_cache[slot] = entry
        return entry >> _DIMENSION_SHIFT

    @kernel
    def _compute_stratum_penalty(self, key: int) -> int:
        """Return the dimension of the stratum with this `key`, plus 1."""
        if not key:
            return 0
        row_masks = stack_array(_MAX_COLUMNS)
        factor_masks = stack_array(_MAX_COLUMNS)
        equation_count = 0
        for i in range(self.rank_b):
            column = (key >> (8 * i)) & 0xFF
            row_masks[equation_count] = column >> MAX_H
            factor_masks[equation_count] = column & _FACTOR_MASK
            equation_count += column != 0
        support = key >> _SUPPORT_SHIFT
        return 1 + compute_stratum_dimension(
            self.geometry, support, row_masks, factor_masks, equation_count
        )
