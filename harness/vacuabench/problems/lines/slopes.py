"""The `slope` term: the number of small combinations of four line bundles that are one-signed.

A combination Σ c_a k_a is one-signed if its products with the directions R_u are not all zero and
have no two opposite signs. A direction enters only through m_a = k_a·R_u for the four summands.
These are packed into the 16-bit lanes of one word, which a move updates with one addition.
"""

import functools
import itertools
from typing import Self

import numpy as np

from vacuabench import Ints, Struct, int64, kernel, popcount, stack_array
from vacuabench.problems.lines.parameters import MAX_DIRECTIONS
from vacuabench.problems.lines.slopes_simd import count_one_signed

LANE_BITS = 16
_LANE_ONES = 0x0001_0001_0001_0001
_LANE_SIGN_BITS = int(np.uint64(_LANE_ONES << (LANE_BITS - 1)).view(np.int64))

# The lookup table covers -8 ≤ m_a < 8. With this bias, those values use four bits of each lane.
_TABLE_BIAS = 8
ZERO_WORD = _TABLE_BIAS * _LANE_ONES
"""The word in which all four m_a are 0."""
_OUTSIDE_TABLE_MASK = ~(0xF * _LANE_ONES)
_GATHER_MULTIPLIER = (1 << 48) | (1 << 36) | (1 << 24) | (1 << 12)
"""Multiplying by this concatenates those four groups of four bits in the top 16 bits."""

_COMBINATION_COUNT = 312
_MASK_WORDS = 5
"""The length of a bit mask with a bit for each combination."""
_TABLE_ROW_WORDS = 2 * _MASK_WORDS


@functools.cache
def _build_sign_table() -> Ints:
    combinations = list(itertools.product(range(-2, 3), repeat=4))[-_COMBINATION_COUNT:]
    coefficients = np.zeros((4, 1, 64 * _MASK_WORDS), np.int8)
    coefficients[:, 0, :_COMBINATION_COUNT] = np.transpose(combinations)
    terms = np.arange(-_TABLE_BIAS, _TABLE_BIAS, dtype=np.int8)[:, None] * coefficients
    low_sums = (terms[1][:, None] + terms[0]).reshape(1 << 8, -1)
    high_sums = (terms[3][:, None] + terms[2]).reshape(1 << 8, 1, -1)
    positive_masks = np.packbits(low_sums > -high_sums, axis=2)
    negative_masks = np.packbits(low_sums < -high_sums, axis=2)
    table = np.concatenate([positive_masks, negative_masks], axis=2)
    return table.reshape(1 << 16, -1).view(np.int64)


class SlopeCounter(Struct):
    """Counts with a lookup table if every m_a is small, and otherwise with vector instructions."""

    sign_table: Ints
    """For each small m, the masks of the combinations with c·m > 0 and with c·m < 0."""

    @classmethod
    def create(cls) -> Self:
        """Return a counter. All counters share one table."""
        return cls(sign_table=_build_sign_table())

    @kernel(inline=True)
    def count_combinations(self, words: Ints, steps: Ints, increment: int) -> int:
        """Count the one-signed combinations, with `words[u] + increment * steps[u]` for each u."""
        masks = stack_array(_TABLE_ROW_WORDS)
        for u in range(len(words)):
            word = words[u] + increment * steps[u]
            if word & _OUTSIDE_TABLE_MASK:
                return _count_without_table(words, steps, increment)
            row = self.sign_table[np.uint64(word * _GATHER_MULTIPLIER) >> np.uint64(48)]
            for index in range(_TABLE_ROW_WORDS):
                masks[index] |= row[index]
        count = 0
        for index in range(_MASK_WORDS):
            count += int64(popcount(masks[index] ^ masks[index + _MASK_WORDS]))
        return count


@kernel
def _count_without_table(words: Ints, steps: Ints, increment: int) -> int:
    products = stack_array(MAX_DIRECTIONS)[: len(words)]
    for u in range(len(words)):
        # Adding 2^15 to each lane cancels the borrows between lanes. The XOR removes it again.
        word = words[u] + increment * steps[u] - ZERO_WORD
        products[u] = (word + _LANE_SIGN_BITS) ^ _LANE_SIGN_BITS
    return count_one_signed(products)
